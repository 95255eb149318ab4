// This is rivet with two more passes:
//
//	go run ./examples/pass opt --passes=my-sampler testdata/cases/sampler/sample.ll
//	go run ./examples/pass opt --passes=my-lanes examples/pass/lanes.ll
package main

import (
	"strings"

	"rivet/pass"
)

// lowerSampler does what the built-in lower-sampler does.
func lowerSampler(m *pass.Module) error {
	for function := range m.Functions() {
		for block := range function.Blocks() {
			for inst := range block.Instructions() {
				variant, ok := strings.CutPrefix(inst.Callee(), "lgc.create.image.sample")
				if !ok {
					continue
				}
				args := inst.Args()
				if len(args) == 0 {
					return inst.Errorf("a sample needs arguments")
				}
				if _, constant := args[0].Int(); !constant {
					return inst.Errorf("the dimension must be a constant, not any %s", args[0].Type())
				}
				inst.ReplaceWith(inst.InsertCall("llvm.riscv.image.sample"+variant, args...))
			}
		}
	}
	return nil
}

// bypassShuffles takes a lane straight from the vector that a shuffle took it from.
func bypassShuffles(m *pass.Module) error {
	for function := range m.Functions() {
		for block := range function.Blocks() {
			for inst := range block.Instructions() {
				if inst.Opcode() == "extractelement" {
					bypassShuffle(inst)
				}
			}
		}
	}
	return nil
}

func bypassShuffle(extract pass.Value) {
	shuffle := extract.Operands()[0]
	index, constant := extract.Operands()[1].Int()
	if shuffle.Opcode() != "shufflevector" || !constant {
		return
	}
	lanes := shuffle.Mask().Lanes
	if index < 0 || index >= int64(len(lanes)) || lanes[index] < 0 {
		return
	}
	sources, b := shuffle.Operands(), extract.Before()
	from, length := lanes[index], sources[0].Lanes()
	extract.ReplaceWith(b.Op("extractelement", sources[from/length], b.Int("i32", int64(from%length))))
	if len(shuffle.Uses()) == 0 {
		shuffle.Erase()
	}
}

func main() {
	pass.Main(
		pass.Pass{Name: "my-sampler", Summary: "send samples to the texture unit", Run: lowerSampler},
		pass.Pass{Name: "my-lanes", Summary: "take lanes from the sources of a shuffle", Run: bypassShuffles},
	)
}
