package asm

import (
	"maps"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/mc"
	"rivet/internal/isa"
)

// startCode comes before each instruction.
func (a *Assembler) startCode() {
	if a.mapping != a.mode.mapping {
		a.markMapping(a.mode.mapping)
		if a.out.Require(2); !a.set().Has("zca") {
			a.out.Require(4)
		}
	}
	if a.lines != nil {
		a.noteLine()
	}
}

// instruction reads the operands of the first form of a mnemonic that they fit.
func (a *Assembler) instruction(mnemonic string) {
	a.startCode()
	set, start := a.set(), a.at
	var closest mismatch
	matches := func(f *isa.Form) bool {
		a.at = start
		m := a.match(f, &a.operands)
		if m.fault != noFault && (closest.fault == noFault || m.closerThan(&closest)) {
			closest = m
		}
		return m.fault == noFault
	}
	instrs := set.Lookup(mnemonic)
	for _, in := range instrs {
		if matches(&in.Form) {
			a.put(in, &a.operands)
			return
		}
	}
	for _, alias := range set.LookupAliases(mnemonic) {
		if matches(&alias.Form) {
			a.putAlias(alias, &a.operands)
			return
		}
	}
	if a.at = start; a.pseudo(mnemonic) {
		return
	}
	if a.at = start; len(instrs) > 0 && a.accessSymbol(instrs[0]) {
		return
	}
	if closest.fault != noFault {
		a.abandon(a.explain(closest))
	}
	a.abandon(a.unknownMnemonic(mnemonic))
}

func (a *Assembler) put(in *isa.Instr, ops *operands) {
	e := a.mode.encoder
	switch {
	case a.accept(','):
		a.putMarked(in, ops)
	case ops.symbolic < 0:
		a.out.Instr(e, in, &ops.values)
	default:
		if err := a.out.Symbolic(e, in, &ops.values, ops.symbolic, ops.modifier, ops.address); err != nil {
			a.failAt(int(ops.starts[ops.symbolic]), "%v", err)
		}
	}
}

func (a *Assembler) putMarked(in *isa.Instr, ops *operands) {
	a.skipSpace()
	at, e := a.at, a.mode.encoder
	m := a.modifier()
	const threadPointer = 4
	switch {
	case m == mc.TPRelAdd && (in != e.Add || ops.values[2] != threadPointer):
		a.failAt(at, "%%tprel_add goes only with add rd, rs, tp")
	case m == mc.TLSDescCall && (in != e.Jalr || ops.symbolic >= 0):
		a.failAt(at, "%%tlsdesc_call goes only with jalr")
	}
	a.out.Marked(e, in, &ops.values, m, a.expression())
}

func (a *Assembler) putAlias(alias *isa.Alias, ops *operands) {
	for i := range alias.Body {
		step := &alias.Body[i]
		part := operands{values: step.Apply(&ops.values), symbolic: -1, modifier: ops.modifier, address: ops.address}
		for j, arg := range step.Args {
			if part.starts[j] = int32(a.start); arg.Operand < 0 {
				continue
			}
			if part.starts[j] = ops.starts[arg.Operand]; arg.Operand == ops.symbolic {
				part.symbolic, part.values[j] = j, ops.values[arg.Operand]
				part.address.Const += arg.Const
			}
		}
		if m := a.check(&step.Instr.Form, &part); m.fault != noFault {
			a.abandon(a.explain(m).Notef("%s stands for %s", alias.Mnemonic, step.Instr.Mnemonic))
		}
		a.put(step.Instr, &part)
	}
}

func (a *Assembler) unknownMnemonic(mnemonic string) *diag.Diagnostic {
	xlen := a.Unit.XLEN
	if e := isa.Provider(xlen, mnemonic); e != nil {
		switch d := a.errorAt(a.start, "%s needs the extension %s", mnemonic, e.Name); {
		case e.Experimental:
			return d.Notef("give -menable-experimental-extensions, and add %s%dp%d to -march", e.Name, e.Major, e.Minor)
		case strings.HasPrefix(e.Name, "zve"):
			return d.Notef("it is a part of v: add v to -march, or write .option arch, +v")
		default:
			return d.Notef("add %s to -march, or write .option arch, +%[1]s", e.Name)
		}
	}
	if isa.Provider(96-xlen, mnemonic) != nil {
		return a.errorAt(a.start, "%s exists only on RV%d", mnemonic, 96-xlen)
	}
	known := slices.Concat(slices.Collect(a.set().Mnemonics), pseudoMnemonics[:], slices.Collect(maps.Keys(a.macros)))
	d := a.errorAt(a.start, "unknown instruction %s", mnemonic[:min(len(mnemonic), 100)])
	if nearest := diag.Nearest(mnemonic, slices.Values(known)); nearest != "" {
		return d.Notef("did you mean %s?", nearest)
	}
	return d.Notef("if a description defines it, name that file with --ext")
}
