// Package testvectors exports seeded inputs and results for the test bench of an RTL design. The
// results come from the simulator's interpreter.
package testvectors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"rivet/internal/base/bitvec"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/mem"
	"rivet/internal/tool/export"
)

// Options say which vectors to make.
type Options struct {
	Seed  uint64
	Count int // for each instruction
	VLEN  int
}

const legend = `# A line is: mnemonic word INPUT... => RESULT...
# Each input and result is NAME=HEX: an operand, a register, state, a CSR, pc, or memory as mem[ADDRESS].
# A result named trap is an exception's cause. Edge values come first, and random ones follow.
`

// The instruction at hand lies in the middle of the only executable page.
const address = 0x8000_0800

type bench struct {
	*hart.Hart
	engine   *interp.Engine
	accesses []interp.Access
	random   *rand.Rand
	// edges counts down through the combinations of edge values. It is negative for random rows.
	edges int
}

// Export returns the vectors for the widest variant of the description.
func Export(d *export.Description, o Options) (text string, err error) {
	v := d.Widest()
	space, err := mem.New(v.Set.XLEN)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, space.Close()) }()
	h, err := hart.New(v.Set, space, max(o.VLEN, v.Set.MinVLEN()), false)
	if err == nil {
		err = space.Map(address, 1, mem.Exec)
	}
	if err != nil {
		return "", err
	}
	b := &bench{Hart: h, engine: interp.New(h)}
	b.engine.Observe(func(access interp.Access) { b.accesses = append(b.accesses, access) })

	var out strings.Builder
	fmt.Fprintf(&out, "%s# RV%d, VLEN %d, seed %d.\n%s", export.Comment("#", d.Heading()), v.Set.XLEN, h.VLEN, o.Seed, legend)
	for _, in := range v.Instrs {
		// An instruction's vectors do not change when others are added.
		name := fnv.New64a()
		name.Write([]byte(in.Header()))
		b.random = rand.New(rand.NewPCG(o.Seed, name.Sum64()))
		out.WriteString("\n" + export.Comment("#", in.Header()))
		for row := range o.Count {
			if b.edges = row; row >= (o.Count+1)/2 {
				b.edges = -1
			}
			line, ok := b.row(in)
			if !ok {
				d.Warnf(&in.Form, "it has only %d vectors, since no more operands were found that it can run on", row)
				break
			}
			out.WriteString(line)
		}
	}
	return out.String(), nil
}

// draw returns the next edge value of a width, or a random one.
func (b *bench) draw(width int, float bool) bitvec.Vec {
	edges := []bitvec.Vec{bitvec.Zero(width), bitvec.Ones(width), bitvec.New(width, 1), bitvec.MinSigned(width), bitvec.MaxSigned(width)}
	if fraction := map[int]int{16: 10, 32: 23, 64: 52}[width]; float && fraction != 0 {
		infinity := bitvec.MaxSigned(width).LShr(fraction).Shl(fraction)
		edges[4] = infinity
		edges = append(edges, infinity.Sub(edges[2]), infinity.Add(edges[2]), infinity.LShr(1).And(infinity))
	} else if width == 64 {
		edges = append(edges, bitvec.FromInt(64, -1<<31), bitvec.New(64, 1<<31-1))
	}
	if b.edges >= 0 {
		// Each input moves on with every row, and later ones further, so that pairs mix early.
		choice := b.edges % len(edges)
		b.edges = b.edges/len(edges) + choice
		return edges[choice]
	}
	words := make([]uint64, (width+63)/64)
	for i := range words {
		words[i] = b.random.Uint64()
	}
	value := bitvec.FromWords(width, words...)
	switch b.random.IntN(8) {
	case 0:
		return edges[b.random.IntN(len(edges))]
	case 1, 2:
		return value.AShr(b.random.IntN(width))
	}
	return value
}

// operands chooses distinct registers other than x0, where that is possible, and immediates.
func (b *bench) operands(in *isa.Instr, insist bool) (values isa.Values, ok bool) {
	taken := uint64(1)
	for i, o := range in.Operands {
		switch {
		case o.Kind.IsRegister():
			if values[i] = (o.Min + b.random.Int64N(o.Max-o.Min+1)) &^ (o.Align - 1); o.Kind == isa.VReg {
				values[i] &^= 1<<b.random.IntN(4) - 1
			}
			if insist && taken>>values[i]&1 != 0 && o.Kind != isa.VReg {
				return values, false
			}
			taken |= map[bool]uint64{false: 1, true: 3}[o.Pair] << values[i]
		case o.Signed && o.Wrap == 0:
			values[i] = b.draw(o.Bits, false).Int64() &^ (o.Align - 1)
		default:
			values[i] = int64(b.draw(o.Bits, false).Uint64())&^(o.Align-1) + export.Bias(in, i)
		}
	}
	return values, in.Allows(&values)
}

