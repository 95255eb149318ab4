package llvm

import (
	"rivet/internal/base/diag"
	"rivet/internal/ir"
)

// instructionNames are LLVM's names for the operations that Rivet calls otherwise.
var instructionNames = map[ir.Op]string{
	ir.OpPtrAdd: "getelementptr", ir.OpExtract: "extractvalue", ir.OpInsert: "insertvalue", ir.OpExtractLane: "extractelement",
	ir.OpInsertLane: "insertelement", ir.OpShuffle: "shufflevector", ir.OpJump: "br", ir.OpMemCopy: "memcpy", ir.OpFClass: "is.fpclass",
	ir.OpVAArg: "va_arg", ir.OpLifetimeStart: "lifetime.start", ir.OpLifetimeEnd: "lifetime.end",
}

// Opcode returns LLVM's name for what an instruction does: that of an instruction, or that of an intrinsic without
// its prefix and types. An operation that LLVM lacks keeps Rivet's name.
func Opcode(in *ir.Inst) string {
	if name := instructionNames[in.Op]; name != "" {
		return name
	}
	for _, entry := range intrinsicOps {
		if entry.op == in.Op && entry.sub == in.Sub {
			return entry.name
		}
	}
	return in.Op.String()
}

// Operation is the inverse of Opcode for operations on values. The Op is OpInvalid if there is no such name.
func Operation(opcode string) ir.Inst {
	for _, entry := range intrinsicOps {
		if entry.name == opcode {
			return ir.Inst{Op: entry.op, Sub: entry.sub}
		}
	}
	for op := range ir.AllOps(ir.ClassInteger) {
		if op.IsRotation() && op.String() == opcode {
			return ir.Inst{Op: op}
		}
	}
	if opcode == ir.OpSplat.String() {
		return ir.Inst{Op: ir.OpSplat}
	}
	return ir.Inst{Op: opNamed(opcode)}
}

// ParseType reads a type as LLVM spells it. It cannot name a structure.
func ParseType(m *ir.Module, text string) (t ir.Type, err error) {
	defer catch(&err)
	u := &unit{module: m, typesClosed: true, foreign: true}
	source := diag.NewSource("", text)
	p := &parser{scanner: scanner{source: source, text: source.Text}, unit: u, pointer: m.Layout.Ptr(0), typeCache: map[string]ir.Type{}}
	p.seek(0)
	if t = p.typ(); p.pos < len(p.text) {
		panic(p.unexpected("the end of the type"))
	}
	return t, nil
}
