package linux

import (
	"encoding/binary"

	"rivet/internal/sim/hart"
	"rivet/internal/sim/sandbox"
)

// A handler finds the interrupted registers in its ucontext_t, and may change them there. Vector
// registers and the extensions' state stay with the simulator.

const (
	// handlerReturn is the return address of a handler. Nothing is mapped there.
	handlerReturn = 0xfe0

	infoSize, contextSize = 128, 1024
	signalSetSize         = 128 // as a ucontext_t pads it
)

// The flags of a stack_t.
const stackInUse, stackDisabled = 1, 2

type stack struct{ base, size uint64 }

func (s stack) holds(sp uint64) bool { return sp-s.base < s.size }

// signalFrame is what a running handler interrupted.
type signalFrame struct {
	sp      uint64
	context hart.Context
}

func (p *Process) altStackFlags() uint64 {
	switch s := p.current.altStack; {
	case s.size == 0:
		return stackDisabled
	case s.holds(p.m.X(hart.SP)):
		return stackInUse
	}
	return 0
}

func (p *Process) sigaltstack(a *arguments) error {
	const smallest = 2048
	t := p.current
	flags, old := p.altStackFlags(), t.altStack
	if a[0] != 0 {
		words, err := p.numbers(a[0], p.wordSize(), 3)
		switch {
		case err != nil:
			return err
		case flags == stackInUse:
			return sandbox.EPERM
		case uint32(words[1]) > stackDisabled:
			return sandbox.EINVAL
		case uint32(words[1]) == stackDisabled:
			t.altStack = stack{}
		case words[2] < smallest:
			return sandbox.ENOMEM
		default:
			t.altStack = stack{words[0], words[2]}
		}
	}
	return p.putOptional(a[1], p.encodeWords(old.base, flags, old.size))
}

// dropFramesBelow forgets the handlers that were left by longjmp.
func (s *signalState) dropFramesBelow(sp uint64) {
	for len(s.frames) > 0 && s.frames[len(s.frames)-1].sp < sp {
		s.frames = s.frames[:len(s.frames)-1]
	}
}

// contextLayout returns where a ucontext_t has the blocked signals, pc and then x1 to x31, and f0 to f31 and then fcsr.
func (p *Process) contextLayout() (mask, integers, floats uint64) {
	mask = 5 * p.wordSize() // after the flags, the link and the stack
	integers = (mask + signalSetSize + 15) &^ 15
	return mask, integers, integers + 32*p.wordSize()
}

func (p *Process) encodeInfo(info signalInfo) []byte {
	data := make([]byte, infoSize)
	binary.LittleEndian.PutUint32(data, uint32(info.signal))
	binary.LittleEndian.PutUint32(data[8:], uint32(info.code))
	switch details := data[8+p.wordSize():]; {
	case info.code <= sentByUser:
		copy(details, encode64(processID|userID<<32))
	case info.code != sentByKernel:
		copy(details, p.encodeWords(info.address))
	}
	return data
}

func (p *Process) encodeContext(blocked uint64) []byte {
	m, alt := p.m, p.current.altStack
	mask, integers, floats := p.contextLayout()
	fcsr, _ := m.ReadCSR(hart.CSRFloatControl)
	data := make([]byte, contextSize)
	copy(data, p.encodeWords(0, 0, alt.base, p.altStackFlags(), alt.size))
	copy(data[mask:], encode64(blocked))
	copy(data[integers:], append(p.encodeWords(m.PC), p.encodeWords(m.Slots[1:hart.F0]...)...))
	copy(data[floats:], append(encode64(m.Slots[hart.F0:][:32]...), encode64(fcsr)...))
	return data
}

// enterHandler reports false if the stack has no room.
func (p *Process) enterHandler(info signalInfo) bool {
	m, t, action := p.m, p.current, &p.actions[info.signal]
	top := m.X(hart.SP)
	if action.flags&onAltStack != 0 && p.altStackFlags() == 0 {
		top = t.altStack.base + t.altStack.size
	}
	afterwards := t.blocked
	if t.usualMask != nil {
		afterwards, t.usualMask = *t.usualMask, nil
	}
	frame := signalFrame{sp: (top - infoSize - contextSize) &^ 15}
	if p.put(frame.sp, append(p.encodeInfo(info), p.encodeContext(afterwards)...)) != nil {
		return false
	}
	m.Save(&frame.context)
	t.dropFramesBelow(m.X(hart.SP))
	t.frames = append(t.frames, frame)

	m.PC = action.handler
	m.SetX(hart.SP, frame.sp)
	m.SetX(hart.RA, handlerReturn)
	for i, arg := range [...]uint64{uint64(info.signal), frame.sp, frame.sp + infoSize} {
		m.SetX(hart.A0+hart.Slot(i), arg)
	}
	if t.blocked |= action.mask &^ unblockable; action.flags&noDefer == 0 {
		t.blocked |= signalBit(info.signal)
	}
	if action.flags&resetHandler != 0 {
		*action = signalAction{}
	}
	return true
}

// leaveHandler goes back to what the innermost handler interrupted, and reports whether there is one.
func (p *Process) leaveHandler() bool {
	m, t := p.m, p.current
	if t.dropFramesBelow(m.X(hart.SP)); len(t.frames) == 0 {
		return false
	}
	frame := &t.frames[len(t.frames)-1]
	t.frames = t.frames[:len(t.frames)-1]
	mask, integers, floats := p.contextLayout()
	context := frame.sp + infoSize
	x, noIntegers := p.numbers(context+integers, p.wordSize(), 32)
	f, noFloats := p.numbers(context+floats, 8, 33)
	blocked, ok := m.Mem.Load(context+mask, 8)
	if noIntegers != nil || noFloats != nil || !ok {
		return false
	}
	m.Restore(&frame.context)
	m.DropReservation()
	m.PC, t.blocked = x[0], blocked&^unblockable
	copy(m.Slots[1:], x[1:])
	copy(m.Slots[hart.F0:], f[:32])
	m.WriteCSR(hart.CSRFloatControl, f[32])
	return true
}
