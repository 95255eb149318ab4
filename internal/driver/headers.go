package driver

import (
	"rivet/internal/isa"
	"rivet/internal/legal"
	"rivet/internal/match"
	"rivet/internal/shader"
)

const (
	shaderHeader = "rivet_shader.h"
	farHeader    = "rivet_far.h"
)

// headerNames lists the headers that Rivet itself gives to C.
func headerNames(set *isa.Set) []string {
	return append(match.HeaderNames(set), shaderHeader, farHeader)
}

func headerText(set *isa.Set, name string) string {
	switch name {
	case shaderHeader:
		return shader.Header
	case farHeader:
		return legal.FarHeader
	}
	return match.Header(set, name)
}
