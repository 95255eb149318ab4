package spike

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/tool/export"
	"rivet/internal/tool/export/cgen"
)

// instruction writes the function that runs one instruction. It is the cgen.Machine of its behaviour.
type instruction struct {
	d       *export.Description
	unit    *cgen.Unit
	set     *isa.Set
	fetched *isa.Instr

	behaviour *isa.Behaviour
	vector    *isa.Vector
	undoes    bool // a failure may have to take back its stores
	out       strings.Builder
}

func (s *instruction) line(format string, args ...any) {
	fmt.Fprintf(&s.out, "    "+format+"\n", args...)
}

// function returns the body. In it op0, op1 and so on are the operands of the uncompressed instruction.
func (s *instruction) function() (string, error) {
	in := s.fetched
	for _, rule := range in.Rules() {
		s.line("$require(%s, insn);", rule.Expression(func(i int) string { return operandValue(in, i) }, "LL"))
	}
	for i, o := range in.Operands {
		for n := o.Bias; (o.Kind == isa.Enum || o.Kind.IsRegister()) && n < o.Bias+1<<o.Bits; n += o.Align {
			if !o.Fits(n) {
				s.line("$require(%s != %d, insn);", operandValue(in, i), n)
			}
		}
	}
	base, _ := in.Uncompress(new(isa.Values))
	for i, o := range base.Operands {
		var value string
		if in.Expands == nil {
			value = operandValue(in, i)
		} else if arg := in.Expands.Args[i]; arg.Operand < 0 {
			value = fmt.Sprint(arg.Const)
		} else {
			value = fmt.Sprintf("%s + %d", operandValue(in, arg.Operand), arg.Const)
		}
		s.line("[[maybe_unused]] const int64_t op%d = %s; // %s", i, value, o.Name)
	}
	s.line("reg_t next = $cut(pc + %d, p->get_xlen());", in.Length)
	if slices.ContainsFunc(in.Behaviours(), func(b *isa.Behaviour) bool {
		return b.FloatEnv || slices.ContainsFunc(b.Ports, func(p isa.Port) bool { return p.Kind == isa.FPort })
	}) {
		s.line("p->get_state()->fflags->verify_permissions(insn, false);")
	}
	s.line("[[maybe_unused]] $attempt attempt{p, {}};")
	if base.IsVector() {
		return s.vectorFunction(base)
	}
	s.behaviour = base.Behaviour()
	// A target, a rounding mode or the number of a CSR can be wrong too.
	s.undoes = s.behaviour.MayFailAfterStore() || s.behaviour.Jumps || s.behaviour.FloatEnv || base.Summary().AnyCSR
	body, err := s.unit.Body(s.behaviour, s)
	return s.out.String() + body, err
}

func (s *instruction) vectorFunction(in *isa.Instr) (string, error) {
	s.line("$require(p->any_vector_extensions() && p->get_state()->sstatus->enabled(SSTATUS_VS) && !p->VU.vill, insn);")
	s.line("p->get_state()->sstatus->dirty(SSTATUS_VS);")
	s.line("const uint8_t *file = (const uint8_t *)p->VU.reg_file;")
	s.line("const std::vector<uint8_t> entry(file, file + 32 * p->VU.vlenb);")
	s.line("attempt.keep_vectors(entry);")
	s.undoes = true
	s.line("[[maybe_unused]] const int log_lmul = (int)$sext(p->VU.vtype->read() & 7, 3);")
	for sew := 8; sew <= 64; sew *= 2 {
		if s.vector = in.Vector(sew); s.vector == nil {
			continue
		}
		s.behaviour = s.vector.Full
		// A lambda gives each width its own labels.
		s.line("if (p->VU.vsew == %d) return [&]() -> reg_t {", sew)
		s.declareGroups()
		s.refuseOverlaps()
		body, err := s.unit.Body(s.behaviour, s)
		if err != nil {
			return "", err
		}
		s.out.WriteString(body)
		s.line("}();")
	}
	s.line("throw trap_illegal_instruction(insn.bits());")
	return s.out.String(), nil
}

func (s *instruction) declareGroups() {
	if size := s.vector.GroupSize; size > 1 {
		s.line("$require(p->VU.vl->read() %% %d == 0 && p->VU.vstart->read() %% %[1]d == 0, insn);", size)
	}
	for i := range s.behaviour.Ports {
		port := &s.behaviour.Ports[i]
		if port.Kind != isa.VPort {
			continue
		}
		width, size := port.Type.Bits(), fmt.Sprint(s.vector.LogEMUL(port, isa.MakeVType(s.vector.SEW, 0)))
		switch port.Layout {
		case isa.Group:
			size = "log_lmul + " + size
			if s.vector.GroupSize > 1 {
				s.line("$require(p->VU.VLEN << (%s + 3) >= %d, insn);", size, 8*width)
			}
			if port.Written && s.vector.Mask >= 0 && port.Field == 0 {
				s.line("$require(op%d || %s, insn);", s.vector.Mask, register(port))
			}
		case isa.First:
			size = fmt.Sprintf("std::max(%d - std::countr_zero(p->VU.VLEN), 0)", bits.TrailingZeros(uint(width)))
		}
		s.line("const $group group%d = $group_at(p, insn, entry, %s, %s, %d);", i, register(port), size, port.Field)
	}
}

