package shader

import (
	"math"
	"math/bits"
	"slices"

	"rivet/internal/front/spirv"
	"rivet/internal/ir"
)

// Invocations meet at barriers, and to take derivatives. To let one hart run them all, the function of an
// invocation is cut at each meeting: it returns the number of the point that it has reached, and starts with a
// switch on the point to go on from. What it needs across a cut lives in a frame of its own. All of this is plain
// IR, so the back end needs to know nothing of it.
//
// Before a derivative, each fragment leaves its value in its frame; when resumed, it reads its neighbours'.
// Points are numbered in the order of the program, with each loop before what follows it, and the scheduler always
// takes the lowest. A loop with a derivative in it also has a point at its head, numbered after all others in the
// loop, which keeps the fragments in the same iteration and keeps one from overwriting a value not yet read.

// frameAlign is the log2 of the alignment of frames.
const frameAlign = 4

// A coroutine is an invocation's function after the cuts. It has four more parameters: the array of frames, the
// size of one, the point to go on from (0 to start), and a bit for each lane of the quad that is at that point.
type coroutine struct {
	f         *ir.Func
	cfg       ir.CFG
	frameSize int64
	end       int // the point that is returned when the invocation is over

	lane, frames, stride, present, frame ir.Value
}

// A meeting is a place to cut.
type meeting struct {
	before      ir.Value   // the instruction that it stands before
	derivatives []ir.Value // the calls that it serves
	rank        []int
	point       int
}

func isMeeting(name string) bool {
	return name == spirv.BarrierFunc || name == spirv.DerivativeXFunc || name == spirv.DerivativeYFunc
}

func usesMeetings(m *ir.Module) bool {
	for g := range m.Globals() {
		if isMeeting(g.Name) {
			return true
		}
	}
	return false
}

func calleeName(f *ir.Func, v ir.Value) string {
	if f.Op(v) != ir.OpCall || f.Callee(v) == nil {
		return ""
	}
	return f.Callee(v).Name
}

// makeResumable cuts g at its meetings, or returns nil if it has none.
func makeResumable(g *ir.Global, quads bool) *coroutine {
	f := g.Body
	c := &coroutine{f: f, lane: f.Params[2]}
	meetings := c.findMeetings(quads)
	if len(meetings) == 0 {
		return nil
	}
	byRank := slices.Clone(meetings)
	slices.SortStableFunc(byRank, func(a, b *meeting) int { return slices.Compare(a.rank, b.rank) })
	for i, m := range byRank {
		m.point = i + 1
	}
	c.end = len(meetings) + 1

	word := ir.Param{Type: ir.I32}
	c.frames, c.stride = f.AddParam(f.Sig.Params[0]), f.AddParam(word)
	point := f.AddParam(word)
	c.present, f.Sig.Result = f.AddParam(word), word
	for _, b := range c.cfg.Order {
		if last := f.Terminator(b); f.Op(last) == ir.OpRet {
			f.SetArgs(last, f.Const(ir.I32, int64(c.end)))
		}
	}

	start := f.SplitBefore(f.Blocks[ir.Entry].First)
	entry := f.AtEnd(ir.Entry)
	c.frame = element(&entry, c.frames, c.lane, c.stride)
	for v := range f.Values(start) {
		if in := *f.Inst(v); in.Op == ir.OpAlloca {
			f.Replace(v, entry.Offset(c.frame, c.reserve(in.Aux, in.Align)))
		}
	}
	cases, targets := []ir.Value{point}, []ir.Block{start}
	for _, m := range slices.Backward(meetings) {
		cases, targets = append(cases, f.Const(ir.I32, int64(m.point))), append(targets, c.cut(m))
	}
	entry.Terminate(ir.OpSwitch, cases, targets...)
	c.keepAcrossCuts()
	c.frameSize = ir.AlignUp(max(c.frameSize, 1), 1<<frameAlign)
	g.Sig = f.Sig
	return c
}

// reserve returns the offset of a new part of the frame.
func (c *coroutine) reserve(size int64, align uint8) int64 {
	offset := ir.AlignUp(c.frameSize, 1<<align)
	c.frameSize = offset + size
	return offset
}