func (b *bench) row(in *isa.Instr) (line string, ok bool) {
	const tries = 3000
	edges := b.edges
	for try := range tries {
		if b.edges = edges; try > tries/3 {
			b.edges = -1
		}
		if values, ok := b.operands(in, try < 2*tries/3); ok {
			if line, ok := b.attempt(in, values, try); ok {
				return line, true
			}
		}
	}
	return "", false
}

// place is something that the instruction reads or writes.
type place struct {
	name          string
	port          *isa.Port
	slots         []uint64
	bytes         []byte // of a vector register group
	width         int
	read, written bool
}

func (p *place) String() string {
	value := bitvec.FromBytes(8*len(p.bytes)+1, p.bytes)
	if p.bytes == nil {
		value = bitvec.FromWords(p.width, p.slots...)
	}
	return fmt.Sprintf(" %s=%0*x", p.name, (p.width+3)/4, value.Big())
}

func (b *bench) places(in *hart.Instruction, behaviour *isa.Behaviour, vector *isa.Vector) (list []*place) {
	for i := range behaviour.Ports {
		port := &behaviour.Ports[i]
		p := &place{port: port, width: port.Type.Bits(), read: port.Read, written: port.Written}
		number := in.Register(port)
		switch port.Kind {
		case isa.XPort:
			p.slots = b.Slots[number:][:1]
		case isa.FPort:
			p.slots, p.width = b.Slots[int(hart.F0)+number:][:1], b.Set.FLEN()
		case isa.VPort:
			span := vector.Span(port, isa.VType(b.Slots[hart.VType]), b.VLEN)
			number += port.Field * span
			// Elements that are left alone are inputs too.
			p.bytes, p.width, p.read = b.Vector(number)[:span*b.VLEN/8], span*b.VLEN, true
		case isa.StatePort:
			p.name, p.slots = port.State.Name, b.Slots[b.StateSlot(port.State):][:(p.width+63)/64]
		case isa.CSRPort:
			slot, ok := hart.CSRSlot(port.Number)
			if !ok || port.Operand >= 0 || slot == hart.VStart || slot == hart.VL {
				continue
			}
			p.name, p.slots, p.read = b.Set.CSRAt(port.Number).Name, b.Slots[slot:][:1], port.Read && slot < hart.VL && !port.Sticky
		default:
			continue
		}
		if p.name == "" && (port.Operand < 0 || port.Field > 0 || port.Number > 0) {
			p.name = fmt.Sprintf("%c%d", "xfv"[port.Kind], number)
		} else if p.name == "" {
			p.name = in.Base.Operands[port.Operand].Name
		}
		if at := slices.IndexFunc(list, func(other *place) bool { return other.name == p.name }); at >= 0 {
			list[at].read, list[at].written = list[at].read || p.read, list[at].written || p.written
		} else {
			list = append(list, p)
		}
	}
	return list
}

// fill gives a place its input. Integer registers are cut to some bits, so that they can be addresses.
func (b *bench) fill(p *place, addressBits int) {
	width, float := p.port.Type.Bits(), p.port.Type.IsFloat()
	switch p.port.Kind {
	case isa.VPort:
		for data, size := p.bytes, max(width, 8); len(data) > 0; data = data[size/8:] {
			copy(data, b.draw(size, float).AppendBytes(nil))
		}
	case isa.FPort:
		p.slots[0] = hart.Box(b.draw(width, true).Uint64(), width)
	case isa.XPort:
		if p.slots[0] = b.draw(width, false).Uint64() & (1<<addressBits - 1); &p.slots[0] == &b.Slots[hart.X0] {
			p.slots[0] = 0
		}
	default:
		copy(p.slots, b.draw(width, false).Words())
	}
}

