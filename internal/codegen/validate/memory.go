package validate

import (
	"maps"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/codegen/regform"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// A call may change all memory that it can reach, so each one starts a new epoch there, with new contents. A load or
// a store that a pass moves across a call thus gets noticed.

// place is a byte of memory at the start of an epoch.
type place struct {
	address uint64
	epoch   int
}

// contents is what a run has done to one object, or to the heap.
type contents struct {
	written map[uint64]cell // since the epoch began
	epoch   int
	// lent says of a stack object that a callee has had it, so that it is no longer uninitialised.
	lent bool
}

type cell struct {
	value   byte
	unknown bool
}

// longestBlock bounds the bytes of a copy that is evaluated.
const longestBlock = 1 << 12

func (r *run) contentsOf(o *object) *contents {
	if r.memory[o] == nil {
		r.memory[o] = &contents{written: map[uint64]cell{}}
		if !o.isStack() && !o.isConstant() {
			r.memory[o].epoch = r.calls
		}
	}
	return r.memory[o]
}

func (o *object) isStack() bool    { return o != nil && o.global == nil }
func (o *object) isConstant() bool { return o != nil && o.global != nil && o.global.Constant }

// forget makes a stack object of the original uninitialised.
func (r *run) forget(pointer datum) {
	if o, _ := r.find(pointer.Uint64(), 0); r.exacting && o.isStack() {
		c := r.contentsOf(o)
		clear(c.written)
		c.lent = false
	}
}

// before returns a byte as it was when its epoch began. If the original looks first, it becomes the one wished for.
func (r *run) before(o *object, c *contents, address uint64, wished byte) cell {
	switch {
	case o.isConstant() && o.global.Defined:
		return cell{value: r.initialiser(o.global, int64(address-o.start))}
	case r.exacting && o.isStack() && !c.lent:
		return cell{unknown: true}
	}
	at := place{address, c.epoch}
	value, drawn := r.drawn[at]
	switch {
	case drawn:
	case r.exacting:
		value, r.drawn[at] = wished, wished
	default:
		value = byte(scramble(address) >> 56)
	}
	return cell{value: value}
}

func (r *run) initialiser(g *ir.Global, offset int64) byte {
	after, _ := slices.BinarySearchFunc(g.Relocs, offset+1, func(reloc ir.Reloc, offset int64) int { return int(reloc.Offset - offset) })
	if after > 0 {
		if reloc := g.Relocs[after-1]; offset < reloc.Offset+int64(reloc.Size) {
			value := uint64(reloc.Addend)
			if reloc.Sym != ir.NoSym {
				value += r.addressOf(reloc.Sym)
			}
			if reloc.Minus != ir.NoSym {
				value -= r.addressOf(reloc.Minus)
			}
			return byte(value >> (8 * (offset - reloc.Offset)))
		}
	}
	if offset < int64(len(g.Data)) {
		return g.Data[offset]
	}
	return 0
}

// read returns the bytes of a value of type t, which is no aggregate.
func (r *run) read(address uint64, t ir.Type) (datum, error) {
	size := uint64(ir.StoreSize(t))
	if address >= jumpTable && address < jumpTableEnd && r.form != Typed {
		return datum{Vec: bitvec.New(t.Bits(), (address-jumpTable)/jumpTableStep)}, nil
	}
	o, ok := r.find(address, size)
	if !ok && r.mayBeWidened(address, size) {
		return datum{}, errOpaque
	}
	if !ok {
		return datum{}, r.undefined("it reads %d bytes at %#x, where there is no object", size, address)
	}
	values, unknown := make([]byte, size), make([]byte, size)
	if r.exacting {
		values = r.draw(t).ZExt(8 * int(size)).AppendBytes(values[:0])
	}
	c := r.contentsOf(o)
	for i := range size {
		held, written := c.written[address+i]
		if !written {
			held = r.before(o, c, address+i, values[i])
		}
		values[i], unknown[i] = held.value, choose[byte](held.unknown, 0xff, 0)
	}
	return datum{bitvec.FromBytes(8*int(size), values), bitvec.FromBytes(8*int(size), unknown)}, nil
}

// mayBeWidened reports whether a read is of the word around a narrower value, as for an atomic or a far one.
func (r *run) mayBeWidened(address, size uint64) bool {
	_, startsWithin := r.find(address, 1)
	return !r.exacting && r.widens && startsWithin && size <= 8 && address%size == 0
}

// write stores d, whose width is a whole number of bytes.
func (r *run) write(address uint64, d datum) error {
	o, ok := r.find(address, uint64(d.Width()/8))
	if !ok || o.isConstant() {
		return r.undefined("it writes %d bytes at %#x, where there is no variable", d.Width()/8, address)
	}
	c, unknown := r.contentsOf(o), d.mask().AppendBytes(nil)
	for i, value := range d.AppendBytes(nil) {
		c.written[address+uint64(i)] = cell{value, unknown[i] != 0}
	}
	return nil
}

func (r *run) load(address uint64, t ir.Type) (whole datum, err error) {
	if t.IsAggregate() {
		for i, a := 0, t.Aggregate(); i < int(a.Len) && err == nil; i++ {
			var member datum
			member, err = r.load(address+uint64(a.Offset(i)), a.Field(i))
			whole = member.concat(whole)
		}
		return whole, err
	}
	if whole, err = r.read(address, t); err != nil {
		return whole, err
	}
	// A type that ends within a byte may only be loaded from where it was stored, which leaves zeros above it.
	if r.exacting && !whole.LShr(t.TotalBits()).IsZero() {
		whole = whole.allUnknown()
	}
	return whole.extract(0, t.TotalBits()).inLanes(t), nil
}

func (r *run) store(address uint64, t ir.Type, d datum) (err error) {
	if !t.IsAggregate() {
		size := 8 * int(ir.StoreSize(t))
		bits := fit(d.Vec, t.TotalBits()).ZExt(size)
		if r.exacting && t.IsVector() && size != t.TotalBits() {
			return r.write(address, datum{Vec: bits}.allUnknown()) // nothing is promised of the bits that are left over
		}
		return r.write(address, datum{bits, d.unknown.ZExt(size)})
	}
	a, start := t.Aggregate(), 0
	if r.exacting && a.Size > 0 {
		err = r.write(address, datum{Vec: bitvec.Zero(8 * int(a.Size))}.allUnknown()) // the padding
	}
	for i := 0; i < int(a.Len) && err == nil; i++ {
		width := eval.Width(a.Field(i))
		err = r.store(address+uint64(a.Offset(i)), a.Field(i), d.extract(start, width))
		start += width
	}
	return err
}

// access evaluates a load, a store or an atomic operation.
func (r *run) access(in *ir.Inst) (datum, error) {
	address, t := r.args[0].Uint64(), in.Type
	if len(r.args) > 1 {
		t = r.f.Type(r.f.Arg(r.at, 1))
	}
	if r.form != Typed && t.IsInt() {
		t = ir.Int(int(in.Aux))
	}
	switch {
	case r.args[0].isUnknown(), t.IsScalable():
		return datum{}, errOpaque
	case address%(1<<in.Align) != 0:
		return datum{}, r.undefined("it takes %#x for a multiple of %d", address, 1<<in.Align)
	case in.Op == ir.OpStore:
		return datum{}, r.store(address, t, r.args[1])
	case in.Op == ir.OpStoreCond:
		return datum{Vec: bitvec.Zero(in.Type.Bits())}, r.store(address, t, r.args[1])
	}
	old, err := r.load(address, t)
	switch {
	case err != nil:
		return old, err
	case in.Op == ir.OpAtomicRMW, in.Op == ir.OpCmpXchg:
		old, err = r.update(in, address, t, old)
	}
	if r.form != Typed && in.Type.IsInt() {
		zeros := in.Op == ir.OpLoad && regform.ZeroExtends(in)
		old.Vec = choose(zeros, old.ZExt(in.Type.Bits()), old.SExt(in.Type.Bits()))
	}
	return old, err
}

func (r *run) update(in *ir.Inst, address uint64, t ir.Type, old datum) (datum, error) {
	r.plain = r.plain && !r.exacting
	if old.isUnknown() || slices.ContainsFunc(r.args, datum.isUnknown) || !t.IsInt() && !t.IsPtr() || r.form != Typed && in.Op == ir.OpCmpXchg {
		return old, errOpaque
	}
	operand := r.args[1].Trunc(t.Bits())
	if in.Op == ir.OpAtomicRMW {
		return old, r.store(address, t, datum{Vec: eval.Update(in.Sub, t, old.Vec, operand)})
	}
	equal := old.Equal(operand)
	return datum{Vec: bitvec.FromBool(equal)}.concat(old), r.store(address, t, choose(equal, r.args[2], old))
}

// copyOrFill evaluates an operation on a block of memory, whose operands are those of memcpy or memset.
func (r *run) copyOrFill(op ir.Op, args []datum) error {
	to, from, size := args[0].Uint64(), args[1].Uint64(), uint64(args[2].Amount(longestBlock))
	if size == longestBlock || slices.ContainsFunc(args, datum.isUnknown) {
		return errOpaque
	}
	if r.exacting {
		r.steps += int(size / 2)
		misaligned := (to|choose(op == ir.OpMemSet, 0, from))%(1<<r.f.Inst(r.at).Align) != 0
		overlaps := op == ir.OpMemCopy && to != from && to < from+size && from < to+size
		if misaligned || overlaps {
			return errOpaque
		}
	}
	// All is read before anything is written, in pieces that bitvec is quick with.
	var pieces []datum
	for at := uint64(0); at < size; at += 8 {
		width := 8 * int(min(size-at, 8))
		piece, err := datum{Vec: bitvec.New(width, from&0xff*0x0101010101010101)}, error(nil)
		if op != ir.OpMemSet {
			if piece, err = r.read(from+at, ir.Int(width)); err != nil {
				return err
			}
		}
		pieces = append(pieces, piece)
	}
	for i, piece := range pieces {
		if err := r.write(to+8*uint64(i), piece); err != nil {
			return err
		}
	}
	return nil
}

// published is what the original had written to an object when others got to see it.
type published struct {
	object  *object
	written map[uint64]cell
}

// publish returns what the original has written to the heap, to variables and to some stack objects.
func (r *run) publish(lent []*object) (all []published) {
	for _, o := range append([]*object{nil}, r.all...) {
		if c := r.memory[o]; !o.isStack() && c != nil || slices.Contains(lent, o) {
			all = append(all, published{o, maps.Clone(r.contentsOf(o).written)})
		}
	}
	return all
}

// comparePublished checks that a later form has left memory as the original did.
func (r *run) comparePublished(all []published, when string) error {
	wanted := map[*object]map[uint64]cell{}
	for _, p := range all {
		wanted[p.object] = p.written
	}
	for _, o := range append([]*object{nil}, r.all...) {
		want, isPublished := wanted[o]
		if !isPublished && (o.isStack() || r.memory[o] == nil) {
			continue
		}
		c := r.contentsOf(o)
		addresses := slices.Collect(maps.Keys(want))
		if !o.isStack() { // whose other bytes may be left from an earlier lifetime
			addresses = slices.AppendSeq(addresses, maps.Keys(c.written))
		}
		slices.Sort(addresses)
		for _, address := range addresses {
			view := func(written map[uint64]cell) cell {
				if held, ok := written[address]; ok {
					return held
				}
				return r.before(o, c, address, 0)
			}
			if got, want := view(c.written), view(want); !want.unknown && got.value != want.value {
				return r.undefined("%s the byte at %#x is %#x, and it was %#x", when, address, got.value, want.value)
			}
		}
	}
	return nil
}

// newEpoch gives new contents to all that a callee could reach.
func (r *run) newEpoch(lent []*object) {
	for _, o := range lent {
		r.contentsOf(o).lent = true
	}
	for o, c := range r.memory {
		if !o.isConstant() && (!o.isStack() || slices.Contains(lent, o)) {
			clear(c.written)
			c.epoch = r.calls
		}
	}
}
