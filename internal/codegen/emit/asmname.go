package emit

import "rivet/internal/ir"

// AssemblyName returns how inline assembly spells a global.
func AssemblyName(g *ir.Global) string { return plainOrQuoted(symbolName(g)) }
