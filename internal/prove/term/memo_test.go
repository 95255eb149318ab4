package term

import (
	"testing"

	"rivet/internal/ir"
)

func TestRememberedAnswersBelongToTheirQuestions(t *testing.T) {
	times := func(op ir.Op, constant int64) (t Term) {
		t.Finish(t.Binary(op, t.Input(0, 32), t.Const(32, constant)))
		return t
	}
	for range 2 {
		if verdict, _ := ProveOnce(times(ir.OpMul, 4), times(ir.OpShl, 2), 1<<20); verdict != Proved {
			t.Errorf("x * 4 is x << 2, but the verdict is %v", verdict)
		}
		wanted, wrong := times(ir.OpMul, 4), times(ir.OpShl, 3)
		verdict, inputs := ProveOnce(wanted, wrong, 1<<20)
		if verdict != Refuted || !Disagree(wanted, wrong, inputs) {
			t.Fatalf("x * 4 is not x << 3, but the verdict is %v, with %v", verdict, inputs)
		}
		clear(inputs)
	}
}
