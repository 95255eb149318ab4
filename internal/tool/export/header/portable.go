package header

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/tool/export"
	"rivet/internal/tool/export/cgen"
)

// portable writes intrinsics as plain C. It is the cgen.Machine of the one at hand.
type portable struct {
	unit   cgen.Unit
	floats map[ir.Type]bool
	*intrinsic
}

const memoryAccess = `
static inline unsigned char *$pointer(uint64_t address) {
    if (address != (uintptr_t)address) __builtin_trap();
    return (unsigned char *)(uintptr_t)address;
}
static inline uint64_t $load(uint64_t address, unsigned bytes) {
    uint64_t value = 0;
    while (bytes--) value = value << 8 | $pointer(address)[bytes];
    return value;
}
static inline void $store(uint64_t address, uint64_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; i++) $pointer(address)[i] = (unsigned char)(value >> 8 * i);
}
`

const floatAccess = `static inline %[1]s $as_%[1]s(uint64_t bits) {
    uint%[2]d_t word = (uint%[2]d_t)bits;
    %[1]s value;
    __builtin_memcpy(&value, &word, sizeof word);
    return value;
}
static inline uint64_t $from_%[1]s(%[1]s value) {
    uint%[2]d_t word;
    __builtin_memcpy(&word, &value, sizeof word);
    return word;
}
static inline uint64_t $result_%[1]s(%[1]s value) { return value == value ? $from_%[1]s(value) : %[3]s; }
`

const floatToInteger = `static inline uint64_t $to_integer(double value, unsigned mode, unsigned w, int is_signed) {
    double half = (double)((uint64_t)1 << (w - 1));
    value = mode == 1 ? __builtin_trunc(value) : mode == 2 ? __builtin_floor(value) : mode == 3 ? __builtin_ceil(value) :
            mode == 4 ? __builtin_round(value) : __builtin_nearbyint(value);
    if (!(value < (is_signed ? half : 2 * half))) return $cut(~(uint64_t)0, w) >> is_signed;
    if (value < (is_signed ? -half : 0)) return (uint64_t)is_signed << (w - 1);
    return $cut(value < 0 ? 0 - (uint64_t)-value : (uint64_t)value, w);
}
`

// prologue returns what the functions so far need before them.
func (p *portable) prologue(d *export.Description) string {
	var states strings.Builder
	for _, v := range d.Variants {
		if len(v.States) == 0 {
			continue
		}
		fmt.Fprintf(&states, "\n#if RIVET_@_XLEN == %d\n// Each thread has its own state, which all the files of a program share.\n", v.Set.XLEN)
		for _, state := range v.States {
			if state.File != nil {
				continue
			}
			fmt.Fprintf(&states, "__attribute__((__weak__)) __thread %s %s;\n", p.unit.Type(state.Bits), stateName(state))
		}
		states.WriteString("#endif\n")
	}
	text := p.unit.Library() + memoryAccess
	for i, t := range [...]ir.Type{ir.F16, ir.BF16, ir.F32, ir.F64} {
		if p.floats[t] {
			text += fmt.Sprintf(floatAccess, floatTypes[t], t.Bits(), [...]string{"0x7e00", "0x7fc0", "0x7fc00000", "0x7ff8000000000000"}[i])
		}
	}
	if len(p.floats) > 0 {
		text += floatToInteger
	}
	return text + states.String()
}

func stateName(state *isa.State) string { return "$state_" + export.StateName(state) }

