package driver

import (
	"rivet/internal/isa"
	"rivet/internal/match"
	"rivet/internal/shader"
)

const shaderHeader = "rivet_shader.h"

// headerNames lists the headers that Rivet itself gives to C.
func headerNames(set *isa.Set) []string { return append(match.HeaderNames(set), shaderHeader) }

func headerText(set *isa.Set, name string) string {
	if name == shaderHeader {
		return shader.Header
	}
	return match.Header(set, name)
}
