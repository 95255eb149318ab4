package spirv

import (
	"math"
	"slices"

	"rivet/internal/ir"
)

// standardInput is what the front end calls a source that it is given through a pipe.
const standardInput = "stdin"

// locate takes the place in the source that an OpLine gives, if the module under construction wants such places.
// The library has none, so its code is charged to the line that calls it.
func (t *translator) locate(in *instruction) {
	debug := t.out.Debug
	if debug == nil || t.entry == nil {
		return
	}
	file := ir.SourceFile{Name: t.strings[in.word(0)]}
	if file.Name == "" || file.Name == standardInput {
		file.Name = t.File
	}
	if !slices.Contains(debug.Files, file) {
		debug.Files = append(debug.Files, file)
	}
	at := ir.SourceLoc{File: int32(slices.Index(debug.Files, file)), Line: int32(in.word(1) & math.MaxInt32)}
	t.b.Line, debug.Locs = int32(len(debug.Locs)), append(debug.Locs, at)
}
