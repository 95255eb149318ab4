package interp

import (
	"math"

	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// translateBlock translates the instructions from pc up to a jump, and returns their header.
// A block whose longest is 1 leads back to the caller, never to another block.
func (e *Engine) translateBlock(pc uint64, longest int) (header int, trap hart.Stop, ok bool) {
	h, t := e.hart, &e.translator
	var in, next hart.Instruction
	if trap, ok = h.Decode(pc, &next); !ok {
		return 0, trap, false
	}
	header = len(e.code)
	e.append(microOp{op: opHeader}, int32(len(e.placed)))
	for rank := 0; ; rank++ {
		in = next
		owner := int32(len(e.placed))
		e.placed = append(e.placed, placed{pc: in.PC, word: in.Word, instr: in.Fetched, header: int32(header), rank: int32(rank)})
		e.code[header].a++
		h.Mem.NoteCode(in.PC, uint64(in.Length))

		after := h.Word(in.PC + uint64(in.Length))
		last := rank+1 == longest || e.breakpoints[after]
		if in.Base.IsVector() {
			e.append(microOp{op: opVector, imm: -1}, owner)
		} else if t.scalar(&in, owner, longest > 1) {
			return header, trap, true
		}
		if !last {
			_, decodes := h.Decode(after, &next)
			last = !decodes
		}
		if last {
			t.begin(&in, longest > 1)
			t.leave(nil, t.constant(after), hart.OutOfFuel)
			t.finish(owner)
			return header, trap, true
		}
	}
}

// addStubs gives the jumps and branches from ip on their stubs. Until now they index targets.
func (e *Engine) addStubs(ip int, targets []uint64, owner int32) {
	for end := len(e.code); ip < end; ip++ {
		u := e.code[ip]
		if u.op < opJump || u.op > opBranchLessSigned32 {
			continue
		}
		stub := func(pc uint64) int64 {
			at := len(e.code)
			e.append(microOp{op: opStub, d: hart.Slot(at - ip), imm: Never}, owner)
			e.append(microOp{imm: int64(pc)}, owner)
			return int64(at)
		}
		links := stub(targets[u.imm])
		if u.op != opJump {
			links |= stub(targets[u.imm+1]) << 32
		}
		e.code[ip].imm = links
	}
}

// leave makes the last writes of an instruction and ends the block with a jump to target.
func (t *translator) leave(writes []assignment, target ref, reason hart.Reason) {
	n := t.nodes[target]
	taken, takenKnown := t.constantOf(n.b)
	other, otherKnown := t.constantOf(n.c)
	// A stub finds its jump by a 16-bit distance.
	near := t.straight || len(t.nodes) < math.MaxInt16
	jump := node{op: opJumpTo, a: target, imm: -1}
	switch {
	case !t.chained || reason != hart.OutOfFuel:
		jump = node{op: opExit, w: uint8(reason), a: target}
	case n.op == opConst && near:
		jump = node{op: opJump, imm: int64(len(t.targets))}
		t.targets = append(t.targets, uint64(n.imm))
	case n.op == opSelect && takenKnown && otherKnown && near:
		jump = t.comparison(n.a)
		if jump.w != 0 {
			taken, other = other, taken
		}
		jump.op, jump.imm = opBranchEqual+jump.op-opEqual, int64(len(t.targets))
		t.targets = append(t.targets, taken, other)
	case n.op == opMask:
		jump.a, jump.imm = n.a, n.imm
	}
	t.assignAll(writes, &jump.a, &jump.b)
	t.add(jump)
}

// specialise points an opVector at code for the current vtype, translating that if need be.
func (e *Engine) specialise(ip int) {
	h := e.hart
	key := vectorKey{e.owners[ip], vtypeKey(h.Slots[hart.VType])}
	entry, ok := e.vectors[key]
	if !ok {
		p := e.placed[key.owner]
		values := p.instr.Extract(p.word)
		in := hart.Instruction{PC: p.pc, Word: p.word, Length: p.instr.Length, Fetched: p.instr}
		in.Base, in.Values = p.instr.Uncompress(&values)
		entry = len(e.code)
		e.vectors[key] = entry
		e.translator.vector(&in, key, ip+1)
	}
	e.code[ip].imm = int64(key.vtype)<<32 | int64(entry)
}

// vector translates a vector instruction for one vtype, to go on at the micro-op resume.
func (t *translator) vector(in *hart.Instruction, key vectorKey, resume int) {
	h := t.engine.hart
	t.begin(in, false)
	illegalType := key.vtype>>31 != 0
	t.vtype, t.resume = isa.VType(key.vtype), resume
	if illegalType {
		t.vtype = 0
	}
	t.vec = in.Base.Vector(t.vtype.SEW())
	if t.vec == nil || illegalType && !hart.IgnoresVType(t.vec) || !t.vec.Legal(&in.Values, t.vtype, h.VLEN) {
		t.add(node{op: opTrap, a: t.constant(uint64(hart.IllegalInstruction))})
	} else {
		if t.snapshot = t.vec.Snapshot(&in.Values, t.vtype, h.VLEN); t.snapshot {
			t.add(node{op: opSnapshot})
		}
		t.walk(t.vec.Full)
	}
	t.finish(key.owner)
}