// findMeetings lists the meetings, those of one block in order.
func (c *coroutine) findMeetings(quads bool) []*meeting {
	f := c.f
	var loops ir.Loops
	c.cfg.Compute(f)
	loops.Compute(f, &c.cfg)
	rank := func(b ir.Block, last int) []int {
		rank := []int{last}
		for loop := loops.Of(b); loop != ir.NoLoop; loop = loops.All[loop].Parent {
			rank = append(rank, c.cfg.Index(loops.All[loop].Header))
		}
		slices.Reverse(rank)
		return rank
	}
	var meetings, heads []*meeting
	uses, held := f.CountUses(nil), make([]bool, len(loops.All))
	later := make([]*meeting, len(f.Insts)) // the meeting that an instruction follows in its block
	for _, b := range c.cfg.Order {
		var open *meeting
		for v := range f.Values(b) {
			switch name := calleeName(f, v); {
			case !isMeeting(name):
			case name != spirv.BarrierFunc && uses[v] == 0:
				f.Remove(v)
			case name != spirv.BarrierFunc && open != nil && later[f.Arg(v, 1)] != open:
				open.derivatives = append(open.derivatives, v)
			default:
				open = &meeting{before: v, rank: rank(b, c.cfg.Index(b))}
				if meetings = append(meetings, open); name != spirv.BarrierFunc {
					open.derivatives = []ir.Value{v}
				}
			}
			later[v] = open
		}
		for loop := loops.Of(b); quads && open != nil && loop != ir.NoLoop && !held[loop]; loop = loops.All[loop].Parent {
			header := loops.All[loop].Header
			held[loop], heads = true, append(heads, &meeting{before: ir.None, rank: rank(header, math.MaxInt)})
			// A call of its own stands for the meeting, since the first instruction may be another's.
			b := f.Before(f.AfterPhis(header))
			spirv.Call(&b, spirv.BarrierFunc, nil)
			heads[len(heads)-1].before = f.Inst(b.Before).Prev
		}
	}
	return append(heads, meetings...)
}

// cut makes the function return at a meeting, and returns the block that goes on from there.
func (c *coroutine) cut(m *meeting) ir.Block {
	f := c.f
	leave := f.AtEnd(f.Inst(m.before).Block)
	resumed := f.SplitBefore(m.before)
	resume := f.Before(m.before)
	slots, results := map[ir.Value]int64{}, make([]ir.Value, len(m.derivatives))
	for i, call := range m.derivatives {
		x := f.Arg(call, 1)
		if _, stored := slots[x]; !stored {
			slots[x] = c.reserve(4, 2)
			leave.Store(leave.Offset(c.frame, slots[x]), x, 2)
		}
		axis := int64(acrossQuad)
		if calleeName(f, call) == spirv.DerivativeYFunc {
			axis = downQuad
		}
		first, second := c.neighbours(&resume, axis)
		results[i] = resume.Binary(ir.OpFSub,
			resume.Load(ir.F32, resume.Offset(second, slots[x]), 2), resume.Load(ir.F32, resume.Offset(first, slots[x]), 2))
	}
	leave.Ret(f.Const(ir.I32, int64(m.point)))
	f.Remove(m.before)
	for i, call := range m.derivatives {
		f.Replace(call, results[i])
	}
	return resumed
}

// neighbours returns the frames of the pair of lanes whose numbers differ by axis, one of which is this lane.
// If the other is not here, because it was discarded or went another way, the derivative is undefined; the other
// pair then stands in, or else this lane twice, so that the result never depends on stale memory.
func (c *coroutine) neighbours(b *ir.Builder, axis int64) (first, second ir.Value) {
	complete := func(lane ir.Value) ir.Value {
		pair := 1 | int64(1)<<axis
		return b.CmpImm(ir.EQ, b.BinaryImm(ir.OpAnd, b.Binary(ir.OpLShr, c.present, lane), pair), pair)
	}
	own := b.BinaryImm(ir.OpAnd, c.lane, ^axis)
	low := b.Select(complete(own), own, b.BinaryImm(ir.OpXor, own, acrossQuad+downQuad-axis))
	found := complete(low)
	first = element(b, c.frames, b.Select(found, low, c.lane), c.stride)
	return first, element(b, first, b.Op(ir.OpZExt, ir.I32, found), b.BinaryImm(ir.OpMul, c.stride, axis))
}

// keepAcrossCuts sends a value through the frame wherever its definition no longer dominates its use.
// Where it still does, the definition has run since the function was last entered, so it is the latest.
func (c *coroutine) keepAcrossCuts() {
	f := c.f
	c.cfg.Compute(f)
	slots, original := map[ir.Value]int64{}, ir.Value(len(f.Insts))
	reload := func(v, before ir.Value) ir.Value {
		typ := f.Type(v)
		align := min(uint8(bits.TrailingZeros64(uint64(f.Module.Layout.Align(typ)))), frameAlign)
		if _, stored := slots[v]; !stored {
			slots[v] = c.reserve(ir.StoreSize(typ), align)
			b := f.After(v)
			b.Store(b.Offset(c.frame, slots[v]), v, align)
		}
		b := f.Before(before)
		return b.Load(typ, b.Offset(c.frame, slots[v]), align)
	}
	for _, block := range c.cfg.Order {
		reloaded := map[ir.Value]ir.Value{}
		for user := range f.Values(block) {
			for i := 0; user < original && i < f.Inst(user).NumArgs(); i++ {
				v, at := f.Arg(user, i), block
				if f.Op(user) == ir.OpPhi {
					at = f.Incoming(user)[i]
				}
				switch home := f.Inst(v).Block; {
				case home == ir.NoBlock || c.cfg.Dominates(home, at):
				case f.Op(user) == ir.OpPhi:
					f.SetArg(user, i, reload(v, f.Terminator(at)))
				default:
					if reloaded[v] == ir.None {
						reloaded[v] = reload(v, user)
					}
					f.SetArg(user, i, reloaded[v])
				}
			}
		}
	}
}
