package driver

import (
	"strings"

	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/rvv"
	"rivet/internal/front/shader"
	"rivet/internal/ir/legal"
	"rivet/internal/isa"
)

const (
	shaderHeader = "rivet_shader.h"
	farHeader    = "rivet_far.h"
)

// headerNames lists the headers that Rivet itself gives to C.
func headerNames(set *isa.Set) []string {
	return append(intrinsics.HeaderNames(set), shaderHeader, farHeader, hookHeader)
}

func headerText(set *isa.Set, name string) string {
	if inC, ok := strings.CutPrefix(name, cxxDir+"/c"); ok {
		return cxxHeaderText(inC)
	}
	switch name {
	case shaderHeader:
		return shader.Header
	case hookHeader:
		return hookHeaderText
	case farHeader:
		return legal.FarHeader
	}
	return intrinsics.Header(set, name, rvv.NewMachine(set, rvv.Options{}).Declarations)
}
