package suggest

import (
	"cmp"
	"encoding/binary"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// The leaves of a shape. Their index counts those of their kind.
const (
	register = ir.OpParam
	hole     = ir.OpConst // a constant, which may differ from one site to the next
)

const none = -1

// term is an operation of a shape.
type term struct {
	op    ir.Op
	pred  ir.Pred // of a comparison; a branch jumps if its condition stands in this relation to 0
	bits  int
	index int
	args  []int
}

// shape is what the sites of one instruction have in common.
type shape struct {
	terms     []term // operands first
	results   []int
	effect    int // a store, a branch, or none
	registers int
	holes     []int // the term of each
	lanes     lanes
	// trust is the share of the expected saving that runs have borne out for proposals of this shape.
	trust float64
}

// shaper numbers the nodes of a cone in an order that does not depend on how the program wrote it.
type shaper struct {
	shape
	cut     *cut
	site    *site
	search  *search
	numbers map[*node]int
}

// newShaper starts on the cone that was walked last. It notes the constants and the dying registers in the site.
func (s *search) newShaper(c *cut, at *site) *shaper {
	for _, leaf := range c.leaves[:c.count] {
		leaf.shape = uint64(leaf.bits)
	}
	for _, n := range s.scratch {
		n.shape = mix(uint64(n.op)<<16 | uint64(n.pred)<<8 | uint64(n.bits))
		for i, arg := range n.args {
			if n.op.IsCommutative() {
				i = 0
			}
			n.shape += mix(arg.shape + uint64(i))
		}
	}
	return &shaper{shape: shape{effect: none, trust: 1}, cut: c, site: at, search: s, numbers: map[*node]int{}}
}

// shapeOf returns the shape of the cone that was walked last.
func (s *search) shapeOf(c *cut, at *site, roots []*node) *shape {
	return &s.shaped(c, at, roots).shape
}

func (s *search) shaped(c *cut, at *site, roots []*node) *shaper {
	h := s.newShaper(c, at)
	// An access goes first, so that its address is in the first register.
	roots = slices.SortedStableFunc(slices.Values(roots), func(a, b *node) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a.shape, b.shape))
	})
	for _, root := range roots {
		if t := h.number(root); root.isEffect() {
			h.effect = t
		} else {
			h.results = append(h.results, t)
		}
		if root.steps && c.has(root.args[0]) {
			at.dying |= 1 << h.terms[h.numbers[root.args[0]]].index
		}
	}
	return h
}

func rank(n *node) int {
	for n.op.IsResize() {
		n = n.args[0]
	}
	if n.isAccess() {
		return 1
	}
	return 0
}

// mix spreads the bits of a number, as the last step of SplitMix64 does.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (h *shaper) add(t term) int {
	h.terms = append(h.terms, t)
	return len(h.terms) - 1
}

func (h *shaper) constant(bits int, value int64) int {
	h.holes, h.site.constants = append(h.holes, len(h.terms)), append(h.site.constants, value)
	return h.add(term{op: hole, bits: bits, index: len(h.holes) - 1})
}

func (h *shaper) number(n *node) (number int) {
	if number, seen := h.numbers[n]; seen {
		return number
	}
	defer func() { h.numbers[n] = number }()
	switch {
	case h.cut.has(n):
		if n.op != ir.OpConst && h.search.isPrivate(n) {
			h.site.dying |= 1 << h.registers
		}
		h.registers++
		return h.add(term{op: register, bits: n.bits, index: h.registers - 1})
	case n.op == ir.OpConst:
		return h.constant(n.bits, n.value)
	}
	t := term{op: n.op, pred: n.pred, bits: n.bits}
	args := n.args
	if n.op.IsCommutative() && h.after(args[0], args[1]) {
		args = []*node{args[1], args[0]}
	}
	for i, arg := range args {
		number := h.number(arg)
		if n.isAccess() && i == 0 {
			number = h.withOffset(number)
		}
		t.args = append(t.args, number)
	}
	return h.add(t)
}

// after orders the operands of a commutative operation: constants last, and registers just before them.
func (h *shaper) after(a, b *node) bool {
	lateness := func(n *node) int {
		switch {
		case h.cut.has(n):
			return 1
		case n.op == ir.OpConst:
			return 2
		}
		return 0
	}
	return cmp.Or(cmp.Compare(lateness(a), lateness(b)), cmp.Compare(a.shape, b.shape)) > 0
}

