package fuse

import (
	"slices"

	"rivet/internal/sim/specialise"
)

// value is the result of an operation, or its effect, or what a register held when the block began.
type value struct {
	op Op
	// entry is that register.
	entry Var
	// base is the register by which an access named its address.
	base Var
	// uses counts operands, visible writes and the block's end, and one more for an effect.
	uses int32
	// epoch counts the changes to memory before it.
	epoch int32
	// readsBack is the value that a load finds, if the block has stored that.
	readsBack Var
	// segment counts the places before it that may leave.
	segment int32
	// depth estimates the cycles from the start of the block until it is ready.
	depth int32
	// read is the most bytes of it that the block reads, and wide says that more than four are needed, there or later.
	read  uint8
	wide  bool
	bytes loaded

	// dest is the register to compute it into, if any.
	dest Var
	// at is where it is, once emitted is set.
	at                Var
	emitted, deferred bool
	// firstUser is one more than an index of users, and untried the same for what followChains has left of that list.
	firstUser, untried int32
}

// step is the computing of a value, or its write to a register.
type step struct {
	value, register Var
	visible         bool
}

type graph struct {
	values []value
	// rewritten is where rewrite puts the steps, with those of new values.
	steps, rewritten []step
	// current holds the value of each integer register and of each temporary.
	current []Var
	// mentioned and written have a bit for each integer register, and overwritten counts the writes after the first to each.
	mentioned, written uint32
	overwritten        int
}

func isValue(v Var) bool    { return v >= specialise.FirstLocal }
func isRegister(v Var) bool { return v > specialise.None && v < specialise.FirstFloat }

// value returns what v names, until the next is added.
func (g *graph) value(v Var) *value { return &g.values[v-specialise.FirstLocal] }

func (g *graph) add(x value) Var {
	g.values = append(g.values, x)
	return specialise.FirstLocal + Var(len(g.values)-1)
}

// isPure reports whether an operation is on integers alone, so that it may be moved or dropped.
func isPure(op *Op) bool { return op.Code <= specialise.Select && !op.Float }

// isFreeLoad reports whether an operation is a load that may be dropped, or moved within its epoch.
func isFreeLoad(op *Op) bool { return op.Code == specialise.Load && op.Safe && !op.Float }

func (f *Fuser) build(ops []Op, end *specialise.Block) {
	last := specialise.FirstLocal
	for n := range ops {
		last = max(last, ops[n].Dst)
	}
	f.graph = graph{values: f.values[:0], steps: f.steps[:0], rewritten: f.rewritten, current: slices.Grow(f.current[:0], int(last)+1)[:last+1]}
	clear(f.current[:specialise.FirstFloat])
	epoch := int32(0)
	for _, op := range ops {
		base := op.Args[0]
		for k, v := range op.Args {
			op.Args[k] = f.read(v)
		}
		v := op.Args[0]
		if !op.IsCopy() || !isValue(v) {
			v = f.add(value{op: op, base: base, epoch: epoch})
			f.steps = append(f.steps, step{value: v})
		}
		if op.Code.ChangesGuest() {
			epoch++
		}
		if f.current[op.Dst] = v; isRegister(op.Dst) {
			f.overwritten += int(f.written >> op.Dst & 1)
			f.mentioned, f.written = f.mentioned|1<<op.Dst, f.written|1<<op.Dst
			f.steps = append(f.steps, step{value: v, register: op.Dst})
		}
	}
	end.A, end.B = f.read(end.A), f.read(end.B)
}

func (f *Fuser) read(v Var) Var {
	if !isRegister(v) && v < specialise.FirstLocal {
		return v
	}
	if f.current[v] == specialise.None {
		f.mentioned |= 1 << v
		f.current[v] = f.add(value{entry: v})
	}
	return f.current[v]
}

// rewrite visits the pure values in order, before their uses are counted. The visitor may call insert and become.
func (f *Fuser) rewrite(visit func(v Var, op Op)) {
	f.rewritten = f.rewritten[:0]
	for _, s := range f.steps {
		if op := f.value(s.value).op; s.register == specialise.None && isPure(&op) && len(f.values) < mostOps {
			visit(s.value, op)
		}
		f.rewritten = append(f.rewritten, s)
	}
	f.steps, f.rewritten = f.rewritten, f.steps
}

// insert adds a value that is computed before another.
func (f *Fuser) insert(before Var, op Op) Var {
	op.Dst, op.Rank = specialise.FirstLocal, f.value(before).op.Rank
	v := f.add(value{op: op, epoch: f.value(before).epoch})
	f.rewritten = append(f.rewritten, step{value: v})
	return v
}

// become gives a value another operation.
func (f *Fuser) become(v Var, op Op) {
	old := &f.value(v).op
	op.Dst, op.Rank = old.Dst, old.Rank
	*old = op
}

