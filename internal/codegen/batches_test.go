package codegen

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"rivet/internal/front/llvm"
	"rivet/internal/isa"
)

// The bodies have about the same length, so that they meet in batches.
var (
	plainBody = "%x = call i64 asm \"addi $0, $1, 1\", \"=r,r\"(i64 %a)\n  ret i64 %x"
	// Its frame is in reach until something is spilt, and it must then be generated anew.
	spillingBody = "%p = alloca [1864 x i8]\n  call void @use(ptr %p, i64 %a)\n  %v = load volatile [24 x i64], ptr %p\n" +
		"  call void @use(ptr %p, i64 %a)\n  store volatile [24 x i64] %v, ptr %p\n  ret i64 %a"
	failsEarly = "%x = add i64 %a, %unknown\n  ret i64 %x"
	failsLate  = "%x = call i64 asm \"\", \"=r,{x10},{x10}\"(i64 %a, i64 7)\n  ret i64 %x"
)

// compileBodies returns the dumps of a module of so many functions. Those that have no body of their own are plain.
func compileBodies(t *testing.T, count int, bodies map[int]string) (dumps string, err error) {
	var text, out strings.Builder
	text.WriteString("declare void @use(ptr, i64)\n")
	for n := range count {
		body, ok := bodies[n]
		if !ok {
			body = plainBody
		}
		fmt.Fprintf(&text, "define i64 @f%d(i64 %%a) nounwind {\n  %-300s\n}\n", n, body)
	}
	set, err := isa.Load(isa.Config{})
	if err != nil {
		t.Fatal(err)
	}
	m, err := llvm.Parse("input.ll", text.String(), llvm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = Compile(m, Options{Set: set, Optimize: true, Verify: true, Dump: []string{"generate", "layout"}, DumpTo: &out})
	return out.String(), err
}

func TestBatchesChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const alone, inBatches = batchesPerCore, batchesPerCore * mostInBatch // so many functions go through the passes so
	for _, c := range []struct {
		name, wanted string // in the error, or else in the dumps
		bodies       map[int]string
	}{
		{"generated anew", "; after generate\nfunc f1\n", map[int]string{1: spillingBody}},
		{"a later function fails sooner", "in f2,", map[int]string{1: spillingBody, 2: failsLate, 3: failsEarly}},
		{"an earlier function fails sooner", "%unknown", map[int]string{2: failsEarly, 3: failsLate}},
	} {
		t.Run(c.name, func(t *testing.T) {
			want, wantErr := compileBodies(t, alone, c.bodies)
			got, err := compileBodies(t, inBatches, c.bodies)
			if !strings.HasPrefix(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Errorf("in batches: %v\n%s\nalone: %v\n%s", err, got, wantErr, want)
			}
			if err == nil && strings.Count(got, c.wanted) != 2 || err != nil && !strings.Contains(err.Error(), c.wanted) {
				t.Errorf("the case misses its point: %v\n%s", err, want)
			}
		})
	}
}
