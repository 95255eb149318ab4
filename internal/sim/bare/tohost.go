package bare

import (
	"context"
	"encoding/binary"

	"rivet/internal/sim"
	"rivet/internal/sim/sandbox"
)

// mostFalseAlarms is how many stores to other data on the page of tohost are put up with. After
// that the page is no longer watched, and tohost is read once in each time slice.
const mostFalseAlarms = 10000

// hostInterface is Spike's HTIF. The program writes a 64-bit request to the symbol tohost: a
// device in bits 63-56, a command in 55-48 and a payload. The answer goes to fromhost.
type hostInterface struct {
	tohost, fromhost uint64 // zero if the program has no such symbol
	falseAlarms      int
	halves           int    // of tohost that RV32 has stored to, a bit each
	seen             uint64 // the request at the last tick
}

func (b *Board) findHostInterface() {
	address := func(name string) uint64 {
		if s := b.m.Program.File.Symbol(name); s != nil && b.m.Mem.Allows(s.Value, 8, 0) {
			return s.Value
		}
		return 0
	}
	if b.tohost, b.fromhost = address("tohost"), address("fromhost"); b.tohost != 0 {
		b.m.Watcher = b.stored
		b.m.TickOften()
		b.watch()
	}
}

func (b *Board) watch() {
	if b.tohost != 0 && b.falseAlarms < mostFalseAlarms {
		b.m.Mem.Watch(b.tohost)
	}
}

func (b *Board) stored(address uint64) error {
	defer b.watch()
	if offset := address - b.tohost; offset >= 8 {
		b.falseAlarms++
		return nil
	} else if b.halves |= 1 << (offset / 4); b.m.Set.XLEN == 32 && b.halves != 3 {
		return nil
	}
	return b.serveRequest()
}

// Tick implements sim.System. It serves a request that has stood for a whole time slice, since no
// more of it is going to be written.
func (b *Board) Tick(ctx context.Context) error {
	b.ctx = ctx
	if b.tohost == 0 {
		return nil
	}
	defer b.watch()
	if request, _ := b.m.Mem.Load(b.tohost, 8); request == 0 || request != b.seen {
		b.seen = request
		return nil
	}
	return b.serveRequest()
}

func (b *Board) put(address uint64, size int, values ...uint64) bool {
	var encoded []byte
	for _, value := range values {
		encoded = binary.LittleEndian.AppendUint64(encoded, value)[:len(encoded)+size]
	}
	data, ok := b.m.Mem.Writable(address, uint64(len(encoded)))
	copy(data, encoded)
	return ok
}

func (b *Board) serveRequest() error {
	const systemCall, consoleRead, consoleWrite = 0x0000, 0x0100, 0x0101
	request, _ := b.m.Mem.Load(b.tohost, 8)
	if b.halves, b.seen = 0, 0; request == 0 {
		return nil
	}
	b.put(b.tohost, 8, 0)
	command, payload := request>>48, request&(1<<48-1)
	var answer uint64
	switch {
	case command == systemCall && payload&1 != 0:
		return exitStatus(payload >> 1)
	case command == systemCall:
		if err := b.proxyCall(payload); err != nil {
			return err
		}
		answer = 1
	case command == consoleWrite:
		_, err := b.box.Stdout.Write([]byte{byte(payload)})
		return err
	case command == consoleRead:
		var c [1]byte
		if n, _ := sandbox.Read(b.ctx, b.box.Stdin, c[:]); n == 0 {
			return nil
		}
		answer = 0x100 | uint64(c[0])
	default:
		return b.m.Program.Errorf("tohost holds %#x, which is for an unknown device", request)
	}
	if b.fromhost != 0 {
		b.put(b.fromhost, 8, command<<48|answer)
	}
	return nil
}

// exitStatus keeps a failure from looking like success when its code is cut to a byte.
func exitStatus(code uint64) sim.Exit {
	if code != 0 && uint8(code) == 0 {
		return 255
	}
	return sim.Exit(uint8(code))
}

// proxyCall serves a block of a system call's number and arguments, and puts its result first.
func (b *Board) proxyCall(block uint64) error {
	const write, exit = 64, 93
	var call [4]uint64
	for i := range call {
		var ok bool
		if call[i], ok = b.m.Mem.Load(block+8*uint64(i), 8); !ok {
			return b.m.Program.Errorf("tohost points to a system call at %#x, which is outside the memory", block)
		}
	}
	result := -int64(sandbox.ENOSYS)
	switch call[0] {
	case exit:
		return exitStatus(call[1])
	case write:
		stream := b.box.Stdout
		if call[1] == 2 {
			stream = b.box.Stderr
		}
		data, _ := b.m.Mem.Readable(b.m.Word(call[2]), call[3])
		n, err := stream.Write(data)
		if result = int64(n); err != nil {
			return err
		}
	}
	b.put(block, 8, uint64(result))
	return nil
}