// function returns the intrinsic as a function, inside a macro that checks its immediates if it has any.
func (p *portable) function(c *intrinsic) string {
	p.intrinsic = c
	b := c.Behaviour()
	body, err := p.unit.Body(b, p)
	if err == nil && c.roundsByItself() {
		err = cgen.Unsupported("has a rounding mode of its own")
	}
	if err != nil {
		c.d.Warnf(&c.Form, "the header has no portable C for it, since it %v", err)
		return ""
	}

	var locals string
	for _, v := range c.results {
		locals += fmt.Sprintf("    %s %sresult = 0;\n", v.cType, v.name())
	}
	for _, v := range c.inputs {
		if !strings.Contains(body, v.name()) {
			locals += fmt.Sprintf("    (void)%s;\n", v.name())
		}
	}
	names, params := c.parameters()
	name, wrapper := "__riscv_"+c.CName(), ""
	if checks := c.checks(nil); checks != nil {
		name = "$do_" + c.CName()
		wrapper = c.macro(append(checks, fmt.Sprintf("%s(%s);", name, strings.Join(names, ", "))))
	}
	return fmt.Sprintf("static inline %s %s(%s) {\n%s%s}\n%s\n", c.resultType(), name, strings.Join(params, ", "), locals, body, strings.TrimSuffix(wrapper, "\n"))
}

// roundsByItself reports whether a float result is rounded by anything but the mode in force, which
// is all that C's operators can do.
func (c *intrinsic) roundsByItself() bool {
	f := c.Behaviour().Func
	for b := range f.Blocks {
		for v := range f.Values(ir.Block(b)) {
			in := f.Inst(v)
			if !in.Has(ir.Strict) || !in.Op.Rounds() || !in.Type.IsFloat() {
				continue
			}
			mode, fixed := f.ConstValue(f.Arg(v, in.NumArgs()-1))
			if !fixed {
				mode = c.Operands[c.Role(isa.RoundingRole)].Default
			}
			if mode != int64(ir.RoundDynamic) && mode != int64(ir.RoundNearestEven) {
				return true
			}
		}
	}
	return false
}

func find(values []value, port *isa.Port) (v value, ok bool) {
	at := slices.IndexFunc(values, func(v value) bool { return v.index == port.Operand && v.half == port.Number })
	if at < 0 {
		return v, false
	}
	return values[at], true
}

func (p *portable) floatType(t ir.Type) string {
	if p.floats == nil {
		p.floats = map[ir.Type]bool{}
	}
	p.floats[t] = true
	return floatTypes[t]
}

// Get implements cgen.Machine.
func (p *portable) Get(port *isa.Port, _ string) string {
	v, isInput := find(p.inputs, port)
	switch {
	case port.Kind == isa.StatePort && port.State.Ext == p.Ext:
		return stateName(port.State)
	case port.Kind == isa.OperandPort && !p.Operands[port.Operand].Kind.IsRegister():
		return fmt.Sprintf("$cut((uint64_t)%s, %d)", p.operandText(port.Operand), port.Type.Bits())
	case port.Kind == isa.XPort && isInput:
		return fmt.Sprintf("$cut(%s, %d)", v.name(), p.xlen)
	case port.Kind == isa.OwnPort && isInput:
		return fmt.Sprintf("$cut((uint64_t)%s, %d)", v.name(), port.File.Bits)
	case port.Kind == isa.FPort && isInput && v.cType == floatTypes[port.Type]:
		return fmt.Sprintf("$from_%s(%s)", p.floatType(port.Type), v.name())
	}
	return ""
}

// Set implements cgen.Machine.
func (p *portable) Set(port *isa.Port, value, _ string) string {
	v, isResult := find(p.results, port)
	switch {
	case port.Kind == isa.StatePort && port.State.Ext == p.Ext:
		return fmt.Sprintf("%s = %s;", stateName(port.State), value)
	case port.Kind == isa.TrapPort:
		return "__builtin_trap();"
	case port.Kind == isa.XPort && isResult:
		return fmt.Sprintf("%sresult = (unsigned long)%s;", v.name(), value)
	case port.Kind == isa.OwnPort && isResult:
		if port.File.Signed {
			value = fmt.Sprintf("(int64_t)$sext(%s, %d)", value, port.File.Bits)
		}
		return fmt.Sprintf("%sresult = %s;", v.name(), value)
	case port.Kind == isa.FPort && isResult:
		return fmt.Sprintf("%sresult = $as_%s(%s);", v.name(), p.floatType(port.Type), value)
	}
	return ""
}

