package ir

import (
	"cmp"

	"rivet/internal/base/diag"
)

// SourcePos returns the line of source behind a line of IR, or that of the function if it has none.
// Without debug information it is the line of the IR itself.
func (f *Func) SourcePos(line int32) diag.Pos {
	m := f.Module
	at := m.Debug.Loc(line)
	if at.Line == 0 && m.Debug != nil {
		at = m.Debug.Subprograms[f.Sym].At
	}
	if at.Line != 0 {
		return diag.Pos{File: m.Debug.Files[at.File].Name, Line: int(at.Line)}
	}
	if m.Source == nil {
		return diag.Pos{File: m.SourceName}
	}
	return diag.Pos{File: m.Source.Name, Line: int(cmp.Or(line, m.Global(f.Sym).Line))}
}
