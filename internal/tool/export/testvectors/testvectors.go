// Package testvectors exports seeded inputs and results for the test bench of an RTL design. The
// results come from the simulator's exact stepper.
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
	"rivet/internal/sim/exact"
	"rivet/internal/sim/hart"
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
# In half of the random lines, operands may share a register or be x0.
`

// The instruction at hand lies in the middle of the only executable page.
const address = 0x8000_0800

type bench struct {
	*hart.Hart
	stepper *exact.Stepper
	export.Stimulus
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
	b := &bench{Hart: h, stepper: exact.New(h)}

	var out strings.Builder
	fmt.Fprintf(&out, "%s# RV%d, VLEN %d, seed %d.\n%s", export.Comment("#", d.Heading()), v.Set.XLEN, h.VLEN, o.Seed, legend)
	for _, in := range v.Instrs {
		// An instruction's vectors do not change when others are added.
		name := fnv.New64a()
		name.Write([]byte(in.Header()))
		b.Random = rand.New(rand.NewPCG(o.Seed, name.Sum64()))
		out.WriteString("\n" + export.Comment("#", in.Header()))
		for row := range o.Count {
			if b.Edges = row; row >= (o.Count+1)/2 {
				b.Edges = -1
			}
			line, ok := b.row(in, b.Edges < 0 && row%2 == 1)
			if !ok {
				d.Warnf(&in.Form, "it has only %d vectors, since no more operands were found that it can run on", row)
				break
			}
			out.WriteString(line)
		}
	}
	return out.String(), nil
}

// row returns one line. Every other random row shares registers, and so does one that can be made in no other way.
func (b *bench) row(in *isa.Instr, share bool) (line string, ok bool) {
	const tries = 3000
	edges := b.Edges
	for try := range tries {
		if b.Edges = edges; try > tries/3 {
			b.Edges = -1
		}
		if values, ok := b.Operands(in, share != (try >= 2*tries/3)); ok {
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
	csr           int    // its number, if it has neither slots nor bytes
	width         int
	read, written bool
}

// show returns a place with what it holds now.
func (b *bench) show(p *place) string {
	var value bitvec.Vec
	switch {
	case p.bytes != nil:
		value = bitvec.FromBytes(8*len(p.bytes)+1, p.bytes)
	case p.slots != nil:
		value = bitvec.FromWords(p.width, p.slots...)
	default:
		word, _ := b.ReadCSR(p.csr) // one that does not exist makes the instruction trap
		value = bitvec.New(p.width, word)
	}
	return fmt.Sprintf(" %s=%0*x", p.name, (p.width+3)/4, value.Big())
}

func (b *bench) places(in *hart.Instruction, behaviour *isa.Behaviour, vector *isa.Vector) (list []*place) {
	for i := range behaviour.Ports {
		port := &behaviour.Ports[i]
		p := &place{port: port, width: port.Type.Bits(), read: port.Read, written: port.Written}
		number := port.Register(&in.Values)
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
		case isa.OwnPort:
			p.slots = b.Slots[b.StateSlot(port.StateAt(&in.Values)):][:1]
		case isa.StatePort:
			p.name, p.slots = port.State.Name, b.Slots[b.StateSlot(port.State):][:(p.width+63)/64]
		case isa.PrivilegePort:
			p.name, p.slots = "privilege", b.Slots[hart.Privilege:][:1]
		case isa.CSRPort:
			if slot, ok := hart.CSRSlot(number); ok && vector != nil && (slot == hart.VStart || slot >= hart.VL) && !port.Written {
				continue // the line gives vtype and vl, and the heading VLEN
			}
			p.name, p.csr, p.read = fmt.Sprintf("csr[%03x]", number), number, port.Read || port.Sticky
			if port.Operand < 0 {
				p.name = b.Set.CSRAt(number).Name
			}
		default:
			continue
		}
		if p.name == "" && (port.Operand < 0 || port.Field > 0 || port.Number > 0) {
			p.name = fmt.Sprint(port.File.Name, number)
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
			copy(data, b.Draw(size, float).AppendBytes(nil))
		}
	case isa.FPort:
		p.slots[0] = hart.Box(b.Draw(width, true).Uint64(), width)
	case isa.XPort:
		if p.slots[0] = b.Draw(width, false).Uint64() & (1<<addressBits - 1); &p.slots[0] == &b.Slots[hart.X0] {
			p.slots[0] = 0
		}
	case isa.PrivilegePort:
		p.slots[0] = [...]uint64{hart.UserMode, hart.MachineMode}[b.Random.IntN(2)]
	case isa.CSRPort:
		if slot, _ := hart.CSRSlot(p.csr); slot != hart.FRM && slot != hart.VStart {
			b.WriteCSR(p.csr, b.Draw(width, false).Uint64())
		}
	default:
		copy(p.slots, b.Draw(width, false).Words())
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
			inputs += fmt.Sprintf(" %s=%0*x", o.Name, (o.ValueBits()+3)/4, uint64(values[i])&(1<<o.ValueBits()-1))
		}
	}
	behaviour, summary := in.Base.Behaviour(), in.Base.Summary()
	readsFRM := slices.Contains(summary.CSRsRead, b.Set.CSRNamed("frm"))
	var vector *isa.Vector
	if in.Base.IsVector() {
		vtype := isa.MakeVType(8<<b.Random.IntN(4), b.Random.IntN(7)-3)
		if vtype.SEW()<<3 > b.Set.ELEN()<<(vtype.LogLMUL()+3) {
			return "", false
		}
		if vector = in.Base.Vector(vtype.SEW()); vector == nil || !vector.Legal(&in.Values, vtype, b.VLEN) {
			return "", false
		}
		lanes := vtype.VLMax(b.VLEN) / vector.GroupSize
		if b.Edges < 0 {
			lanes = b.Random.IntN(lanes + 1)
		}
		behaviour, b.Slots[hart.VType], b.Slots[hart.VL] = vector.Full, uint64(vtype), uint64(lanes*vector.GroupSize)
		inputs += fmt.Sprintf(" vtype=%02x vl=%04x", uint32(vtype), b.Slots[hart.VL])
	}
	if behaviour.FloatEnv || readsFRM {
		b.Slots[hart.FRM] = b.Random.Uint64N(5)
		if !readsFRM {
			inputs += fmt.Sprintf(" frm=%x", b.Slots[hart.FRM])
		}
	}
	if summary.Jumps || summary.ReadsPC {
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
			inputs += b.show(p)
		}
	}

	stop, ok := b.run(in.Word)
	if !ok {
		return "", false
	}
	var results string
	for _, p := range places {
		if p.written && stop.Reason != hart.Trapped {
			results += b.show(p)
		}
	}
	for _, access := range b.stepper.Accesses {
		text := fmt.Sprintf(" mem[%0*x]=%0*x", b.Set.XLEN/4, access.Address, 2*access.Size, access.Value)
		switch {
		case access.CSR:
		case access.Store:
			results += text
		default:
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
		stop = b.stepper.Step()
		page := mem.PageDown(stop.Value)
		if stop.Reason == hart.Trapped && (stop.Cause == hart.LoadFault || stop.Cause == hart.StoreFault) {
			if !b.Mem.IsFree(page, 1) || b.Mem.Map(page, 1, mem.Write) != nil {
				return stop, false
			}
		} else if at := slices.IndexFunc(b.stepper.Accesses, func(a exact.Access) bool {
			return !a.CSR && !a.Store && !slices.Contains(pages, mem.PageDown(a.Address)) && !b.Mem.Far.IsNear(a.Address)
		}); at >= 0 {
			page = mem.PageDown(b.stepper.Accesses[at].Address)
		} else {
			misaligned := stop.Reason == hart.Trapped && stop.Cause == hart.StoreMisaligned
			return stop, stop.Reason != hart.Unsupported && stop.Reason != hart.FarLimit && !misaligned
		}
		data := make([]byte, 0, mem.PageSize)
		for range mem.PageSize / 8 {
			data = binary.LittleEndian.AppendUint64(data, b.Random.Uint64())
		}
		if pages = append(pages, page); b.Mem.Far.Write(page, data) != nil {
			return stop, false
		}
	}
	return stop, false
}