// refuseOverlaps keeps the rules of isa.Vector.Legal on a destination and a source.
func (s *instruction) refuseOverlaps() {
	ports := s.behaviour.Ports
	for i := range ports {
		for j := range ports {
			dest, source := &ports[i], &ports[j]
			if dest.Kind != isa.VPort || source.Kind != isa.VPort || !dest.Written || !source.Read || dest.Operand == source.Operand || s.vector.IsMaskPort(source) {
				continue
			}
			switch s.vector.Overlap(dest, source) {
			case isa.NoOverlap:
				s.line("$require(group%d.is_apart(group%d), insn);", i, j)
			case isa.OverlapAtStart:
				s.line("$require(group%d.is_apart(group%d) || group%[1]d.first == group%[2]d.first, insn);", i, j)
			case isa.OverlapAtEnd:
				s.line("$require(group%d.is_apart(group%d) || group%[1]d.ends_with(group%[2]d), insn);", i, j)
			case isa.AnyOverlap:
			}
		}
	}
}

func register(port *isa.Port) string {
	switch {
	case port.Operand < 0:
		return fmt.Sprint(port.Number)
	case port.Number == 0:
		return fmt.Sprint("op", port.Operand)
	}
	return fmt.Sprintf("(op%d ? op%[1]d + %d : 0)", port.Operand, port.Number)
}

func (s *instruction) group(port *isa.Port, index string) (name, element string) {
	if index == "" {
		index = "0"
	}
	for i := range s.behaviour.Ports {
		if port == &s.behaviour.Ports[i] {
			name = fmt.Sprint("group", i)
		}
	}
	return name, fmt.Sprintf("%s, %d", index, port.Type.Bits())
}

var canonicalNaNs = map[ir.Type]uint64{ir.F16: 0x7e00, ir.BF16: 0x7fc0, ir.F32: 0x7fc00000}

// Get implements cgen.Machine.
func (s *instruction) Get(port *isa.Port, index string) string {
	width := port.Type.Bits()
	cut := func(text string) string { return fmt.Sprintf("$cut(%s, %d)", text, width) }
	switch port.Kind {
	case isa.XPort:
		return cut(fmt.Sprintf("p->get_state()->XPR[%s]", register(port)))
	case isa.FPort:
		nan := canonicalNaNs[port.Type]
		if port.Raw {
			nan = 0
		}
		return fmt.Sprintf("$get_f(p, %s, %d, %#x)", register(port), width, nan)
	case isa.VPort:
		group, element := s.group(port, index)
		if width <= 64 {
			return fmt.Sprintf("%s.get(%s)", group, element)
		}
		var limbs []string
		for limb := range width / 64 {
			limbs = append(limbs, fmt.Sprintf("%s.get(%s, %d)", group, element, limb))
		}
		return "$wide{{" + strings.Join(limbs, ", ") + "}}"
	case isa.OperandPort:
		return cut(register(port))
	case isa.OwnPort:
		return s.ownRegister(port)
	case isa.StatePort:
		if port.State.Ext.Name == s.d.Name {
			return "$state(p)." + stateName(port.State)
		}
	case isa.CSRPort:
		if port.Operand < 0 {
			return cut(fmt.Sprintf("p->get_csr(%d)", port.Number))
		}
		return cut(fmt.Sprintf("p->get_csr(%s, insn, false)", register(port)))
	case isa.PCPort:
		return cut("pc")
	case isa.NextPort:
		return "next"
	case isa.PrivilegePort:
		return "p->get_state()->prv"
	case isa.VLMaxPort:
		return "p->VU.vlmax"
	}
	return ""
}

