package mc

import (
	"debug/elf"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
)

// reach is the form that an instruction with a pc-relative operand takes. It only ever grows.
type reach uint8

const (
	shortReach  reach = iota // compressed
	normalReach              // as written
	invertedFar              // the opposite branch round a jal
	chainedFar               // the same branch to a jal, which a second jump skips: any condition can do this
)

const jalSize = 4

// branch appends an instruction whose pc-relative operand is target.
func (s *Stream) branch(e *Encoder, in *isa.Instr, values *isa.Values, target Value) {
	f := fragment{kind: branchFragment, encoder: e, value: target, reach: normalReach}
	if in.Expands != nil && !e.Exact && pcrelIndex(in.Expands.Instr) >= 0 {
		long, longValues := in.Uncompress(values)
		f.short, f.shortWord = in, uint16(in.Encode(values))
		f.instr, f.word = long, long.Encode(&longValues)
	} else {
		f.instr, f.word = in, in.Encode(values)
		if e.Compress && in.Compressible() {
			if short, shortValues := in.Compress(values); short != nil {
				f.short, f.shortWord = short, uint16(short.Encode(&shortValues))
			}
		}
	}
	if f.short != nil {
		f.reach = shortReach
	}
	f.size = f.branchSize()
	s.addFragment(f)
}

// pcrelIndex returns the index of the instruction's pc-relative operand, or -1.
func pcrelIndex(in *isa.Instr) int {
	for i, o := range in.Operands {
		if o.Kind == isa.PCRel {
			return i
		}
	}
	return -1
}

func reaches(in *isa.Instr, distance int64) bool {
	o := in.Operands[pcrelIndex(in)]
	return distance >= o.Min && distance <= o.Max
}

// maxShrinkingDistance bounds the distances at which brokenAt tries a rule. It is the reach of a standard branch.
const maxShrinkingDistance = 1 << 12

// brokenAt returns a rule that a branch would break at a distance, or nil. Unless the distance is fixed, that goes for
// each shorter one too, which the linker may leave.
func brokenAt(in *isa.Instr, word uint64, distance int64, fixed bool) *isa.Rule {
	operand := pcrelIndex(in)
	rule := in.RuleOn(operand)
	if rule == nil || !fixed && max(distance, -distance) > maxShrinkingDistance {
		return rule
	}
	from, to := distance, distance
	if !fixed {
		from, to = min(distance, int64(in.Length)), max(distance, -2)
	}
	values := in.Extract(word)
	for values[operand] = from; values[operand] <= to; values[operand] += 2 {
		if broken := in.Broken(&values); broken != nil {
			return broken
		}
	}
	return nil
}

// isFixed reports whether the linker leaves alone the distance from a branch to a label of its own stream.
func (s *Stream) isFixed(f *fragment, target *symbol) bool {
	return target.Bind == elf.STB_LOCAL && s.rigid(f.at, target.at)
}

// farReach returns the longest form that the branch has.
func (u *Unit) farReach(f *fragment) reach {
	e := f.encoder
	if e.Exact || reaches(f.instr, e.Jal.Operands[pcrelIndex(e.Jal)].Max) {
		return normalReach // a jal would get no further
	}
	if opposite := u.opposite(f.instr); opposite != nil && e.mayBringIn(opposite, f) {
		f.opposite = opposite
		return invertedFar
	}
	if jumps(f.instr) {
		return chainedFar
	}
	return normalReach
}

// mayBringIn reports whether in may be written with the operands of f, though the source did not ask for it.
func (e *Encoder) mayBringIn(in *isa.Instr, f *fragment) bool {
	values := f.instr.Extract(f.word)
	avoided := in.Avoided && e.Compiled
	return !avoided && in.Broken(&values) == nil && in.RuleOn(pcrelIndex(in)) == nil
}

// jumps reports whether the instruction's behaviour writes pc.
func jumps(in *isa.Instr) bool {
	b := in.Behaviour()
	return b != nil && b.Jumps
}

// appendFarPrefix appends what comes before the jal of a far branch.
func (f *fragment) appendFarPrefix(data []byte) []byte {
	e, values := f.encoder, f.instr.Extract(f.word)
	out := Stream{data: data}
	if f.reach == invertedFar {
		out.skip(e, f.opposite, values, jalSize)
		return out.data
	}
	var over Stream
	over.skip(e, e.Jal, isa.Values{}, jalSize)
	out.skip(e, f.instr, values, int64(len(over.data)))
	return append(out.data, over.data...)
}

// skip appends a branch to the place so many bytes after its own end.
func (s *Stream) skip(e *Encoder, in *isa.Instr, values isa.Values, bytes int64) {
	operand := pcrelIndex(in)
	values[operand] = 2 + bytes
	if short, _ := in.Compress(&values); !e.Compress || short == nil {
		values[operand] = int64(in.Length) + bytes
		s.Int(in.Length, in.Encode(&values))
		return
	}
	s.Instr(e, in, &values)
}

