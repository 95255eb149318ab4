package driver

import (
	"rivet/internal/isa"
	"rivet/internal/match"
)

// headerNames lists the headers that Rivet itself gives to C.
func headerNames(set *isa.Set) []string { return match.HeaderNames(set) }

func headerText(set *isa.Set, name string) string { return match.Header(set, name) }
