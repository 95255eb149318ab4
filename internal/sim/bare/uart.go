package bare

import (
	"fmt"
	"os"

	"rivet/internal/sim/sandbox"
)

// The registers of a 16550, a byte apart. With divisorLatch set, the first two hold the baud rate instead.
const (
	uartData, uartEnable, uartIdentify, uartLineControl            = 0, 1, 2, 3
	uartModemControl, uartLineStatus, uartModemStatus, uartScratch = 4, 5, 6, 7

	onReceived, onEmptied = 0x01, 0x02 // in uartEnable
	usesFIFO, clearsInput = 0x01, 0x02 // as written to uartIdentify
	divisorLatch          = 0x80       // in uartLineControl
	loopsBack             = 0x10       // in uartModemControl
	hasData, isEmpty      = 0x01, 0x60 // in uartLineStatus
	isConnected           = 0xb0       // in uartModemStatus

	// As read from uartIdentify.
	noInterrupt, emptiedInterrupt, receivedInterrupt, hasFIFO = 0x01, 0x02, 0x04, 0xc0
)

// lookInterval is how many cycles pass between two looks at an input that had nothing.
const lookInterval = 10000

// uart is a 16550 on the standard streams. It sends at once, and has the next byte as soon as the last is read.
type uart struct {
	board     *Board
	registers [8]byte // as written
	divisor   [2]byte

	received []byte
	// emptied says that the interrupt for an empty transmitter has not been acknowledged.
	emptied  bool
	ended    bool // the input has
	nextLook uint64
}

// awaitsInput reports whether a byte may yet come, and would interrupt.
func (u *uart) awaitsInput() bool {
	return u.registers[uartEnable]&onReceived != 0 && len(u.received) == 0 && !u.ended
}

// receive waits for a byte.
func (u *uart) receive() {
	var c [1]byte
	n, _ := sandbox.Read(u.board.ctx, u.board.box.Stdin, c[:]) // a line that fails is as silent as one that has ended
	u.received, u.ended = append(u.received, c[:n]...), n == 0 && u.board.ctx.Err() == nil
}

// look takes a byte if there is room, and one has come.
func (u *uart) look() {
	now := u.board.m.Elapsed()
	if len(u.received) > 0 || u.ended || now < u.nextLook || u.registers[uartModemControl]&loopsBack != 0 {
		return
	}
	if file, ok := u.board.box.Stdin.(*os.File); ok {
		if ready, hungUp := sandbox.HasInput(file); !ready && !hungUp {
			u.nextLook = now + lookInterval
			return
		}
	}
	u.receive()
}

// update returns the cycle at which it must next be called.
func (u *uart) update() uint64 {
	if u.awaitsInput() {
		u.look()
	}
	if u.awaitsInput() && u.nextLook > u.board.m.Elapsed() {
		return u.nextLook
	}
	return never
}

func (u *uart) interrupt() byte {
	switch enabled := u.registers[uartEnable]; {
	case enabled&onReceived != 0 && len(u.received) > 0:
		return receivedInterrupt
	case enabled&onEmptied != 0 && u.emptied:
		return emptiedInterrupt
	}
	return noInterrupt
}

func (u *uart) isInterrupting() bool { return u.interrupt() != noInterrupt }

func (u *uart) isDivisor(offset uint64) bool {
	return offset <= uartEnable && u.registers[uartLineControl]&divisorLatch != 0
}

func (u *uart) load(offset uint64, _ int) (uint64, bool) {
	if offset >= uint64(len(u.registers)) {
		return 0, false
	}
	return uint64(u.read(offset)), true
}

func (u *uart) read(offset uint64) (value byte) {
	switch {
	case u.isDivisor(offset):
		return u.divisor[offset]
	case offset == uartData:
		if u.look(); len(u.received) > 0 {
			value, u.received = u.received[0], u.received[1:]
		}
		return value
	case offset == uartIdentify:
		if value = u.interrupt(); value == emptiedInterrupt {
			u.emptied = false
		}
		if u.registers[uartIdentify]&usesFIFO != 0 {
			value |= hasFIFO
		}
		return value
	case offset == uartLineStatus:
		if u.look(); len(u.received) > 0 {
			return isEmpty | hasData
		}
		return isEmpty
	case offset == uartModemStatus:
		return isConnected
	}
	return u.registers[offset]
}

func (u *uart) store(offset uint64, _ int, word uint64) bool {
	const enableBits, modemBits = 0x0f, 0x1f
	switch value := byte(word); {
	case offset >= uint64(len(u.registers)):
		return false
	case u.isDivisor(offset):
		u.divisor[offset] = value
	case offset == uartData:
		u.send(value)
	case offset == uartEnable:
		u.emptied = u.emptied || value&^u.registers[uartEnable]&onEmptied != 0
		u.registers[offset] = value & enableBits
	case offset == uartModemControl:
		u.registers[offset] = value & modemBits
	default:
		// Bytes from the host have not come yet as far as the program can tell, so only its own are cleared.
		if offset == uartIdentify && value&clearsInput != 0 && u.registers[uartModemControl]&loopsBack != 0 {
			u.received = nil
		}
		u.registers[offset] = value
	}
	return true
}

func (u *uart) send(c byte) {
	const fifoSize = 16
	if u.emptied = true; u.registers[uartModemControl]&loopsBack != 0 {
		u.received = append(u.received[:min(len(u.received), fifoSize-1)], c)
	} else if _, err := u.board.box.Stdout.Write([]byte{c}); err != nil {
		u.board.end = fmt.Errorf("cannot write the UART's output: %w", err)
	}
}
