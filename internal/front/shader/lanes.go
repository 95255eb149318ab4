package shader

import (
	"math/bits"
	"strings"

	"rivet/internal/front/spirv"
	"rivet/internal/front/spmd"
	"rivet/internal/ir"
	"rivet/internal/ir/opt"
)

// With a vector unit, invocations run side by side, each in a lane. Those that run together are a wave.

const (
	// waveRegisters is how many vector registers hold one float for each lane. With two, the scalar work round the
	// vectors is shared by twice as many lanes as with one, and 15 values still fit in registers.
	waveRegisters = 2
	maxWave       = 64
	// maxWidened is the most instructions that a shader may have, with all its calls inlined, to be run in lanes.
	maxWidened = 1 << 17
)

// waveSize returns how many invocations of an entry point are to run at once, or 0 for one after another.
func (c *compiler) waveSize(e *spirv.EntryPoint) int {
	lanes := min(waveRegisters*c.Set.MinVLEN()/32, maxWave)
	if e.Stage == spirv.Compute {
		lanes = min(lanes, 1<<bits.Len(uint(invocationsPerCall(e)-1)))
	}
	// No vector instruction follows a 64-bit pointer on RV32.
	far := c.Set.XLEN < 64 && c.source.HasBufferReferences()
	if c.Scalar || c.Unoptimised || c.CheckBounds || far || !c.Set.Has("zve32f") || lanes < QuadLanes {
		return 0
	}
	return lanes
}

// inlineAll returns one function with all that an invocation does, or nil if that would be too large. It has the
// parameters of spirv.Invocation.Func, and must be removed from the module after use.
func (c *compiler) inlineAll(e *spirv.EntryPoint, invocation *ir.Global) (*ir.Global, error) {
	s := newScheduler(c.m, "shader.lane")
	s.invocation = invocation
	lane := s.F.AddParam(ir.Param{Type: ir.I32})
	s.shared = s.F.AddParam(ir.Param{Type: s.ptr})
	if usesMeetings(c.m) {
		spirv.Call(&s.Builder, invocation.Name, nil, s.resources, s.launch, lane, s.shared)
	} else {
		s.runAlone(lane, e.Stage)
	}
	whole := s.finish()
	if err := LowerSampling(c.m, c.Set); err != nil {
		return nil, err
	}
	if err := spirv.LinkLibrary(c.m, targetOf(c.Set)); err != nil {
		return nil, err
	}
	for g := range c.m.Globals() {
		if g.Body != nil && strings.HasPrefix(g.Name, spirv.LibraryPrefix) {
			g.Attrs |= ir.FuncAlwaysInline
		}
	}
	opt.Inline(c.m, opt.Everything, c.tidier.Run)
	// Calls have left their results in structures, and samples their coordinates and colours in vectors.
	opt.SplitAggregates(whole.Body, func(ir.Type) bool { return true })
	opt.FoldShuffles(whole.Body)
	c.tidier.Run(whole.Body)
	if len(whole.Body.Insts) > maxWidened {
		c.m.Remove(whole)
		return nil, nil
	}
	return whole, nil
}

// compileWave returns a function that runs a wave, or nil if the shader must stay scalar. For a compute shader, it has
// the parameters of spirv.Invocation.Func, with the number of the wave for the lane. For the others, it takes
// resources, invocations and their count.
func (c *compiler) compileWave(e *spirv.EntryPoint, lanes int) (wave spirv.Invocation, err error) {
	wave, err = c.translate(e, true)
	if err != nil {
		return wave, err
	}
	whole, err := c.inlineAll(e, wave.Func)
	if wave.Func = nil; whole == nil {
		return wave, err
	}
	defer c.m.Remove(whole)

	s := newScheduler(c.m, Symbol(c.source, e)+".wave")
	number := s.F.AddParam(ir.Param{Type: ir.I32})
	first, count, shared := s.word(0), number, s.F.Undef(s.ptr)
	if e.Stage == spirv.Compute {
		first, count, shared = s.BinaryImm(ir.OpMul, number, int64(lanes)), ir.None, s.F.AddParam(ir.Param{Type: s.ptr})
		if size := invocationsPerCall(e); size%lanes != 0 {
			count = s.Binary(ir.OpSub, s.word(size), first)
		}
	}
	options := spmd.Options{
		Lanes: lanes, Number: 2, Barrier: spirv.BarrierFunc, NarrowOffsets: !c.source.HasPointerArithmetic(),
		Across: map[string]func(*ir.Builder, ir.Value, ir.Value) ir.Value{
			spirv.DerivativeXFunc: derivative(acrossQuad), spirv.DerivativeYFunc: derivative(downQuad),
		},
	}
	if !spmd.Widen(s.F, whole.Body, []ir.Value{s.resources, s.launch, first, shared}, count, options) {
		c.m.Remove(s.global)
		return wave, nil
	}
	wave.Func = s.define()
	wave.Func.Linkage, wave.Func.Attrs = ir.Internal, wave.Func.Attrs|ir.FuncNoInline
	return wave, nil
}

// derivative returns the difference between the two lanes of a quad whose numbers differ by axis. Where one of them
// is absent it does as coroutine.neighbours does: the other pair stands in, or else the result is zero.
func derivative(axis int32) func(b *ir.Builder, x, mask ir.Value) ir.Value {
	return func(b *ir.Builder, x, mask ir.Value) ir.Value {
		t := b.F.Type(x)
		permute := func(v ir.Value, source func(lane int32) int32) ir.Value {
			list := make([]int32, t.Lanes())
			for lane := range list {
				list[lane] = source(int32(lane))
			}
			return b.Shuffle(v, b.F.Undef(b.F.Type(v)), ir.Mask{List: list})
		}
		second, first := permute(x, func(lane int32) int32 { return lane | axis }), permute(x, func(lane int32) int32 { return lane &^ axis })
		difference := b.Binary(ir.OpFSub, second, first)
		if mask == ir.None {
			return difference
		}
		present := b.Op(ir.OpSExt, t.AsInt(), mask)
		complete := b.Binary(ir.OpAnd, mask, b.CmpImm(ir.NE, permute(present, func(lane int32) int32 { return lane ^ axis }), 0))
		own := b.Select(complete, difference, b.F.Const(t, 0))
		return b.Select(complete, own, permute(own, func(lane int32) int32 { return lane ^ (acrossQuad + downQuad - axis) }))
	}
}
