package model

// Alias is another way to write instructions: an `alias` or a `pseudo`. Those that need
// relocations or a search for constants (li, la, call, tail) are the assembler's own.
type Alias struct {
	Form
	Body []Expansion
	// Preferred marks an `alias`, which the disassembler shows in place of its one instruction.
	Preferred bool
}

// Expansion is an uncompressed instruction whose operands come from those of another form.
type Expansion struct {
	Instr *Instr
	Args  []Arg // one for each operand of Instr
}

// Arg is Const plus the value of the form's operand number Operand, if that is not negative.
type Arg struct {
	Operand int
	Const   int64
}

// Apply returns the instruction's operand values, given those of the form that expands to it.
// For an alias, Instr.Allows may still refuse them.
func (e *Expansion) Apply(values *Values) Values {
	var out Values
	for i, arg := range e.Args {
		out[i] = arg.Const
		if arg.Operand >= 0 {
			out[i] += values[arg.Operand]
		}
	}
	return out
}

// rewrite leads from an instruction back to a form that expands to it.
type rewrite struct {
	args  []Arg
	short *Instr
	alias *Alias
}

// solve finds the operand values of form for which the expansion has the given ones.
func (r *rewrite) solve(form *Form, values, out *Values) bool {
	var known uint8
	*out = Values{}
	for i, arg := range r.args {
		rest := values[i] - arg.Const
		switch {
		case arg.Operand < 0:
			if rest != 0 {
				return false
			}
		case known>>arg.Operand&1 != 0:
			if out[arg.Operand] != rest {
				return false
			}
		default:
			out[arg.Operand] = rest
			known |= 1 << arg.Operand
		}
	}
	return form.Allows(out)
}

// Compressible reports whether some operands give the instruction a compressed form.
func (in *Instr) Compressible() bool { return len(in.shortForms) > 0 }

// Compress returns the compressed form that does the same as the instruction with these values,
// and the values of its operands, or nil. It never gives a hint.
func (in *Instr) Compress(values *Values) (*Instr, Values) {
	var out Values
forms:
	for i := range in.shortForms {
		r := &in.shortForms[i]
		if !r.solve(&r.short.Form, values, &out) {
			continue
		}
		for _, hint := range r.short.Hints {
			if hint.Holds(&out) {
				continue forms
			}
		}
		if !r.short.Avoided || in.Avoided {
			return r.short, out
		}
	}
	return nil, Values{}
}

// Uncompress returns the instruction that a compressed form is short for, and any other unchanged.
func (in *Instr) Uncompress(values *Values) (*Instr, Values) {
	if in.Expands == nil {
		return in, *values
	}
	return in.Expands.Instr, in.Expands.Apply(values)
}

// PreferredAlias returns the alias that a disassembler shows for the instruction with these
// values, and the values of its operands, or nil.
func (in *Instr) PreferredAlias(values *Values) (*Alias, Values) {
	var out Values
	for i := range in.aliases {
		if r := &in.aliases[i]; r.solve(&r.alias.Form, values, &out) {
			return r.alias, out
		}
	}
	return nil, Values{}
}