// Set implements cgen.Machine.
func (s *instruction) Set(port *isa.Port, value, index string) string {
	width := port.Type.Bits()
	switch port.Kind {
	case isa.XPort:
		return fmt.Sprintf("$set_x(p, %s, %s);", register(port), value)
	case isa.FPort:
		return fmt.Sprintf("$set_f(p, %s, %d, %s);", register(port), width, value)
	case isa.VPort:
		group, element := s.group(port, index)
		if width <= 64 {
			return fmt.Sprintf("%s.set(%s, %s);", group, element, value)
		}
		return fmt.Sprintf("for (unsigned i = 0; i < %d; i++) %s.set(%s, %s.limb[i], i);", width/64, group, element, value)
	case isa.OwnPort:
		if place := s.ownRegister(port); place != "" {
			return fmt.Sprintf("%s = %s;", place, value)
		}
	case isa.StatePort:
		if port.State.Ext.Name == s.d.Name {
			return fmt.Sprintf("$state(p).%s = %s;", stateName(port.State), value)
		}
	case isa.CSRPort:
		switch {
		case port.Operand >= 0:
			return fmt.Sprintf("if (%s) p->get_csr(%s, insn, true), p->put_csr(%[2]s, %s);", index, register(port), value)
		case port.Sticky:
			return fmt.Sprintf("attempt.accrue(%d, %s);", port.Number, value)
		case port.Number>>10 != 3: // Spike's read-only CSRs cannot be set this way
			return fmt.Sprintf("p->put_csr(%d, %s);", port.Number, value)
		}
	case isa.PCPort:
		return fmt.Sprintf("next = $jump(p, %s);", value)
	case isa.TrapPort:
		return fmt.Sprintf("throw insn_trap_t(%s, false, %s);", value, index)
	case isa.FetchFencePort:
		return "p->get_mmu()->flush_icache();"
	}
	return ""
}

func (s *instruction) ownRegister(port *isa.Port) string {
	if port.File.Ext.Name != s.d.Name {
		return ""
	}
	return fmt.Sprintf("$state(p).file_%s[%s]", port.File.Name, register(port))
}

func spaceSuffix(far bool) string { return map[bool]string{true: "_far"}[far] }

// Load implements cgen.Machine.
func (s *instruction) Load(address string, bytes int, far bool) string {
	return fmt.Sprintf("$load%s(p, %s, %d)", spaceSuffix(far), address, bytes)
}

// Store implements cgen.Machine.
func (s *instruction) Store(address, value string, bytes int, far bool) string {
	store := fmt.Sprintf("$store%s(p, %s, %s, %d);", spaceSuffix(far), address, value, bytes)
	if s.undoes {
		return fmt.Sprintf("attempt.keep%s(%s, %d), %s", spaceSuffix(far), address, bytes, store)
	}
	return store
}

// CompareSwap implements cgen.Machine. Spike runs one hart at a time.
func (s *instruction) CompareSwap(address, expected, value string, bytes int, far bool) string {
	return fmt.Sprintf("[&] { uint64_t old = %s; if (old == %s) %s return old; }()", s.Load(address, bytes, far), expected, s.Store(address, value, bytes, far))
}

// Return implements cgen.Machine.
func (s *instruction) Return() (text string) {
	if s.behaviour.FloatEnv {
		text += "$accrue_flags(p);\n    "
	}
	if s.vector != nil {
		text += "p->VU.vstart->write(0);\n    "
	}
	return text + "return $as_register(p, next);"
}

// Float implements cgen.Machine, with Spike's SoftFloat.
func (s *instruction) Float(in *ir.Inst, from ir.Type, args []string) string {
	if from == ir.BF16 || in.Type == ir.BF16 || !in.Has(ir.Strict) {
		return ""
	}
	arg := func(i int) string { return fmt.Sprintf("float%d_t{(uint%[1]d_t)%s}", from.Bits(), args[i]) }
	call := func(name string, count int) string {
		operands := make([]string, count)
		for i := range operands {
			operands[i] = arg(i)
		}
		return fmt.Sprintf("f%d_%s(%s)", from.Bits(), name, strings.Join(operands, ", "))
	}
	rounding := fmt.Sprintf("$rounding(p, insn, %s)", args[len(args)-1])
	var result string
	switch in.Op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv, ir.OpFMin, ir.OpFMax:
		result = call(in.Op.String()[1:], 2)
	case ir.OpFMA:
		result = call("mulAdd", 3)
	case ir.OpFSqrt:
		result = call("sqrt", 1)
	case ir.OpFPTrunc, ir.OpFPExt:
		result = call(fmt.Sprint("to_f", in.Type.Bits()), 1)
	case ir.OpSIToFP:
		result = fmt.Sprintf("i64_to_f%d($sext(%s, %d))", in.Type.Bits(), args[0], from.Bits())
	case ir.OpUIToFP:
		result = fmt.Sprintf("ui64_to_f%d(%s)", in.Type.Bits(), args[0])
	case ir.OpFPToSI, ir.OpFPToUI:
		if result = arg(0); from != ir.F64 {
			result = call("to_f64", 1)
		}
		return fmt.Sprintf("$to_integer(%s, %s, %d, %t)", result, rounding, in.Type.Bits(), in.Op == ir.OpFPToSI)
	case ir.OpFCmp:
		less := map[bool]string{true: "lt", false: "lt_quiet"}[in.Has(ir.Signaling)]
		return fmt.Sprintf("(%d & (%s ? 1 : %s ? 4 : f%d_%s(%s, %s) ? 2 : 8)) != 0", in.Pred(), call("eq", 2), call(less, 2), from.Bits(), less, arg(1), arg(0))
	default:
		return ""
	}
	if in.Op.Rounds() {
		return fmt.Sprintf("(%s, %s.v)", rounding, result)
	}
	return result + ".v"
}
