package regalloc

import (
	"math/bits"
	"slices"

	"rivet/internal/base/reuse"
	"rivet/internal/codegen/mir"
)

// Allocation cares which values get a register, and hardly which one. For short code that matters too:
// a compressed instruction may need a few favoured registers, or its result where an operand was. So
// recolouring takes finished code apart into webs again, and exchanges two registers throughout a
// connected set of webs (a Kempe chain) wherever that makes the code shorter. Such an exchange is
// always valid, since no web outside the set is live with one inside it in either register.

// Encoding is what recolouring knows of a target. It changes only the first 32 registers.
type Encoding struct {
	// Allocated holds the registers that values may have, and Favoured those that short forms can name.
	Allocated, Favoured uint32
	// Bytes returns the size of an instruction with its present operands.
	Bytes func(mir.Inst) int
	// Free reports whether an instruction takes any registers for operands that are not fixed.
	Free func(mir.Inst) bool
}

const (
	colours = 32
	// These bound the search. They were tuned on the workloads at -Os for rv32imac.
	longestChain   = 128
	recolourRounds = 3
	effortPerSlot  = 1500
)

// Recolourer holds the memory that recolouring needs, for reuse. The zero value is ready.
type Recolourer struct {
	f        *mir.Func
	encoding Encoding
	graph    mir.Graph
	liveIn   []uint32 // by block
	entries  []int32  // by block: the piece of its first live register; the others follow

	pieces []piece
	sets   unionFind
	// holders has a row for the start of each block and for the moment after each instruction. It gives the
	// piece in each register, plus one, or clobbered.
	holders [][colours]int32
	mention []mention
	bytes   []uint8 // by instruction

	chain   []int32
	changed []mir.Inst
	seen    []int32 // by instruction
	stamp   int32
	effort  int
}

const clobbered = -1

// piece is a value within one block. The root of its set stands for its web.
type piece struct {
	rows     span
	mentions int32 // the head of a list, plus one
	next     int32 // in a ring of the web's pieces
	reg      mir.Reg
	pinned   bool
	seen     int32
}

type mention struct {
	inst          mir.Inst
	operand, next int32
}

// Run shortens allocated code, drops the copies that become needless, and renews f.Written.
func (c *Recolourer) Run(f *mir.Func, e Encoding) {
	c.f, c.encoding = f, e
	if c.hasGroups() {
		return
	}
	c.findLiveness()
	c.findPieces()
	c.joinPieces()
	c.effort, c.stamp, c.seen = effortPerSlot*len(c.holders), 0, reuse.Zeroed(c.seen, len(f.Insts))
	// A register that must be saved is worth nothing unless it is already.
	usable := e.Allocated &^ uint32(f.Reserved[0]) &^ uint32(f.Machine.CalleeSaved[0]&^f.Written[0])
	for range recolourRounds {
		improved := false
		for web := range int32(len(c.pieces)) {
			if p := &c.pieces[web]; c.sets[web] == web && !p.pinned && c.effort > 0 {
				improved = c.improve(web, usable) || improved
			}
		}
		if !improved {
			break
		}
	}
	c.finish()
}

func isColoured(o *mir.Operand) bool { return o.Kind == mir.KindReg && uint32(o.Ref) < colours }

// hasGroups reports whether some operand covers more registers than it names.
func (c *Recolourer) hasGroups() bool {
	for _, b := range c.f.Layout {
		for i := range c.f.In(b) {
			for _, o := range c.f.Operands(i) {
				if isColoured(&o) && c.f.Machine.Classes[o.Class].Width > 1 {
					return true
				}
			}
		}
	}
	return false
}

func (c *Recolourer) findLiveness() {
	f := c.f
	c.graph.Build(f)
	c.liveIn = reuse.Zeroed(c.liveIn, len(f.Blocks))
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Backward(f.Layout) {
			live := c.liveOut(b)
			for i := range f.Backward(b) {
				var read uint32
				for _, o := range f.Operands(i) {
					if isColoured(&o) && o.IsDef() {
						live &^= 1 << o.Ref
					} else if isColoured(&o) {
						read |= 1 << o.Ref
					}
				}
				live |= read
			}
			changed, c.liveIn[b] = changed || live != c.liveIn[b], live
		}
	}
}