// Load implements cgen.Machine.
func (p *portable) Load(address string, bytes int, _ bool) string {
	return fmt.Sprintf("$load(%s, %d)", address, bytes)
}

// Store implements cgen.Machine.
func (p *portable) Store(address, value string, bytes int, _ bool) string {
	return fmt.Sprintf("$store(%s, %s, %d);", address, value, bytes)
}

// CompareSwap implements cgen.Machine.
func (p *portable) CompareSwap(address, expected, value string, bytes int, _ bool) string {
	return fmt.Sprintf("__sync_val_compare_and_swap((uint%d_t *)$pointer(%s), (uint%[1]d_t)(%[3]s), (uint%[1]d_t)(%[4]s))", 8*bytes, address, expected, value)
}

// Return implements cgen.Machine.
func (p *portable) Return() string {
	if len(p.results) == 0 {
		return "return;"
	}
	var text string
	for _, v := range p.results[1:] {
		text += fmt.Sprintf("*%sout = %[1]sresult;\n    ", v.name())
	}
	return text + "return " + p.results[0].name() + "result;"
}

// Float implements cgen.Machine.
func (p *portable) Float(in *ir.Inst, from ir.Type, args []string) string {
	arg := func(i int) string { return fmt.Sprintf("$as_%s(%s)", p.floatType(from), args[i]) }
	builtin := func(name string, count int) string {
		operands := make([]string, count)
		for i := range operands {
			operands[i] = arg(i)
		}
		return fmt.Sprintf("__builtin_%s%s(%s)", name, map[ir.Type]string{ir.F32: "f"}[from], strings.Join(operands, ", "))
	}
	var result string
	switch in.Op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv:
		result = fmt.Sprintf("%s %c %s", arg(0), map[ir.Op]rune{ir.OpFAdd: '+', ir.OpFSub: '-', ir.OpFMul: '*', ir.OpFDiv: '/'}[in.Op], arg(1))
	case ir.OpFMA:
		result = builtin("fma", 3)
	case ir.OpFSqrt:
		result = builtin("sqrt", 1)
	case ir.OpFMin, ir.OpFMax:
		// Equal operands differ only as zeros, where the signs decide.
		order := map[ir.Op]string{ir.OpFMin: "<|", ir.OpFMax: ">&"}[in.Op]
		result = fmt.Sprintf("%[1]s == %[2]s ? $as_%[3]s(%[4]s %[7]c %[5]s) : %[1]s %[6]c %[2]s || %[2]s != %[2]s ? %[1]s : %[2]s",
			arg(0), arg(1), floatTypes[from], args[0], args[1], order[0], order[1])
	case ir.OpFPTrunc, ir.OpFPExt:
		result = arg(0)
	case ir.OpSIToFP:
		result = fmt.Sprintf("(int64_t)$sext(%s, %d)", args[0], from.Bits())
	case ir.OpUIToFP:
		result = args[0]
	case ir.OpFPToSI:
		return fmt.Sprintf("$to_integer(%s, (unsigned)%s, %d, 1)", arg(0), args[1], in.Type.Bits())
	case ir.OpFPToUI:
		return fmt.Sprintf("$to_integer(%s, (unsigned)%s, %d, 0)", arg(0), args[1], in.Type.Bits())
	case ir.OpFCmp:
		return fmt.Sprintf("(%d & (%s == %s ? 1 : %[2]s > %[3]s ? 2 : %[2]s < %[3]s ? 4 : 8)) != 0", in.Pred(), arg(0), arg(1))
	default:
		return ""
	}
	return fmt.Sprintf("$result_%s((%[1]s)(%s))", p.floatType(in.Type), result)
}
