// Package linux runs a static program as a Linux process: it lays out the stack and answers system
// calls. Threads take turns on the one hart. There is no network, no fork and no exec.
package linux

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/rand/v2"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

const (
	stackSize = 8 << 20
	// stackGap lies unmapped below the stack, so that even a large frame faults there.
	stackGap = 128 << 20
	// lowestMapping keeps null pointers faulting.
	lowestMapping = 64 << 10
	// defaultMemory is where allocation starts to fail if no limit was asked for.
	defaultMemory = 16 << 30

	processID = 1000
	userID    = 1000
)

// Process is the sim.System of a Linux program.
type Process struct {
	m   *sim.Machine
	box *sandbox.Sandbox
	ctx context.Context // of the trap at hand

	stackSize          uint64
	mappingTop         uint64
	heapStart, heapEnd uint64

	mappings []*mapping

	executable string
	files      []number
	umask      fs.FileMode
	limits     [limitCount]limit
	random     *rand.ChaCha8 // the same in each run, so that counts are too
	clock
	scheduler
	actions [signalCount + 1]signalAction
	pending signalQueue // for whichever thread takes them first
}

// Run runs a machine's program to its end, and returns what Machine.Run does.
func Run(ctx context.Context, m *sim.Machine, c sandbox.Config) error {
	p, err := Start(m, c)
	if err != nil {
		return err
	}
	defer p.Close()
	return m.Run(ctx, p)
}

// Start readies a new machine to run its program. The caller must Close the process.
func Start(m *sim.Machine, c sandbox.Config) (*Process, error) {
	if err := m.Program.CheckHosted(); err != nil {
		return nil, err
	}
	box, err := sandbox.New(c)
	if err != nil {
		return nil, err
	}
	if len(box.Args) == 0 {
		box.Args = []string{m.Program.Name}
	}
	p := &Process{m: m, box: box, clock: startClock(), stackSize: stackSize, random: rand.NewChaCha8([32]byte{})}
	p.current = &thread{id: processID}
	p.threads, p.lastID = []*thread{p.current}, processID
	p.executable, p.umask = sandbox.Abs(box.Cwd, m.Program.Name), sandbox.Umask()
	p.openStreams()
	if m.Options.MaxMemory == 0 {
		m.Mem.Limit = defaultMemory
	}
	for _, s := range m.Program.File.Segments {
		if s.Type == elf.PT_LOAD {
			p.heapStart = max(p.heapStart, mem.PageUp(s.Addr+s.MemSize))
		}
	}
	p.heapEnd = p.heapStart
	if err := p.buildStack(); err != nil {
		p.Close()
		return nil, err
	}
	p.setDefaultLimits()
	m.SetSecluded(true) // until there is a signal handler, or a thread whose registers a later one could see
	return p, nil
}

// Close closes the files that the program left open.
func (p *Process) Close() {
	for fd := range p.files {
		_ = p.closeFile(fd) // Linux too ignores what goes wrong here
	}
	p.dropMappings(0, p.m.Mem.Size())
	_ = p.box.Close()
}

// The entries of the auxiliary vector.
const (
	atPhdr, atPhent, atPhnum, atPagesz = 3, 4, 5, 6
	atEntry, atUID, atEUID, atGID      = 9, 11, 12, 13
	atEGID, atHWCap, atClkTck          = 14, 16, 17
	atSecure, atRandom, atExecFn       = 23, 25, 31
)

func (p *Process) buildStack() error {
	m := p.m
	p.stackSize = min(stackSize, mem.PageUp(m.Mem.Limit/4))
	top := m.Mem.Size() - lowestMapping
	bottom, ok := m.Mem.FindFree(lowestMapping, top, p.stackSize)
	if !ok || bottom < stackGap {
		return m.Program.Errorf("the program leaves no room for a stack")
	}
	perm := mem.Write
	if s := m.Program.Segment(elf.PT_GNU_STACK); s != nil && s.Flags&elf.PF_X != 0 {
		perm |= mem.Exec
	}
	if err := m.Mem.Map(bottom, p.stackSize, perm); err != nil {
		return m.MemoryError(err)
	}
	p.mappingTop = bottom - stackGap

	text := encode64(p.random.Uint64(), p.random.Uint64()) // for AT_RANDOM
	size := len(text)
	lists := [...][]string{p.box.Args, p.box.Env}
	for _, list := range lists {
		for _, s := range list {
			size += len(s) + 1
		}
	}
	textStart := (bottom + p.stackSize - uint64(size)) &^ 15
	words := []uint64{uint64(len(p.box.Args))}
	for _, list := range lists {
		for _, s := range list {
			words = append(words, textStart+uint64(len(text)))
			text = append(append(text, s...), 0)
		}
		words = append(words, 0)
	}
	file := m.Program.File
	words = append(words,
		atPhdr, p.headersAddress(), atPhent, uint64(8+24*file.XLEN/32), atPhnum, uint64(len(file.Segments)),
		atPagesz, mem.PageSize, atEntry, file.Entry, atUID, userID, atEUID, userID, atGID, userID, atEGID, userID,
		atHWCap, m.MISA()&(1<<23-1)&^(1<<('u'-'a')), atClkTck, ticksPerSecond, atSecure, 0, atRandom, textStart, atExecFn, words[1], 0, 0)

	table := p.encodeWords(words...)
	sp := (textStart - uint64(len(table))) &^ 15
	if errors.Join(p.put(textStart, text), p.put(sp, table)) != nil {
		return m.Program.Errorf("the arguments and the environment do not fit the stack of %s", sim.FormatSize(p.stackSize))
	}
	m.SetX(hart.SP, sp)
	return nil
}

// headersAddress returns where the program headers are in memory, or zero.
func (p *Process) headersAddress() uint64 {
	file := p.m.Program.File
	for _, s := range file.Segments {
		if s.Type == elf.PT_LOAD && file.SegmentsStart-s.Offset < s.FileSize {
			return s.Addr + file.SegmentsStart - s.Offset
		}
	}
	return 0
}

func (p *Process) is32() bool       { return p.m.Set.XLEN == 32 }
func (p *Process) wordSize() uint64 { return uint64(p.m.Set.XLEN / 8) }

func (p *Process) encodeWords(words ...uint64) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)[:len(data)+int(p.wordSize())]
	}
	return data
}

func (p *Process) put(address uint64, data []byte) error {
	bytes, ok := p.m.Mem.Writable(address, uint64(len(data)))
	if !ok {
		return sandbox.EFAULT
	}
	copy(bytes, data)
	return nil
}

// putOptional is put for a pointer that may be null.
func (p *Process) putOptional(address uint64, data []byte) error {
	if address == 0 {
		return nil
	}
	return p.put(address, data)
}

// numbers reads count consecutive numbers of size bytes.
func (p *Process) numbers(address, size uint64, count int) ([]uint64, error) {
	numbers := make([]uint64, count)
	for i := range numbers {
		var ok bool
		if numbers[i], ok = p.m.Mem.Load(address+uint64(i)*size, int(size)); !ok {
			return nil, sandbox.EFAULT
		}
	}
	return numbers, nil
}

func (p *Process) cString(address uint64) (string, error) {
	const longestPath = 4096
	var text []byte
	for len(text) < longestPath {
		c, ok := p.m.Mem.Load(address+uint64(len(text)), 1)
		if !ok {
			return "", sandbox.EFAULT
		}
		if c == 0 {
			return string(text), nil
		}
		text = append(text, byte(c))
	}
	return "", sandbox.ENAMETOOLONG
}
