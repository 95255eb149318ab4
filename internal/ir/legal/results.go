package legal

import "rivet/internal/ir"

// ReturnsInMemory reports whether a function that returns a t gets memory for it from its caller.
func (l *Legalizer) ReturnsInMemory(t ir.Type) bool {
	_, inMemory := l.flatResult(ir.Param{Type: t})
	return inMemory
}
