package main

import (
	"encoding/json"

	"github.com/rogpeppe/go-internal/testscript"
)

// confirmed is a command of scripts. It holds each figure in the JSON of suggest to that of compare.
func confirmed(ts *testscript.TestScript, negated bool, files []string) {
	if negated || len(files) != 2 {
		ts.Fatalf("usage: confirmed SUGGEST.json COMPARE.json")
	}
	type instruction struct {
		Mnemonic string
		Saved    int64 `json:"saved_cycles"`
		Gates    int
	}
	var found struct {
		Instructions []instruction
		Programs     []struct {
			Without uint64 `json:"cycles_without"`
			With    uint64 `json:"cycles_with"`
		}
	}
	var compared struct {
		Instructions []instruction
		Total        struct{ Without, With struct{ Cycles uint64 } }
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(files[0])), &found))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(files[1])), &compared))
	if p := found.Programs[0]; p.Without != compared.Total.Without.Cycles || p.With != compared.Total.With.Cycles {
		ts.Fatalf("suggest has %+v, and compare %+v", p, compared.Total)
	}
	agreed := 0
	for _, in := range found.Instructions {
		for _, other := range compared.Instructions {
			if in == other {
				agreed++
			}
		}
	}
	if agreed == 0 || agreed != len(compared.Instructions) {
		ts.Fatalf("suggest has %+v, and compare %+v", found.Instructions, compared.Instructions)
	}
}
