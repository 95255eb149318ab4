package render

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"rivet/internal/base/fileio"
	"rivet/internal/front/spirv"
	"rivet/internal/sim"
	"rivet/internal/sim/mem"
)

// All data lies from dataStart on, clear of the program.
// Each piece ends where a gap begins, so that an overrun faults and can be traced to its binding.
const (
	dataStart = 1 << 28
	gap       = 1 << 18
)

// guest lays out the memory of a run.
type guest struct {
	machine  *sim.Machine
	wordSize int
	next     uint64
	regions  []region
}

type region struct {
	start, size uint64
	name        string
}

func (g *guest) allocate(name string, size int) (address uint64, data []byte, err error) {
	pages := mem.PageUp(uint64(max(size, 1)))
	if data, err = g.machine.Map(g.next, pages); err != nil {
		return 0, nil, fmt.Errorf("no room for %s: %w", name, err)
	}
	skip := (pages - uint64(size)) &^ 7
	address, g.next = g.next+skip, g.next+pages+gap
	g.regions = append(g.regions, region{address, uint64(size), name})
	return address, data[skip:][:size], nil
}

func (g *guest) copyIn(name string, contents []byte) (uint64, []byte, error) {
	address, data, err := g.allocate(name, len(contents))
	copy(data, contents)
	return address, data, err
}

func (g *guest) copyWords(name string, words []uint64) (uint64, error) {
	var data []byte
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)[:len(data)+g.wordSize]
	}
	address, _, err := g.copyIn(name, data)
	return address, err
}

// explain adds to a fault the buffer that the address is just past.
func (g *guest) explain(err error) {
	fault, ok := errors.AsType[*sim.Fault](err)
	if !ok {
		return
	}
	for _, r := range g.regions {
		if offset := fault.Trap.Value - r.start; offset < r.size+gap {
			fault.Diagnostic = fault.Notef("that is byte %d of %s, which has %d", offset, r.name, r.size)
		}
	}
}

// placeResources returns the address of a struct rivet_resources that leads to all the bindings.
func (g *guest) placeResources(bindings []*binding) (uint64, error) {
	var resources [spirv.ResourcesWords]uint64
	var sets [spirv.MaxSets][]uint64
	for _, b := range bindings {
		descriptor, err := g.place(b)
		if err != nil {
			return 0, err
		}
		if b.isPush() {
			resources[spirv.ResourcesPushConstants] = descriptor[spirv.DescriptorData]
			continue
		}
		set, at := &sets[b.variable.Set], b.variable.Binding*spirv.DescriptorWords
		*set = append(*set, make([]uint64, max(at+spirv.DescriptorWords-len(*set), 0))...)
		copy((*set)[at:], descriptor)
	}
	for i, set := range sets {
		var err error
		if resources[i], err = g.copyWords(fmt.Sprintf("the descriptors of set %d", i), set); err != nil {
			return 0, err
		}
	}
	return g.copyWords("the resources", resources[:])
}

// runtimeSamplers is how long an array of samplers is made when the shader does not say.
const runtimeSamplers = 256

// place copies a binding into memory and returns its descriptor.
func (g *guest) place(b *binding) ([]uint64, error) {
	for _, p := range b.pointers {
		if err := g.placePointee(b, p); err != nil {
			return nil, err
		}
	}
	settings, err := binary.Append(nil, binary.LittleEndian, &b.sampling)
	if err != nil {
		return nil, err
	}
	sampler, _, err := g.copyIn("the sampler of "+b.String(), settings)
	if err != nil {
		return nil, err
	}
	count := max(len(b.contents), b.variable.Type.Descriptors())
	if count == 0 {
		count = runtimeSamplers
	}
	descriptors := make([]uint64, count*spirv.DescriptorWords)
	for i := range count {
		descriptor := descriptors[i*spirv.DescriptorWords:]
		if descriptor[spirv.DescriptorSampler] = sampler; i < len(b.contents) {
			descriptor[spirv.DescriptorSize] = uint64(len(b.contents[i]))
			if descriptor[spirv.DescriptorData], b.contents[i], err = g.copyIn(b.String(), b.contents[i]); err != nil {
				return nil, err
			}
		}
	}
	if b.element == b.variable.Type {
		return descriptors[:spirv.DescriptorWords], nil
	}
	array := make([]uint64, spirv.DescriptorWords)
	array[spirv.DescriptorData], err = g.copyWords("the descriptors of "+b.String(), descriptors)
	return array, err
}

func (g *guest) placePointee(b *binding, p pointer) error {
	data, err := fileio.Read(p.path)
	if err != nil {
		return err
	}
	address, _, err := g.copyIn(p.path, data)
	if err != nil {
		return err
	}
	return p.field.Set(b.contents[0], []string{strconv.FormatUint(address, 10)})
}
