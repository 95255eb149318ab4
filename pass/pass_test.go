package pass

import (
	"strings"
	"testing"

	"rivet/internal/front/llvm"
	"rivet/internal/ir/opt"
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
	m, err := llvm.Parse("f.ll", source, llvm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := Pass{Run: func(m *Module) error {
		for call := range m.Calls() {
			change(call)
		}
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
