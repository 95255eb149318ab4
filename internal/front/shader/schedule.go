package shader

import (
	"rivet/internal/base/diag"
	"rivet/internal/front/spirv"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// QuadLanes is how many fragments a fragment shader is called with: two rows of two.
const QuadLanes = 4

// The bit in which the lanes of two neighbours in a quad differ.
const (
	acrossQuad = 1
	downQuad   = 2
)

// maxFrames is the most bytes that the invocations of a workgroup may keep across barriers.
const maxFrames = 1 << 26

// A scheduler builds the function that C calls, which runs every invocation of a quad or workgroup on one hart.
type scheduler struct {
	ir.Builder
	global     *ir.Global
	ptr        ir.Type
	lanes      int // invocations, or waves
	invocation *ir.Global

	resources, launch, shared ir.Value
}

// invocationsPerCall returns the size of a quad or workgroup, and 1 for a vertex.
func invocationsPerCall(e *spirv.EntryPoint) int {
	switch e.Stage {
	case spirv.Fragment:
		return QuadLanes
	case spirv.Compute:
		return e.LocalSize[0] * e.LocalSize[1] * e.LocalSize[2]
	}
	return 1
}

// newScheduler starts a function, whose first parameters are resources and a launch.
func newScheduler(m *ir.Module, symbol string) *scheduler {
	g := m.Add(&ir.Global{Name: symbol, Defined: true, DSOLocal: true, Attrs: ir.FuncNoUnwind})
	f := ir.NewFunc(m, g.Sym)
	s := &scheduler{Builder: f.AtEnd(ir.Entry), global: g, ptr: m.Layout.Ptr(0)}
	s.resources, s.launch = f.AddParam(ir.Param{Type: s.ptr}), f.AddParam(ir.Param{Type: s.ptr})
	return s
}

func (s *scheduler) define() *ir.Global {
	s.global.Body, s.global.Sig, s.global.BodySize = s.F, s.F.Sig, len(s.F.Insts)
	return s.global
}

func (s *scheduler) finish() *ir.Global {
	s.Ret()
	return s.define()
}

// schedule defines a function that runs so many invocations, or waves.
func schedule(m *ir.Module, symbol string, stage spirv.Stage, invocation spirv.Invocation, lanes int) error {
	s := newScheduler(m, symbol)
	s.invocation, s.lanes = invocation.Func, lanes
	s.shared = s.Alloca(s.ptr, int64(max(invocation.SharedSize, 1)), frameAlign)
	if lanes == 1 {
		removeBarriers(invocation.Func.Body)
	}
	if c := makeResumable(invocation.Func, stage == spirv.Fragment); c == nil {
		s.eachLane(func(lane ir.Value) { s.runAlone(lane, stage) })
	} else if c.frameSize*int64(s.lanes) <= maxFrames {
		s.interleave(c, stage)
	} else {
		return diag.Errorf(diag.Pos{File: m.Source.Name},
			"the invocations of a workgroup keep more than the limit of %d MiB across barriers", maxFrames>>20)
	}
	s.finish()
	return nil
}

func removeBarriers(f *ir.Func) {
	for call := range opt.Calls(f) {
		if calleeName(f, call) == spirv.BarrierFunc {
			f.Remove(call)
		}
	}
}

// scheduleQuad defines a function that runs one quad as a wave.
func scheduleQuad(m *ir.Module, symbol string, wave *ir.Global) {
	s := newScheduler(m, symbol)
	spirv.Call(&s.Builder, wave.Name, nil, s.resources, s.launch, s.word(QuadLanes))
	s.finish()
}

// scheduleMany defines a function that runs any number of vertices or fragments, by calling one that takes a batch.
func scheduleMany(m *ir.Module, symbol string, callee *ir.Global, batch int) {
	s := newScheduler(m, symbol)
	size := s.ptr.AsInt()
	count, loop, done := s.F.AddParam(ir.Param{Type: size}), s.F.NewBlock(), s.F.NewBlock()
	s.Br(s.CmpImm(ir.NE, count, 0), loop, done)
	s.MoveTo(loop)
	left := s.Phi(loop, size, []ir.Value{count}, []ir.Block{ir.Entry})
	first := s.Phi(loop, s.ptr, []ir.Value{s.launch}, []ir.Block{ir.Entry})
	args := []ir.Value{s.resources, first, s.Resize(ir.I32, s.BinaryImm(ir.OpUMin, left, int64(batch)), false)}
	spirv.Call(&s.Builder, callee.Name, nil, args[:len(callee.Sig.Params)]...)
	s.F.AddIncoming(left, s.BinaryImm(ir.OpSub, left, int64(batch)), loop)
	s.F.AddIncoming(first, s.Offset(first, int64(batch*spirv.InvocationSize)), loop)
	s.Br(s.CmpImm(ir.UGT, left, int64(batch)), loop, done)
	s.MoveTo(done)
	callee.Attrs |= ir.FuncNoInline
	s.finish()
}

func (s *scheduler) word(n int) ir.Value { return s.F.Const(ir.I32, int64(n)) }

// element returns the address of element i of an array.
func element(b *ir.Builder, array, i, size ir.Value) ir.Value {
	return b.Binary(ir.OpPtrAdd, array, b.Resize(b.F.Type(array).AsInt(), b.Binary(ir.OpMul, i, size), true))
}

func (s *scheduler) eachLane(body func(lane ir.Value)) {
	if s.lanes == 1 {
		body(s.word(0))
		return
	}
	before, loop, after := s.Block, s.F.NewBlock(), s.F.NewBlock()
	s.Jump(loop)
	s.MoveTo(loop)
	lane := s.Phi(loop, ir.I32, []ir.Value{s.word(0)}, []ir.Block{before})
	body(lane)
	next := s.Emit(ir.Inst{Op: ir.OpAdd, Type: ir.I32, Flags: ir.NoSignedWrap | ir.NoUnsignedWrap}, lane, s.word(1))
	s.F.AddIncoming(lane, next, s.Block)
	s.Br(s.CmpImm(ir.NE, next, int64(s.lanes)), loop, after)
	s.MoveTo(after)
}

func (s *scheduler) when(condition ir.Value, body func()) {
	then, after := s.F.NewBlock(), s.F.NewBlock()
	s.Br(condition, then, after)
	s.MoveTo(then)
	body()
	s.Jump(after)
	s.MoveTo(after)
}

// runAlone runs an invocation that meets no other, so one that is only a helper need not run at all.
func (s *scheduler) runAlone(lane ir.Value, stage spirv.Stage) {
	run := func() { spirv.Call(&s.Builder, s.invocation.Name, nil, s.resources, s.launch, lane, s.shared) }
	if stage != spirv.Fragment {
		run()
		return
	}
	helper := s.Offset(element(&s.Builder, s.launch, lane, s.word(spirv.InvocationSize)), spirv.InvocationHelper)
	s.when(s.CmpImm(ir.EQ, s.Load(ir.I32, helper, 2), 0), run)
}

// interleave runs rounds. Each resumes the invocations that wait at the earliest point, so those that went
// separate ways wait for each other where the ways join.
func (s *scheduler) interleave(c *coroutine, stage spirv.Stage) {
	frames := s.Alloca(s.ptr, c.frameSize*int64(s.lanes), frameAlign)
	waiting, current, earliest := s.Alloca(s.ptr, 4*int64(s.lanes), 2), s.Alloca(s.ptr, 4, 2), s.Alloca(s.ptr, 4, 2)
	waitingAt := func(lane ir.Value) ir.Value { return element(&s.Builder, waiting, lane, s.word(4)) }
	s.eachLane(func(lane ir.Value) { s.Store(waitingAt(lane), s.word(0), 2) })
	s.Store(current, s.word(0), 2)

	round, done := s.F.NewBlock(), s.F.NewBlock()
	s.Jump(round)
	s.MoveTo(round)
	point, present := s.Load(ir.I32, current, 2), s.word(0)
	if stage == spirv.Fragment {
		for lane := range QuadLanes {
			here := s.Op(ir.OpZExt, ir.I32, s.Cmp(ir.EQ, s.Load(ir.I32, waitingAt(s.word(lane)), 2), point))
			present = s.Binary(ir.OpOr, present, s.BinaryImm(ir.OpShl, here, int64(lane)))
		}
	}
	s.Store(earliest, s.word(c.end), 2)
	s.eachLane(func(lane ir.Value) {
		state := waitingAt(lane)
		s.when(s.Cmp(ir.EQ, s.Load(ir.I32, state, 2), point), func() {
			next := spirv.Call(&s.Builder, s.invocation.Name, []ir.Type{ir.I32},
				s.resources, s.launch, lane, s.shared, frames, s.word(int(c.frameSize)), point, present)
			s.Store(state, next[0], 2)
		})
		s.Store(earliest, s.Binary(ir.OpSMin, s.Load(ir.I32, earliest, 2), s.Load(ir.I32, state, 2)), 2)
	})
	point = s.Load(ir.I32, earliest, 2)
	s.Store(current, point, 2)
	s.Br(s.CmpImm(ir.NE, point, int64(c.end)), round, done)
	s.MoveTo(done)
}
