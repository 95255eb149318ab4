package validate

import (
	"cmp"
	"slices"

	"rivet/internal/ir"
)

// The address space of a trial. It fits in 31 bits, so no address has a sign. Pointers from outside lead to the heap,
// all of which may be used. Variables and stack objects lie apart, so that an access beside one is seen to be undefined.
const (
	nullPage     = 1 << 12
	heapStart    = 0x0800_0000
	heapEnd      = 0x2000_0000
	objectsStart = 0x4000_0000
	objectsEnd   = 0x7e00_0000

	objectAlign = 64
	objectGap   = 0x1_0140 // no power of two, so that a stray index is unlikely to hit another object
	// unsized is the size of a variable that is declared without one.
	unsized = 1 << 12
)

// object is a variable, a function or a stack object. The heap is a nil one.
type object struct {
	start, size uint64
	global      *ir.Global // nil on the stack
}

// objects gives out addresses. The two runs of a trial share them, so pointers compare like other values.
type objects struct {
	later   *ir.Func
	all     []*object // by rising address
	globals map[ir.Sym]*object
	stack   map[ir.Value]*object
	next    uint64
}

func (o *objects) reset(later *ir.Func) {
	*o = objects{later: later, globals: map[ir.Sym]*object{}, stack: map[ir.Value]*object{}, next: objectsStart}
}

// add places an object. Once the room is used up, objects have no size, and using one ends the trial.
func (o *objects) add(size int64, align uint8, global *ir.Global) *object {
	added := &object{start: uint64(ir.AlignUp(int64(o.next), max(int64(1)<<align, objectAlign))), size: uint64(size), global: global}
	if added.start >= objectsEnd || added.size+objectGap > objectsEnd-added.start {
		return &object{start: objectsEnd - 1, global: global}
	}
	o.all, o.next = append(o.all, added), added.start+added.size+objectGap
	return added
}

func (o *objects) addressOf(sym ir.Sym) uint64 {
	g := o.later.Module.Global(sym)
	if g.Target != ir.NoSym && g.Kind != ir.GlobalLabel {
		return o.addressOf(g.Target) + uint64(g.Offset)
	}
	if o.globals[sym] == nil {
		o.globals[sym] = o.add(cmp.Or(g.Size, unsized), g.Align, g)
	}
	return o.globals[sym].start
}

// stackObject returns the object of an alloca. One of the original gets the slot that the later form has put it in.
func (o *objects) stackObject(f *ir.Func, alloca ir.Value) *object {
	in := f.Inst(alloca)
	if slot := o.later.Resolve(alloca); o.later.Op(slot) == ir.OpAlloca {
		alloca, in = slot, o.later.Inst(slot)
	}
	if o.stack[alloca] == nil {
		o.stack[alloca] = o.add(in.Aux, in.Align, nil)
	}
	return o.stack[alloca]
}

// find returns the object that holds some bytes, and whether they may be used at all.
func (o *objects) find(address, size uint64) (*object, bool) {
	end := address + size
	if address < objectsStart && end <= objectsStart || address >= jumpTableEnd {
		return nil, address >= nullPage && end >= address
	}
	after, _ := slices.BinarySearchFunc(o.all, address+1, func(x *object, address uint64) int { return cmp.Compare(x.start, address) })
	if after == 0 {
		return nil, false
	}
	found := o.all[after-1]
	return found, end <= found.start+found.size
}

// leavesObject reports whether a pointer has moved out of its object, or into one from the heap.
func (o *objects) leavesObject(from, to uint64) bool {
	if from == to {
		return false
	}
	first, valid := o.find(from, 0)
	second, stillValid := o.find(to, 0)
	return !valid || !stillValid || first != second
}