// withOffset gives every address an offset, so that accesses with and without one have the same shape.
func (h *shaper) withOffset(address int) int {
	if t := h.terms[address]; t.op == ir.OpAdd && h.terms[t.args[1]].op == hole {
		return address
	}
	if earlier := slices.IndexFunc(h.terms, func(t term) bool { return t.op == ir.OpLoad }); earlier >= 0 {
		return h.terms[earlier].args[0] // a store to the place that was loaded
	}
	bits := h.terms[address].bits
	return h.add(term{op: ir.OpAdd, bits: bits, args: []int{address, h.constant(bits, 0)}})
}

func (s *shape) key() string {
	key := []byte{byte(s.effect), byte(s.lanes.count), byte(s.lanes.packed), byte(s.lanes.sum)}
	for _, t := range s.terms {
		key = append(key, byte(t.op), byte(t.pred), byte(t.bits))
		for _, arg := range t.args {
			key = append(key, byte(arg))
		}
	}
	for _, result := range s.results {
		key = binary.AppendUvarint(key, uint64(result))
	}
	return string(key)
}

// find returns the first term with an operation, or none.
func (s *shape) find(op ir.Op) int {
	return slices.IndexFunc(s.terms, func(t term) bool { return t.op == op })
}

// operations counts the terms that do more than convert.
func (s *shape) operations() (count int) {
	for _, t := range s.terms {
		if len(t.args) > 0 && !t.op.IsResize() {
			count++
		}
	}
	return count
}

// user returns the first term that has another as an operand.
func (s *shape) user(number int) *term {
	return &s.terms[slices.IndexFunc(s.terms, func(t term) bool { return slices.Contains(t.args, number) })]
}

// address returns the term of the address of the shape's accesses, or none.
func (s *shape) address() int {
	if access := max(s.find(ir.OpLoad), s.find(ir.OpStore)); access != none {
		return s.terms[access].args[0]
	}
	return none
}

// samples are inputs that tell most functions apart.
var samples = [...]uint64{
	0x9e3779b97f4a7c15, 0x3c6ef372fe94f82b, 0, 1, ^uint64(0), 0x100, 0x7fffffff, 0x80000000, 0x12340, 5,
	0xffffffffffffff80, 0x00ff00000000ff00, 0x8000000000000000, 0x0123456701234567, 0x47, 0xfffffffffffe0001,
}

// outcome is what an instruction does on some input.
type outcome struct {
	results                 [2]uint64
	address, loaded, stored uint64
	loadBits, storeBits     int
	jumps                   bool
}

// memoryAt is the memory on which shapes are run.
func memoryAt(address uint64) uint64 { return mix(address + 1) }

// run evaluates a shape. Its results are zero-extended.
func (s *shape) run(registers []uint64, constants []int64) outcome {
	if s.lanes.count > 0 {
		return s.runLanes(registers, constants)
	}
	return s.runOnce(registers, constants)
}

func (s *shape) runOnce(registers []uint64, constants []int64) (o outcome) {
	values := make([]bitvec.Vec, len(s.terms))
	for i, t := range s.terms {
		var args [3]bitvec.Vec
		for n, arg := range t.args {
			args[n] = values[arg]
		}
		switch t.op {
		case register:
			values[i] = bitvec.New(t.bits, registers[t.index])
		case hole:
			values[i] = bitvec.New(t.bits, uint64(constants[t.index]))
		case ir.OpLoad:
			o.address, o.loadBits = args[0].Uint64(), t.bits
			values[i] = bitvec.New(t.bits, memoryAt(o.address))
			o.loaded = values[i].Uint64()
		case ir.OpStore:
			o.address, o.stored, o.storeBits = args[0].Uint64(), args[1].Uint64(), t.bits
		case ir.OpBr:
			o.jumps = args[0].IsZero() == (t.pred == ir.EQ)
		default:
			// A shift is undefined for large amounts. A proposal ignores their high bits, as RISC-V does, which takes the fewest gates.
			if t.op.IsShift() {
				args[1] = bitvec.New(t.bits, args[1].Uint64()%(1<<amountBits(t.bits)))
			}
			in := ir.Inst{Op: t.op, Type: ir.Int(t.bits), Sub: uint8(t.pred)}
			result, _ := eval.Scalar(&in, ir.Int(args[0].Width()), args[:len(t.args)]...) // words has only what eval knows
			values[i] = result.Value
		}
	}
	for i, result := range s.results {
		o.results[i] = values[result].Uint64()
	}
	return o
}