func (c *Recolourer) liveOut(b mir.Block) (live uint32) {
	for _, succ := range c.graph.Succs(b) {
		live |= c.liveIn[succ]
	}
	return live
}

func (c *Recolourer) newPiece(r mir.Reg, pinned bool) int32 {
	n, row := int32(len(c.pieces)), int32(len(c.holders)-1)
	c.pieces = append(c.pieces, piece{rows: span{row, row + 1}, next: n, reg: r, pinned: pinned || c.f.Reserved.Has(r)})
	c.sets = append(c.sets, n)
	return n
}

// findPieces starts a piece for each definition, and for each register that is live into a block.
func (c *Recolourer) findPieces() {
	f := c.f
	c.pieces, c.sets, c.holders, c.mention = c.pieces[:0], c.sets[:0], c.holders[:0], c.mention[:0]
	c.entries, c.bytes = reuse.Resized(c.entries, len(f.Blocks)), reuse.Resized(c.bytes, len(f.Insts))
	for _, b := range f.Layout {
		c.entries[b] = int32(len(c.pieces))
		c.holders = append(c.holders, [colours]int32{})
		var current [colours]int32
		for live := c.liveIn[b]; live != 0; live &= live - 1 {
			// What the caller or the unwinder hands over stays where it is.
			r := mir.Reg(bits.TrailingZeros32(live))
			current[r] = c.newPiece(r, b == f.Layout[0] || f.Blocks[b].Flags&mir.LandingPad != 0)
		}
		for i := range f.In(b) {
			c.readInst(i, &current)
		}
		for live := c.liveOut(b); live != 0; live &= live - 1 {
			c.pieces[current[bits.TrailingZeros32(live)]].rows.end = int32(len(c.holders))
		}
	}
	for n, p := range c.pieces {
		for row := p.rows.first; row < p.rows.end; row++ {
			// A value that is undefined on some path may seem to live through a call. It stays where it is.
			holder := &c.holders[row][p.reg]
			c.pieces[n].pinned = c.pieces[n].pinned || *holder == clobbered
			*holder = int32(n) + 1
		}
	}
}

func (c *Recolourer) readInst(i mir.Inst, current *[colours]int32) {
	operands, free := c.f.Operands(i), c.encoding.Free(i)
	c.bytes[i] = uint8(c.encoding.Bytes(i))
	c.holders = append(c.holders, [colours]int32{})
	row := int32(len(c.holders) - 1)
	for left := uint32(c.f.Clobbers(i)[0]); left != 0; left &= left - 1 {
		c.holders[row][bits.TrailingZeros32(left)] = clobbered
	}
	for _, defining := range [...]bool{false, true} {
		for n := range operands {
			o := &operands[n]
			if !isColoured(o) || o.IsDef() != defining {
				continue
			}
			if defining {
				current[o.Ref] = c.newPiece(o.Reg(), false)
			}
			p := &c.pieces[current[o.Ref]]
			_, fixed := o.FixedReg()
			_, tied := o.TiedTo()
			// Only the allocator's own operands have a class.
			p.pinned = p.pinned || fixed || tied || !free || o.Class == 0
			p.rows.end = max(p.rows.end, row)
			c.mention = append(c.mention, mention{i, int32(n), p.mentions})
			p.mentions = int32(len(c.mention))
		}
	}
}

// joinPieces makes one web of the pieces at the two ends of each edge.
func (c *Recolourer) joinPieces() {
	row := -1
	for _, b := range c.f.Layout {
		row++
		for range c.f.In(b) {
			row++
		}
		for _, succ := range c.graph.Succs(b) {
			entry := c.entries[succ]
			for live := c.liveIn[succ]; live != 0; live, entry = live&(live-1), entry+1 {
				x, y := c.sets.find(c.holders[row][bits.TrailingZeros32(live)]-1), c.sets.find(entry)
				if p, q := &c.pieces[x], &c.pieces[y]; x != y {
					c.sets[y], p.pinned, p.next, q.next = x, p.pinned || q.pinned, q.next, p.next
				}
			}
		}
	}
}

// piecesOf yields the pieces of a web.
func (c *Recolourer) piecesOf(web int32) func(func(*piece) bool) {
	return func(yield func(*piece) bool) {
		for n := web; yield(&c.pieces[n]); {
			if n = c.pieces[n].next; n == web {
				return
			}
		}
	}
}

