// Package bare runs firmware on a hart with machine and user mode and physical memory, and nothing
// else: no MMU, no interrupts and no devices. The program reaches the host through Spike's tohost
// word and through semihosting.
package bare

import (
	"context"
	"debug/elf"
	"errors"

	"rivet/internal/sim"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

// Region is a range of physical memory, which is rounded out to whole pages.
type Region struct{ Base, Size uint64 }

// By default there is memory where Spike has it, and after each of the program's segments.
const (
	defaultBase  = 0x80000000
	defaultSize  = 2 << 30
	afterSegment = 256 << 20
)

// Board is the sim.System of firmware.
type Board struct {
	m   *sim.Machine
	box *sandbox.Sandbox
	ctx context.Context // of the trap or tick at hand
	hostInterface
	semihost
}

// Start gives a new bare machine its memory, the default if there are no regions, and loads its
// program. The caller must Close the board.
func Start(m *sim.Machine, regions []Region, c sandbox.Config) (*Board, error) {
	if len(regions) == 0 {
		regions = defaultRegions(m)
	}
	for _, r := range regions {
		if err := m.Mem.Map(r.Base, r.Size, mem.Write|mem.Exec); errors.Is(err, mem.ErrRange) {
			return nil, m.Program.Errorf("the memory of %#x bytes at %#x lies outside the address space, which ends at %#x",
				r.Size, r.Base, m.Mem.Size())
		} else if err != nil {
			return nil, m.MemoryError(err)
		}
	}
	for _, s := range m.Program.File.Segments {
		if s.Type != elf.PT_LOAD {
			continue
		}
		data, ok := m.Mem.Writable(s.LoadAddr, s.FileSize)
		if !ok {
			return nil, m.Program.Errorf("the segment of %#x bytes at %#x lies outside the memory", s.FileSize, s.LoadAddr).
				Notef("--memory BASE:SIZE adds some, and can be repeated")
		}
		copy(data, s.Data)
	}
	if err := m.LoadFarSegments(); err != nil {
		return nil, err
	}
	box, err := sandbox.New(c)
	if err != nil {
		return nil, err
	}
	b := &Board{m: m, box: box, ctx: context.Background()}
	m.OpenMemory()
	b.findHostInterface()
	return b, nil
}

func defaultRegions(m *sim.Machine) []Region {
	var regions []Region
	size, slack := uint64(defaultSize), uint64(afterSegment)
	if limit := m.Options.MaxMemory; limit != 0 {
		size, slack = 0, limit/4
	}
	for _, s := range m.Program.File.Segments {
		for _, base := range [...]uint64{s.Addr, s.LoadAddr} {
			if s.Type == elf.PT_LOAD && s.MemSize != 0 {
				regions = append(regions, Region{base, max(min(s.MemSize+slack, m.Mem.Size()-base), s.MemSize)})
			}
		}
	}
	return append(regions, Region{defaultBase, size})
}

// Close closes the files that the program left open.
func (b *Board) Close() {
	for handle := range b.handles {
		_ = b.closeHandle(uint64(handle) + 1) // nobody is left to tell
	}
	_ = b.box.Close()
}

// Trap implements sim.System.
func (b *Board) Trap(ctx context.Context, trap hart.Stop) error {
	m := b.m
	b.ctx = ctx
	if trap.Cause == hart.Breakpoint && m.AtSemihostingCall() {
		return b.serveSemihosting()
	}
	// Hardware would spin for ever if there is no handler, or if its first instruction traps.
	vector := m.TrapVector()
	if m.Mem.PermAt(vector) == 0 || m.PC == vector && m.Slots[hart.Privilege] == hart.MachineMode {
		fault := m.Fault(trap)
		fault.Notef("mtvec is %#x, where no handler can run", vector)
		return fault
	}
	m.EnterTrap(trap.Cause, trap.Value)
	m.TimeTrap()
	return nil
}