// attempt runs the instruction once, and reports false if its operands are of no use.
func (b *bench) attempt(fetched *isa.Instr, values isa.Values, try int) (line string, ok bool) {
	in := hart.Instruction{Word: fetched.Encode(&values)}
	in.Base, in.Values = fetched.Uncompress(&values)
	clear(b.Slots[:hart.VLenB])
	inputs := fmt.Sprintf("%s %0*x", fetched.Mnemonic, 2*fetched.Length, in.Word)
	for i, o := range fetched.Operands {
		if !o.Kind.IsRegister() {
			inputs += fmt.Sprintf(" %s=%0*x", o.Name, (o.Bits+3)/4, uint64(values[i])&(1<<o.Bits-1))
		}
	}
	behaviour := in.Base.Behaviour()
	var vector *isa.Vector
	if in.Base.IsVector() {
		vtype := isa.MakeVType(8<<b.random.IntN(4), b.random.IntN(3))
		if vector = in.Base.Vector(vtype.SEW()); vector == nil || !vector.Legal(&in.Values, vtype, b.VLEN) {
			return "", false
		}
		lanes := vtype.VLMax(b.VLEN) / vector.GroupSize
		if b.edges < 0 {
			lanes = b.random.IntN(lanes + 1)
		}
		behaviour, b.Slots[hart.VType], b.Slots[hart.VL] = vector.Full, uint64(vtype), uint64(lanes*vector.GroupSize)
		inputs += fmt.Sprintf(" vtype=%02x vl=%04x", uint32(vtype), b.Slots[hart.VL])
	}
	if behaviour.FloatEnv {
		b.Slots[hart.FRM] = b.random.Uint64N(5)
		inputs += fmt.Sprintf(" frm=%x", b.Slots[hart.FRM])
	}
	if behaviour.Jumps || behaviour.Port(isa.PCPort, -1) >= 0 || behaviour.Port(isa.NextPort, -1) >= 0 {
		inputs += fmt.Sprintf(" pc=%0*x", b.Set.XLEN/4, uint64(address))
	}
	places, addressBits := b.places(&in, behaviour, vector), 64
	if (behaviour.Loads || behaviour.Stores) && !behaviour.Far {
		addressBits = [...]int{31, 24, 16}[try%3]
	}
	for _, p := range places {
		if p.read {
			b.fill(p, addressBits)
		}
	}
	for _, p := range places {
		if p.read {
			inputs += p.String()
		}
	}

	stop, ok := b.run(in.Word)
	if !ok {
		return "", false
	}
	var results string
	for _, p := range places {
		if p.written && stop.Reason != hart.Trapped {
			results += p.String()
		}
	}
	for _, access := range b.accesses {
		text := fmt.Sprintf(" mem[%0*x]=%0*x", b.Set.XLEN/4, access.Address, 2*access.Size, access.Value)
		if access.Store {
			results += text
		} else if !access.CSR {
			inputs += text
		}
	}
	switch {
	case stop.Reason == hart.Trapped:
		results = fmt.Sprintf(" trap=%x", stop.Cause)
	case behaviour.Jumps:
		results += fmt.Sprintf(" pc=%0*x", b.Set.XLEN/4, b.PC)
	}
	if behaviour.FloatEnv {
		results += fmt.Sprintf(" fflags=%02x", b.Slots[hart.FFlags])
	}
	return inputs + " =>" + results + "\n", true
}

// run executes a word. Whatever page it touches is first filled with random bytes.
func (b *bench) run(word uint64) (stop hart.Stop, ok bool) {
	const mostPages = 64
	if b.Mem.Patch(address, binary.LittleEndian.AppendUint64(nil, word)) != nil {
		return stop, false
	}
	b.engine.Invalidate()
	var before hart.Context
	b.PC = address
	b.Save(&before)
	var pages []uint64
	defer func() {
		for _, page := range pages {
			if b.Mem.Far.IsNear(page) {
				ok = b.Mem.Unmap(page, 1) == nil && ok
			}
		}
	}()
	for len(pages) < mostPages {
		b.Restore(&before)
		b.accesses = b.accesses[:0]
		stop = b.engine.Step()
		page := mem.PageDown(stop.Value)
		if stop.Reason == hart.Trapped && (stop.Cause == hart.LoadFault || stop.Cause == hart.StoreFault) {
			if !b.Mem.IsFree(page, 1) || b.Mem.Map(page, 1, mem.Write) != nil {
				return stop, false
			}
		} else if at := slices.IndexFunc(b.accesses, func(a interp.Access) bool {
			return !a.CSR && !a.Store && !slices.Contains(pages, mem.PageDown(a.Address)) && !b.Mem.Far.IsNear(a.Address)
		}); at >= 0 {
			page = mem.PageDown(b.accesses[at].Address)
		} else {
			misaligned := stop.Reason == hart.Trapped && stop.Cause == hart.StoreMisaligned
			return stop, stop.Reason != hart.Unsupported && stop.Reason != hart.FarLimit && !misaligned
		}
		data := make([]byte, 0, mem.PageSize)
		for range mem.PageSize / 8 {
			data = binary.LittleEndian.AppendUint64(data, b.random.Uint64())
		}
		if pages = append(pages, page); b.Mem.Far.Write(page, data) != nil {
			return stop, false
		}
	}
	return stop, false
}
