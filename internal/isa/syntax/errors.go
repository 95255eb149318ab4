package syntax

import (
	"slices"

	"rivet/internal/base/diag"
)

// Whatever reads a description reports its first error by a panic with a diagnostic, since errors
// arise deep in recursions that have nothing to undo.

// Catch returns the diagnostic that f panics with, or nil.
func Catch(f func()) (d *diag.Diagnostic) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *diag.Diagnostic:
			d = r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// Must unwraps the result of a lazy parse.
func Must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// Suggest adds the nearest of the known names to an error about an unknown one.
func Suggest(d *diag.Diagnostic, name string, known []string) *diag.Diagnostic {
	if near := diag.Nearest(name, slices.Values(known)); near != "" && near != name {
		d = d.Notef("did you mean %q?", near)
	}
	return d
}
