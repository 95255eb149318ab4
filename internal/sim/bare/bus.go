package bare

import (
	"cmp"
	"context"
	"math"

	"rivet/internal/isa/core"
	"rivet/internal/sim"
	"rivet/internal/sim/hart"
)

const never = math.MaxUint64

// device is registers at offsets from its base. It reports false for an access that it does not take.
type device interface {
	load(offset uint64, size int) (value uint64, ok bool)
	store(offset uint64, size int, value uint64) (ok bool)
}

type placedDevice struct {
	Placement
	device
	size uint64
}

// bus is the devices. All of them exist; one that is not placed stays idle.
type bus struct {
	devices []placedDevice
	clint   clint
	plic    plic
	uart    uart

	hasCLINT, hasPLIC bool
	// end is how a device has ended the run.
	end error
}

// uartSource is the UART's number at the PLIC.
const uartSource = 10

func (b *Board) connect(layout Layout) error {
	b.frequency = cmp.Or(layout.Frequency, nominalFrequency)
	if len(layout.Devices) == 0 {
		b.m.OpenMemory()
		return nil
	}
	if _, err := b.m.Cycles(); err != nil {
		return err
	}
	b.frequency = cmp.Or(layout.Frequency, DefaultFrequency)
	b.clint, b.uart = clint{hart: b.m.Hart, frequency: b.frequency}, uart{board: b}
	for _, p := range layout.Devices {
		d := map[Kind]device{CLINT: &b.clint, PLIC: &b.plic, UART: &b.uart, Finisher: finisher{b}}[p.Kind]
		b.devices = append(b.devices, placedDevice{p, d, p.Kind.Size()})
		b.hasCLINT, b.hasPLIC = b.hasCLINT || p.Kind == CLINT, b.hasPLIC || p.Kind == PLIC
	}
	b.m.Devices = b
	return nil
}

func (b *bus) deviceAt(address uint64) *placedDevice {
	for n := range b.devices {
		if d := &b.devices[n]; address-d.Base < d.size {
			return d
		}
	}
	return nil
}

// Load implements hart.Devices.
func (b *Board) Load(address uint64, size int) (value uint64, ok bool) {
	d := b.deviceAt(address)
	if d == nil || address%uint64(size) != 0 {
		return 0, false
	}
	return d.load(address-d.Base, size)
}

// Store implements hart.Devices.
func (b *Board) Store(address uint64, size int, value uint64) bool {
	d := b.deviceAt(address)
	return d != nil && address%uint64(size) == 0 && d.store(address-d.Base, size, value)
}

// Time implements hart.Devices.
func (b *Board) Time() uint64 { return b.clint.now() }

// update sets the hart's lines from the devices, and its alarm to when one may next change by itself.
func (b *Board) update() {
	m, alarm := b.m, b.uart.update()
	external := b.uart.isInterrupting()
	if b.hasPLIC {
		b.plic.setLine(uartSource, external)
		external = b.plic.best(machineContext) != 0
	}
	m.SetPending(hart.ExternalInterrupt, external)
	if b.hasCLINT {
		due := b.clint.due()
		m.SetPending(hart.SoftwareInterrupt, b.clint.software)
		if m.SetPending(hart.TimerInterrupt, due <= m.Elapsed()); due > m.Elapsed() {
			alarm = min(alarm, due)
		}
	}
	m.Slots[hart.Alarm] = alarm
}

// Attend implements sim.Board.
func (b *Board) Attend(ctx context.Context) (interrupted bool, err error) {
	if b.ctx = ctx; len(b.devices) == 0 {
		return false, nil
	}
	if b.update(); b.end != nil {
		return false, b.end
	}
	interrupt, due := b.m.DueInterrupt()
	if due {
		b.m.EnterInterrupt(interrupt)
		b.m.TimeTrap()
	}
	return due, nil
}

// Wait implements sim.Board. It skips to the timer's interrupt, or else waits for input.
// Without devices nothing could end the wait, so there is none.
func (b *Board) Wait(ctx context.Context) error {
	const wfiLength = 4
	m := b.m
	if b.ctx = ctx; len(b.devices) == 0 {
		return nil
	}
	b.uart.nextLook = 0
	for b.update(); !m.IsWoken() && b.end == nil; b.update() {
		switch due := b.clint.due(); {
		case b.hasCLINT && m.Listens(hart.TimerInterrupt) && due != never:
			m.Lose(m.PC-wfiLength, core.Idle, due-m.Elapsed())
		case m.Listens(hart.ExternalInterrupt) && b.uart.awaitsInput():
			if b.uart.receive(); ctx.Err() != nil {
				return m.Interrupted()
			}
		default:
			return m.Stuck("wfi waits for an interrupt that can never come")
		}
	}
	return b.end
}

// finisher is SiFive's test device, by which a program ends the run.
type finisher struct{ *Board }

func (finisher) load(_ uint64, size int) (uint64, bool) { return 0, size == 2 || size == 4 }

func (f finisher) store(offset uint64, size int, value uint64) bool {
	const fail, pass, reset, statusShift = 0x3333, 0x5555, 0x7777, 16
	switch {
	case size != 2 && size != 4:
		return false
	case offset != 0:
	case uint16(value) == pass:
		f.end = sim.Exit(0)
	case uint16(value) == fail:
		f.end = exitStatus(value >> statusShift)
	case uint16(value) == reset:
		f.end = f.m.Stuck("the program asks the finisher for a reset, which is not simulated")
	}
	return true
}
