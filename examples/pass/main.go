// This is rivet with one more pass, which does what the built-in lower-sampler does:
//
//	go run ./examples/pass opt --passes=my-sampler testdata/cases/sampler/sample.ll
package main

import (
	"strings"

	"rivet/pass"
)

func lowerSampler(m *pass.Module) error {
	for call := range m.Calls() {
		variant, ok := strings.CutPrefix(call.Callee(), "lgc.create.image.sample")
		if !ok {
			continue
		}
		args := call.Args()
		if len(args) == 0 {
			return call.Errorf("a sample needs arguments")
		}
		if _, constant := args[0].Int(); !constant {
			return call.Errorf("the dimension must be a constant, not any %s", args[0].Type())
		}
		call.ReplaceWith(call.InsertCall("llvm.riscv.image.sample"+variant, args...))
	}
	return nil
}

func main() {
	pass.Main(pass.Pass{Name: "my-sampler", Summary: "send samples to the texture unit", Run: lowerSampler})
}
