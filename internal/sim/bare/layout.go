package bare

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"rivet/internal/sim"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/timing"
)

// Layout says what lies where. The zero value has memory around the program, and no device.
type Layout struct {
	Regions []Region
	Devices []Placement
	// Frequency is the core's, in hertz. The timer counts at 10 MHz whatever it is. Zero is DefaultFrequency.
	Frequency uint64
}

// DefaultFrequency is that of a core with devices.
const DefaultFrequency = 100_000_000

// Region is a range of physical memory, which is rounded out to whole pages.
type Region struct {
	Base, Size uint64
	ReadOnly   bool
	// Wait is the wait states of each word that is fetched from it, and of each load and store.
	Wait int
}

// Kind is a kind of device.
type Kind string

// The kinds of device.
const (
	CLINT    Kind = "clint"
	PLIC     Kind = "plic"
	UART     Kind = "uart"
	Finisher Kind = "finisher"
)

// Placement puts a device at an address.
type Placement struct {
	Kind Kind
	Base uint64
}

// Virt returns the map of QEMU's machine of that name, which has every kind of device.
func Virt() Layout {
	return Layout{
		Regions: []Region{{Base: defaultBase, Size: 128 << 20}},
		Devices: []Placement{{Finisher, 0x100000}, {CLINT, 0x2000000}, {PLIC, 0xc000000}, {UART, 0x10000000}},
	}
}

// Size returns how many addresses a device takes, or 0 for a kind that does not exist.
func (k Kind) Size() uint64 {
	return map[Kind]uint64{CLINT: 0x10000, PLIC: 0x600000, UART: 0x100, Finisher: 0x1000}[k]
}

// With returns the layout with further memory, which covers what was there, and with devices added or moved.
func (l Layout) With(other Layout) Layout {
	l.Devices = slices.DeleteFunc(slices.Clone(l.Devices), func(p Placement) bool {
		return slices.ContainsFunc(other.Devices, func(moved Placement) bool { return moved.Kind == p.Kind })
	})
	return Layout{slices.Concat(l.Regions, other.Regions), append(l.Devices, other.Devices...), cmp.Or(other.Frequency, l.Frequency)}
}

func overlap(base, size, otherBase, otherSize uint64) bool {
	return size != 0 && otherSize != 0 && (base-otherBase < otherSize || otherBase-base < size)
}

func inPages(base, size uint64) (start, length uint64) {
	return mem.PageDown(base), mem.PageUp(base+size) - mem.PageDown(base)
}

func (l Layout) check(spaceSize uint64) error {
	for n, p := range l.Devices {
		if p.Base%8 != 0 || p.Base >= spaceSize || p.Kind.Size() > spaceSize-p.Base {
			return fmt.Errorf("the %s cannot lie at %#x: a device needs a multiple of 8 within the address space", p.Kind, p.Base)
		}
		for _, earlier := range l.Devices[:n] {
			if earlier.Kind == p.Kind {
				return fmt.Errorf("the %s is placed twice, and there is only one", p.Kind)
			}
			if overlap(p.Base, p.Kind.Size(), earlier.Base, earlier.Kind.Size()) {
				return fmt.Errorf("the %s at %#x overlaps the %s, which takes %#x bytes from %#x", p.Kind, p.Base, earlier.Kind, earlier.Kind.Size(), earlier.Base)
			}
		}
		for _, r := range l.Regions {
			if start, length := inPages(r.Base, r.Size); overlap(p.Base, p.Kind.Size(), start, length) {
				return fmt.Errorf("the %s at %#x overlaps the pages of the memory at %#x; --device %[1]s@ADDRESS moves it", p.Kind, p.Base, r.Base)
			}
		}
	}
	for _, r := range l.Regions {
		if r.ReadOnly && (r.Base|r.Size)%mem.PageSize != 0 {
			return fmt.Errorf("the read-only memory at %#x must start and end at multiples of %d bytes", r.Base, mem.PageSize)
		}
	}
	return nil
}

// By default there is memory where Spike has it, and after each of the program's segments.
const (
	defaultBase  = 0x80000000
	defaultSize  = 2 << 30
	afterSegment = 256 << 20
)

func defaultRegions(m *sim.Machine) []Region {
	var regions []Region
	size, slack := uint64(defaultSize), uint64(afterSegment)
	if limit := m.Options.MaxMemory; limit != 0 {
		size, slack = 0, limit/4
	}
	for _, s := range m.Program.File.Segments {
		for _, base := range [...]uint64{s.Addr, s.LoadAddr} {
			if s.Type == elf.PT_LOAD && s.MemSize != 0 {
				regions = append(regions, Region{Base: base, Size: max(min(s.MemSize+slack, m.Mem.Size()-base), s.MemSize)})
			}
		}
	}
	return append(regions, Region{Base: defaultBase, Size: size})
}

// build maps the memory, and leaves holes for the devices.
func (l Layout) build(m *sim.Machine) error {
	if err := l.check(m.Mem.Size()); err != nil {
		return err
	}
	regions := l.Regions
	if len(regions) == 0 {
		regions = defaultRegions(m)
	}
	var slow []timing.SlowMemory
	for _, r := range regions {
		perm := mem.Write | mem.Exec
		if r.ReadOnly {
			perm = mem.Exec
		}
		if err := m.Mem.Map(r.Base, r.Size, perm); errors.Is(err, mem.ErrRange) {
			return m.Program.Errorf("the memory of %#x bytes at %#x lies outside the address space, which ends at %#x",
				r.Size, r.Base, m.Mem.Size())
		} else if err != nil {
			return m.MemoryError(err)
		}
		if slices.ContainsFunc(slow, func(s timing.SlowMemory) bool { return overlap(r.Base, r.Size, s.Base, s.Size) }) {
			return fmt.Errorf("the memory at %#x overlaps one that has wait states", r.Base)
		}
		if r.Wait != 0 {
			slow = append(slow, timing.SlowMemory{Base: r.Base, Size: r.Size, Wait: r.Wait})
		}
	}
	if m.Timer != nil {
		m.Timer.SetSlow(slow)
	}
	for _, p := range l.Devices {
		if err := m.Mem.Unmap(p.Base, p.Kind.Size()); err != nil {
			return err
		}
	}
	return nil
}

// load puts each segment at its physical address, in read-only memory too.
func load(m *sim.Machine) error {
	for _, s := range m.Program.File.Segments {
		if s.Type == elf.PT_LOAD && m.Mem.Patch(s.LoadAddr, s.Data) != nil {
			return m.Program.Errorf("the segment of %#x bytes at %#x lies outside the memory", s.FileSize, s.LoadAddr).
				Notef("--memory BASE:SIZE adds some, and can be repeated")
		}
	}
	return m.LoadFarSegments()
}