// findVisibleWrites marks the last write to each register before each place that may leave, and before the end,
// unless the register is dead there.
func (f *Fuser) findVisibleWrites(deadAtEnd uint32) {
	overwritten := deadAtEnd
	// A value may be computed into its register if nothing can leave between the two steps.
	var wanted [specialise.FirstFloat]Var
	for n := len(f.steps) - 1; n >= 0; n-- {
		s := &f.steps[n]
		if s.register != specialise.None {
			if s.visible = overwritten>>s.register&1 == 0; s.visible {
				overwritten |= 1 << s.register
				wanted[s.register] = s.value
			}
			continue
		}
		x := f.value(s.value)
		if isRegister(x.op.Dst) && wanted[x.op.Dst] == s.value {
			x.dest = x.op.Dst
		} else if r := slices.Index(wanted[:], s.value); r >= 0 && !isRegister(x.op.Dst) {
			x.dest = Var(r)
		}
		if x.op.MayLeave() {
			overwritten &= x.op.Dead
			clear(wanted[:])
		}
	}
}

func (f *Fuser) countUses(end *specialise.Block) {
	f.use(end.A)
	f.use(end.B)
	segment := int32(0)
	for _, s := range f.steps {
		x := f.value(s.value)
		if s.visible || s.register == specialise.None && !isPure(&x.op) && !isFreeLoad(&x.op) {
			f.use(s.value)
		}
		if s.register == specialise.None {
			if x.op.MayLeave() {
				segment++
			}
			x.segment = segment
		}
	}
}

// use counts a use of v. A value's operands are in use for as long as it is.
func (g *graph) use(v Var) {
	if !isValue(v) {
		return
	}
	if x := g.value(v); x.uses == 0 {
		for _, arg := range x.op.Args {
			g.use(arg)
		}
	}
	g.value(v).uses++
}

func (g *graph) drop(v Var) {
	if !isValue(v) {
		return
	}
	if x := g.value(v); x.uses == 1 {
		for _, arg := range x.op.Args {
			g.drop(arg)
		}
	}
	g.value(v).uses--
}

// narrow shrinks the operations of which only 32 bits are needed. RV64 code often has the wide forms, which
// compress better, and they would hide patterns and have their operands extended.
func (f *Fuser) narrow(end *specialise.Block) {
	read := func(v Var, bytes uint8) {
		if isValue(v) {
			f.value(v).read = max(f.value(v).read, bytes)
		}
	}
	size := uint8(8)
	if end.End == specialise.Branch {
		size = end.Size
	}
	read(end.A, size)
	read(end.B, size)
	for _, s := range slices.Backward(f.steps) {
		x := f.value(s.value)
		if x.wide = x.wide || s.visible || x.read > 4; s.register != specialise.None || x.uses == 0 {
			continue
		}
		op := &x.op
		// A load takes a cycle longer if it extends the sign, which can wait.
		if op.Code == specialise.Load && op.From == 4 && op.Signed && op.Size == 8 && x.read > 0 && x.read <= 4 {
			op.Size, op.Signed, op.Narrow = 4, false, true
		}
		if !x.wide && isPure(op) && f.keepsLowBits(op) {
			op.Size, op.Narrow = 4, false
			for k, v := range op.Args[:2] {
				if c, ok := f.unit.Constant(v); ok && c != int64(int32(c)) {
					op.Args[k] = f.constant(c, 4)
				}
			}
		}
		for k, v := range op.Args {
			read(v, f.bytesRead(op, k))
		}
	}
}

// keepsLowBits reports whether the low half of op's result follows from the low halves of its operands.
func (f *Fuser) keepsLowBits(op *Op) bool {
	if op.Code == specialise.Shl {
		count, ok := f.unit.Constant(op.Args[1])
		return ok && count < 32
	}
	return op.Code > specialise.Move && op.Code < specialise.Shl || op.Code == specialise.AddScaled
}

// bytesRead bounds how much of its operand k an operation looks at.
func (f *Fuser) bytesRead(op *Op, k int) uint8 {
	switch {
	case op.Code == specialise.Extend, op.Code == specialise.Store && k == 2, testsFlags(op) && op.Code != specialise.Compare && k < 2:
		return op.From
	case op.Code == specialise.Shl && k == 0:
		if count, ok := f.unit.Constant(op.Args[1]); ok && count >= 32 {
			return 4
		}
	case !isPure(op):
		return 8
	}
	return op.Size
}

// constant returns an operand for an operation of size bytes.
func (f *Fuser) constant(k int64, size uint8) Var {
	if size == 4 {
		k = int64(int32(k))
	}
	return f.unit.NewConstant(k)
}