func (f *fragment) branchSize() int64 {
	switch f.reach {
	case shortReach:
		return int64(f.short.Length)
	case normalReach:
		return int64(f.instr.Length)
	}
	return int64(len(f.appendFarPrefix(nil))) + jalSize
}

// localTarget returns the label in s that a value is relative to, or nil if only the linker knows where it is.
func (s *Stream) localTarget(v Value) *symbol {
	if target := &s.unit.symbols[v.Add]; target.stream == s && v.Sub == 0 && target.Bind != elf.STB_WEAK {
		return target
	}
	return nil
}

// growBranch gives the branch a form that reaches its target in the present layout, and reports
// whether that is a new one.
func (s *Stream) growBranch(f *fragment) bool {
	if f.reach > normalReach {
		return false
	}
	before := f.reach
	v, _ := s.unit.evaluate(f.value, inObject, 0) // an error shows when the branch is written
	distance, known := v.Const, v.IsConst()
	target := s.localTarget(v)
	if target != nil {
		distance, known = distance+s.address(target.at)-s.address(f.at), true
	}
	obeys := func(in *isa.Instr, word uint64) bool {
		return len(in.Rules()) == 0 || brokenAt(in, word, distance, target == nil || s.isFixed(f, target)) == nil
	}
	switch {
	case known && f.reach == shortReach && reaches(f.short, distance) && obeys(f.short, uint64(f.shortWord)):
	case known && reaches(f.instr, distance) && obeys(f.instr, f.word):
		f.reach = normalReach
	default:
		f.reach = s.unit.farReach(f)
	}
	if f.reach == before {
		return false
	}
	f.size = f.branchSize()
	return true
}

func (w *sectionWriter) writeBranch(f *fragment) {
	in, word := f.instr, f.word
	switch f.reach {
	case shortReach:
		in, word = f.short, uint64(f.shortWord)
	case invertedFar, chainedFar:
		w.data = f.appendFarPrefix(w.data)
		in, word = f.encoder.Jal, f.encoder.Jal.Encode(&isa.Values{})
	}
	s, operand, at := w.stream, pcrelIndex(in), int64(len(w.data))
	v, ok := w.evaluate(f.value, f.origin)
	distance, fixed := v.Const, v.IsConst()
	broken := in.RuleOn(operand) // unless the distance is known here
	if target := s.localTarget(v); target != nil {
		distance, fixed = distance+s.address(target.at)-at, s.isFixed(f, target)
		broken = brokenAt(in, word, distance, fixed)
	} else if fixed {
		broken = brokenAt(in, word, distance, fixed)
	} else {
		distance = 0
	}
	if f.reach == chainedFar {
		broken = brokenAt(f.instr, f.word, f.size-jalSize, true)
	}
	switch o := in.Operands[operand]; {
	case !ok:
	case v.Sub != 0:
		w.unit.problem(f.origin, "the target of %s must be a symbol plus a constant", f.instr.Mnemonic)
	case !reaches(in, distance) && in == f.encoder.Jal:
		w.unit.problem(f.origin, "the target is %d bytes away, beyond the 1 MiB that jal reaches; use call, tail or jump", distance)
	case !o.Fits(distance):
		w.unit.problem(f.origin, "the target is %d bytes away, but the distance must be %s", distance, o.Range())
	case broken != nil:
		w.unit.problem(f.origin, "%s requires %s, which this target breaks or the linker may break", f.instr.Mnemonic, broken.Text)
	case !fixed:
		w.relocs = w.appendPCRel(w.reloc(at, obj.RelocNone, v, f.origin), in, operand)
	}
	out := Stream{data: w.data}
	out.Int(in.Length, withOperand(in, word, operand, distance))
	w.data = out.data
}

// appendPCRel appends the relocations for a pc-relative operand.
func (w *sectionWriter) appendPCRel(r obj.Reloc, in *isa.Instr, operand int) []obj.Reloc {
	shape, ok := w.pcrelShapes[in]
	if !ok {
		var runs []obj.BitRun
		for _, f := range in.Fields {
			if int(f.Operand) == operand {
				runs = append(runs, obj.BitRun{From: f.From, To: f.At, Width: f.Len})
			}
		}
		shape = obj.AppendPCRel(nil, obj.Reloc{}, runs)
		w.pcrelShapes[in] = shape
	}
	relocs := w.relocs
	for _, part := range shape[:len(shape)-1] {
		part.Offset = r.Offset
		relocs = append(relocs, part)
	}
	r.Type = shape[len(shape)-1].Type
	return append(relocs, r)
}
