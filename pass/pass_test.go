package pass

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rivet/internal/front/llvm"
	"rivet/internal/ir/opt"
	"rivet/internal/testing/harness"
)

const source = `
declare i32 @same(i32)
declare void @log(i32)
define i32 @f(i32 %x, ptr %hook) {
  %y = call i32 @same(i32 %x)
  call void @log(i32 -7)
  call void %hook()
  ret i32 %y
}`

func applyToCalls(t *testing.T, change func(*Call)) (string, error) {
	return apply(t, source, func(m *Module) {
		for call := range m.Calls() {
			change(call)
		}
	})
}

func apply(t *testing.T, source string, change func(*Module)) (string, error) {
	m, err := llvm.Parse("f.ll", source, llvm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := Pass{Name: "test", Run: func(m *Module) error {
		change(m)
		return nil
	}}
	if err := (opt.Pass{Name: "test", Run: p.run}).Apply(m); err != nil {
		return "", err
	}
	text, err := llvm.Print(m)
	return string(text), err
}

func TestReplaceAndErase(t *testing.T) {
	text, err := applyToCalls(t, func(call *Call) {
		switch call.Callee() {
		case "same":
			call.ReplaceWith(call.Args()[0])
		case "log":
			if n, ok := call.Args()[0].Int(); n == -7 && ok {
				call.Erase()
			}
		}
	})
	if err != nil || strings.Contains(text, "@same") || strings.Contains(text, "@log") || !strings.Contains(text, "call void %") {
		t.Errorf("got %v and\n%s", err, text)
	}
}

func TestErasingWhatIsUsedFails(t *testing.T) {
	if _, err := applyToCalls(t, (*Call).Erase); err == nil || !strings.Contains(err.Error(), "after the pass test") {
		t.Errorf("got %v", err)
	}
}

const assorted = `
@table = global i32 0
declare i32 @same(i32)
define i32 @g(i32 %x, <4 x i8> %v, <vscale x 2 x i8> %s) {
entry:
  %less = icmp slt i32 %x, 5
  %least = call i32 @llvm.smin.i32(i32 %x, i32 %x)
  %fixed = shufflevector <4 x i8> %v, <4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i32> <i32 3, i32 2, i32 poison, i32 0>
  %named = shufflevector <vscale x 2 x i8> %s, <vscale x 2 x i8> undef, ext(1)
  br i1 %less, label %then, label %end
end:
  ret i32 %least
then:
  store i32 %x, ptr @table
  br label %end
}`

func instructionsOf(m *Module) (all []Value) {
	for function := range m.Functions() {
		for block := range function.Blocks() {
			all = slices.AppendSeq(all, block.Instructions())
		}
	}
	return all
}

func TestReading(t *testing.T) {
	var got []string
	_, err := apply(t, assorted, func(m *Module) {
		for _, inst := range instructionsOf(m) {
			line := fmt.Sprint(inst.Opcode(), inst.Predicate(), " ", inst.Type(), " used ", len(inst.Uses()))
			for _, operand := range inst.Operands() {
				line += ", " + operand.Opcode() + operand.Name()
			}
			if inst.Opcode() == "shufflevector" {
				line += fmt.Sprint(" ", inst.Mask())
			}
			got = append(got, line)
		}
	})
	want := []string{
		"icmpslt i1 used 1, param, constant", "smin i32 used 1, param, param",
		"shufflevector <4 x i8> used 0, param, constant {[3 2 -1 0] reverse 0}",
		"shufflevector <vscale x 2 x i8> used 0, param, undef {[] ext 1}", "br void used 0, icmp",
		"store void used 0, param, globaltable", "br void used 0", "ret void used 0, smin",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestBuilding(t *testing.T) {
	text, err := apply(t, assorted, func(m *Module) {
		all := instructionsOf(m)
		least, store := all[1], all[5]
		x, table, b := least.Operands()[0], store.Operands()[1], least.Before()
		before := len(x.Uses())
		halves := b.Shuffle(b.Vector(x, b.Load("i32", table)), b.Int("<2 x i32>", 3), Mask{Name: "zip_low"})
		sum := b.Convert("sitofp", b.Op("vector.reduce.add", halves), "float")
		root := b.Call("llvm.sqrt.f32", "float", b.Op("fmul", sum, b.Float("float", 0.5)))
		chosen := b.Op("select", b.Compare("ult", root, sum), b.Call("same", "i32", x), b.Undef("i32"))
		least.ReplaceWith(chosen)
		store.SetOperand(0, least)
		if len(x.Uses()) != before || len(chosen.Uses()) != 2 {
			t.Errorf("x has %d uses, and the select %d", len(x.Uses()), len(chosen.Uses()))
		}
	})
	for _, want := range []string{"<i32 0, i32 2>", "@llvm.vector.reduce.add.v2i32", "@llvm.sqrt.f32", "fcmp ult float", "call i32 @same"} {
		if err != nil || !strings.Contains(text, want) {
			t.Fatalf("no %q; got %v and\n%s", want, err, text)
		}
	}
	harness.Run(t, strings.Replace(text, "ext(1)", "<vscale x 2 x i32> zeroinitializer", 1), "llvm-as-22", "-disable-output")
}

func TestInvalidIRIsAnError(t *testing.T) {
	for want, change := range map[string]func(b Builder, least, x Value){
		"new is called at two types: i32 (i32) and float (i32)": func(b Builder, _, x Value) { b.Call("new", "i32", x); b.Call("new", "float", x) },
		"same is called at two types":                           func(b Builder, _, x Value) { b.Call("same", "i32", x, x) },
		"table is a variable":                                   func(b Builder, _, _ Value) { b.Call("table", "void") },
		"cannot take the place":                                 func(b Builder, least, _ Value) { least.ReplaceWith(b.Int("i8", 0)) },
		"is not a type":                                         func(b Builder, _, _ Value) { b.Undef("<4 x") },
		"cannot take 1 operands":                                func(b Builder, _, x Value) { b.Op("add", x) },
		"cannot build":                                          func(b Builder, _, x Value) { b.Op("plus", x, x) },
		"a param is no instruction":                             func(_ Builder, _, x Value) { x.Erase() },
		"after it was erased":                                   func(_ Builder, least, _ Value) { least.Erase(); least.Type() },
		"no shuffle is named":                                   func(b Builder, _, x Value) { b.Shuffle(b.Vector(x), b.Vector(x), Mask{Name: "zap"}) },
		"panicked":                                              func(_ Builder, least, _ Value) { _ = least.Operands()[7] },
		"add":                                                   func(b Builder, _, x Value) { b.Op("add", x, b.Int("i8", 1)) },
		"after the pass test":                                   func(b Builder, least, _ Value) { b.Op("add", least, least) },
	} {
		_, err := apply(t, assorted, func(m *Module) {
			least := instructionsOf(m)[1]
			change(least.Before(), least, least.Operands()[0])
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
