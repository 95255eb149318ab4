package main

import (
	"fmt"
	"os"
	"strings"
)

// shapes are inputs that expose time or memory that grows faster than they do.
var shapes = [...]struct {
	name     string
	size     int
	generate func(out *strings.Builder, n int)
}{
	{"functions", 20000, manyFunctions},
	{"blocks in a function", 100000, manyBlocks},
	{"cases in a switch", 50000, manyCases},
	{"nested loops", 200, nestedLoops},
}

func (b *bench) growth(marches []string) {
	table("Input | A tenth, ms | Whole, ms | Time ratio | A tenth, MB | Whole, MB | Memory ratio")
	for _, march := range marches {
		for _, shape := range shapes {
			var paths [2]string
			for i, n := range [...]int{shape.size / 10, shape.size} {
				var ir strings.Builder
				shape.generate(&ir, n)
				paths[i] = b.file(fmt.Sprintf("growth%d.ll", i))
				check(os.WriteFile(paths[i], []byte(ir.String()), 0o666))
			}
			growthRow(fmt.Sprintf("%d %s, %s", shape.size, shape.name, march), measure(b.runs, b.compile(march, paths[0]), b.compile(march, paths[1])))
		}
	}
	b.linkGrowth()
}

// growthRow prints the costs of a tenth of an input and of the whole.
func growthRow(input string, c []cost) {
	row("%s | %.0f | %.0f | %.1f | %.0f | %.0f | %.1f", input, c[0].wall, c[1].wall, c[1].wall/c[0].wall, c[0].memory, c[1].memory, c[1].memory/c[0].memory)
}

func manyFunctions(out *strings.Builder, n int) {
	for i := range n {
		fmt.Fprintf(out, `define i32 @f%[1]d(ptr %%p, i32 %%n) {
entry:
  br label %%loop
loop:
  %%i = phi i32 [ 0, %%entry ], [ %%next, %%loop ]
  %%sum = phi i32 [ %[1]d, %%entry ], [ %%total, %%loop ]
  %%at = getelementptr i32, ptr %%p, i32 %%i
  %%x = load i32, ptr %%at
  %%y = call i32 @f%[2]d(ptr %%at, i32 %%x)
  %%total = add i32 %%sum, %%y
  %%next = add nuw nsw i32 %%i, 1
  %%more = icmp slt i32 %%next, %%n
  br i1 %%more, label %%loop, label %%done
done:
  ret i32 %%total
}
`, i, i/2)
	}
}

func manyBlocks(out *strings.Builder, n int) {
	out.WriteString("define i32 @f(ptr %p, i32 %v0) {\n  br label %b0\n")
	for i := range n / 2 {
		fmt.Fprintf(out, `b%[1]d:
  %%x%[1]d = load volatile i32, ptr %%p
  %%v%[2]d = add i32 %%v%[1]d, %%x%[1]d
  %%c%[1]d = icmp slt i32 %%v%[2]d, %[1]d
  br i1 %%c%[1]d, label %%s%[1]d, label %%b%[2]d
s%[1]d:
  store volatile i32 %%v%[2]d, ptr %%p
  br label %%b%[2]d
`, i, i+1)
	}
	fmt.Fprintf(out, "b%[1]d:\n  ret i32 %%v%[1]d\n}\n", n/2)
}

func manyCases(out *strings.Builder, n int) {
	out.WriteString("define i32 @f(ptr %p, i32 %x) {\nentry:\n  switch i32 %x, label %done [\n")
	for i := range n {
		fmt.Fprintf(out, "    i32 %d, label %%c%d\n", i+i/100*1000, i)
	}
	out.WriteString("  ]\n")
	for i := range n {
		fmt.Fprintf(out, "c%[1]d:\n  store volatile i32 %[1]d, ptr %%p\n  br label %%done\n", i)
	}
	out.WriteString("done:\n  %r = phi i32 [ 0, %entry ]")
	for i := range n {
		fmt.Fprintf(out, ", [ %d, %%c%d ]", 3*i, i)
	}
	out.WriteString("\n  ret i32 %r\n}\n")
}

func nestedLoops(out *strings.Builder, n int) {
	out.WriteString("define void @f(ptr %p, i32 %n) {\nh0:\n  br label %h1\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(out, `h%[1]d:
  %%i%[1]d = phi i32 [ 0, %%h%[2]d ], [ %%n%[1]d, %%l%[1]d ]
  %%a%[1]d = getelementptr i32, ptr %%p, i32 %%i%[1]d
  store volatile i32 %[1]d, ptr %%a%[1]d
  br label %%h%[3]d
l%[1]d:
  %%n%[1]d = add nuw nsw i32 %%i%[1]d, 1
  %%c%[1]d = icmp slt i32 %%n%[1]d, %%n
  br i1 %%c%[1]d, label %%h%[1]d, label %%l%[2]d
`, i, i-1, i+1)
	}
	fmt.Fprintf(out, "h%d:\n  br label %%l%d\nl0:\n  ret void\n}\n", n+1, n)
}
