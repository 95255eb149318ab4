package llvm

import (
	"strings"

	"rivet/internal/ir"
)

// IsScalar reports whether a module that Parse returned surely needs no vector instruction. It does not parse the
// bodies, so a string or a comment can make it say no where the answer is yes.
func IsScalar(m *ir.Module) bool {
	for g := range m.Globals() {
		// A handler saves the vector registers, and an intrinsic of scalars may set their length.
		if g.Interrupt != "" || strings.Contains(g.Name, "riscv") {
			return false
		}
	}
	s := scanner{text: m.Source.Text}
	// What a body can hold unseen: a vector type, assembly, the convention riscv_vector_cc, or an undeclared intrinsic
	// that concerns the vector length, perhaps in quotes.
	for _, sign := range [...]struct {
		word string
		rare byte
	}{{"<", '<'}, {"asm", 'm'}, {"vector", 'v'}, {"llvm.vscale", 'v'}, {"llvm.riscv", 'v'}, {`@"`, '@'}} {
		if s.findRare(sign.word, strings.IndexByte(sign.word, sign.rare), 0) >= 0 {
			return false
		}
	}
	return true
}