// improve tries for a web the favoured registers and those of its neighbours in long instructions and copies.
func (c *Recolourer) improve(web int32, usable uint32) bool {
	const shortest = 2
	var wanted uint32
	for p := range c.piecesOf(web) {
		for m := p.mentions; m != 0; m = c.mention[m-1].next {
			i := c.mention[m-1].inst
			isLong := c.bytes[i] > shortest
			if isLong && c.encoding.Favoured>>p.reg&1 == 0 {
				wanted |= c.encoding.Favoured
			}
			for _, o := range c.f.Operands(i) {
				if isColoured(&o) && (isLong || c.f.Insts[i].Op == mir.Copy) {
					wanted |= 1 << o.Ref
				}
			}
		}
	}
	from := c.pieces[web].reg
	best, most := from, 0
	for wanted &= usable &^ (1 << from); wanted != 0; wanted &= wanted - 1 {
		if to := mir.Reg(bits.TrailingZeros32(wanted)); c.findChain(web, to) {
			if saved := c.exchange(from, to); saved > most {
				best, most = to, saved
			}
			c.exchange(from, to)
		}
	}
	if most == 0 {
		return false
	}
	c.findChain(web, best)
	c.exchange(from, best)
	c.moveChain(from, best)
	return true
}

// findChain lists the webs that must change places if one goes to another register. It fails if one of them cannot.
func (c *Recolourer) findChain(web int32, to mir.Reg) bool {
	c.stamp++
	either := c.pieces[web].reg ^ to
	c.chain, c.pieces[web].seen = append(c.chain[:0], web), c.stamp
	for n := 0; n < len(c.chain); n++ {
		for p := range c.piecesOf(c.chain[n]) {
			c.effort -= p.rows.len() + 1
			for row, last := p.rows.first, int32(0); row < p.rows.end; row++ {
				holder := c.holders[row][p.reg^either]
				if holder == 0 || holder == last {
					continue
				}
				if last = holder; holder == clobbered {
					return false
				}
				if other := c.sets.find(holder - 1); c.pieces[other].seen != c.stamp {
					if c.pieces[other].pinned || len(c.chain) == longestChain {
						return false
					}
					c.pieces[other].seen, c.chain = c.stamp, append(c.chain, other)
				}
			}
		}
	}
	return true
}

// exchange swaps two registers in the operands of the chain, and returns the bytes that this saves.
func (c *Recolourer) exchange(x, y mir.Reg) (saved int) {
	c.stamp++
	c.changed = c.changed[:0]
	for _, web := range c.chain {
		for p := range c.piecesOf(web) {
			for m := p.mentions; m != 0; m = c.mention[m-1].next {
				at := &c.mention[m-1]
				if c.f.Operands(at.inst)[at.operand].Ref ^= int32(x ^ y); c.seen[at.inst] != c.stamp {
					c.seen[at.inst], c.changed = c.stamp, append(c.changed, at.inst)
				}
			}
		}
	}
	const effortPerInst = 8
	for _, i := range c.changed {
		bytes := c.encoding.Bytes(i)
		saved, c.bytes[i], c.effort = saved+int(c.bytes[i])-bytes, uint8(bytes), c.effort-effortPerInst
	}
	return saved
}

// moveChain records an exchange that is to stay.
func (c *Recolourer) moveChain(x, y mir.Reg) {
	for _, leaving := range [...]bool{true, false} {
		for _, web := range c.chain {
			for p := range c.piecesOf(web) {
				holder := int32(0)
				if !leaving {
					p.reg, holder = p.reg^x^y, web+1
				}
				for row := p.rows.first; row < p.rows.end; row++ {
					c.holders[row][p.reg] = holder
				}
			}
		}
	}
}

func (c *Recolourer) finish() {
	f := c.f
	f.Written[0] &^= 1<<colours - 1
	for _, b := range f.Layout {
		for i := range f.In(b) {
			operands := f.Operands(i)
			if f.Insts[i].Op == mir.Copy && operands[0].Ref == operands[1].Ref {
				f.Remove(i)
				continue
			}
			f.Written = f.Written.Union(f.Clobbers(i))
			for _, o := range operands {
				if isColoured(&o) && o.IsDef() {
					f.Written.Add(o.Reg())
				}
			}
		}
	}
}
