package render

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"rivet/internal/base/bitvec"
	"rivet/internal/base/diag"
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

	resources uint64 // the address of the struct rivet_resources
	copies    []copied
	tables    []table
}

// copied is what the host holds for a binding, and the guest's copy of it.
type copied struct{ host, guest []byte }

// A descriptor is a struct rivet_descriptor. That of a buffer knows where the buffer lies.
type descriptor struct {
	words  [spirv.DescriptorWords]uint64
	buffer *region
}

// A table is an array of descriptors in the guest's memory.
type table struct {
	data    []byte
	buffers []*region
}

// noOverrun is in the descriptor of a buffer until a checking shader reports an offset there. No real one is so low.
const noOverrun = math.MinInt32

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
	g.copies = append(g.copies, copied{contents, data})
	return address, data, err
}

// copyBack gives the host what the shader has written.
func (g *guest) copyBack() {
	for _, c := range g.copies {
		copy(c.host, c.guest)
	}
}

func (g *guest) copyWords(name string, words []uint64) (uint64, []byte, error) {
	var data []byte
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)[:len(data)+g.wordSize]
	}
	return g.copyIn(name, data)
}

// explain adds to a fault the buffer that the shader has reached outside of.
func (g *guest) explain(fault *sim.Fault) {
	for _, t := range g.tables {
		for i, b := range t.buffers {
			word := t.data[(i*spirv.DescriptorWords+spirv.DescriptorOverrun)*g.wordSize:][:g.wordSize]
			if offset := bitvec.FromBytes(8*g.wordSize, word).Int64(); b != nil && offset != noOverrun {
				fault.Signal, fault.Diagnostic = sim.SIGSEGV, diag.Errorf(fault.Pos, "the shader reaches outside a buffer").
					Notef("that is byte %d of %s, which has %d", offset, b.name, b.size)
				return
			}
		}
	}
	for _, r := range g.regions {
		if offset := fault.Trap.Value - r.start; offset < r.size+gap {
			fault.Diagnostic = fault.Notef("that is byte %d of %s, which has %d", offset, r.name, r.size)
		}
	}
}

func (g *guest) copyTable(name string, descriptors []descriptor) (address uint64, err error) {
	var t table
	var words []uint64
	for _, d := range descriptors {
		words, t.buffers = append(words, d.words[:]...), append(t.buffers, d.buffer)
	}
	address, t.data, err = g.copyWords(name, words)
	g.tables = append(g.tables, t)
	return address, err
}

// placeResources makes a struct rivet_resources that leads to all the bindings.
func (g *guest) placeResources(bindings []*binding) (err error) {
	var resources [spirv.ResourcesWords]uint64
	var sets [spirv.MaxSets][]descriptor
	for _, b := range bindings {
		d, err := g.place(b)
		if err != nil {
			return err
		}
		if b.isPush() {
			resources[spirv.ResourcesPushConstants] = d.words[spirv.DescriptorData]
			continue
		}
		set, at := &sets[b.variable.Set], b.variable.Binding
		*set = append(*set, make([]descriptor, max(at+1-len(*set), 0))...)
		(*set)[at] = d
	}
	for i, set := range sets {
		if resources[i], err = g.copyTable(fmt.Sprintf("the descriptors of set %d", i), set); err != nil {
			return err
		}
	}
	g.resources, _, err = g.copyWords("the resources", resources[:])
	return err
}

// runtimeSamplers is how long an array of samplers is made when the shader does not say.
const runtimeSamplers = 256

// place copies a binding into memory and returns its descriptor.
func (g *guest) place(b *binding) (d descriptor, err error) {
	for _, p := range b.pointers {
		address, _, err := g.copyIn(p.path, p.contents)
		if err == nil {
			err = p.field.Set(b.contents[0], []string{strconv.FormatUint(address, 10)})
		}
		if err != nil {
			return d, err
		}
	}
	settings, err := binary.Append(nil, binary.LittleEndian, &b.sampling)
	if err != nil {
		return d, err
	}
	sampler, _, err := g.copyIn("the sampler of "+b.String(), settings)
	if err != nil {
		return d, err
	}
	descriptors := make([]descriptor, cmp.Or(max(len(b.contents), b.variable.Type.Descriptors()), runtimeSamplers))
	for i := range descriptors {
		words := &descriptors[i].words
		if words[spirv.DescriptorSampler] = sampler; i >= len(b.contents) {
			continue
		}
		words[spirv.DescriptorSize] = uint64(len(b.contents[i]))
		if words[spirv.DescriptorData], _, err = g.copyIn(b.String(), b.contents[i]); err != nil {
			return d, err
		}
		if mark := int64(noOverrun); b.isBuffer() {
			words[spirv.DescriptorOverrun], descriptors[i].buffer = uint64(mark), new(g.regions[len(g.regions)-1])
		}
	}
	if b.element == b.variable.Type {
		return descriptors[0], nil
	}
	d.words[spirv.DescriptorData], err = g.copyTable("the descriptors of "+b.String(), descriptors)
	return d, err
}
