package rvv_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rivet/internal/ir"
)

const lanesDescription = `extension xlanes 1.0 "Lane-wise instructions"
requires v
operand amount: u3
instr l.gap.vv vd, vs2, vs1 {
    encoding 000000 1 vs2 vs1 000 vd 0001011
    for i in active { v[vd][i] = max(v[vs2][i], v[vs1][i]) - min(v[vs2][i], v[vs1][i]) }
}
instr l.mean.vv vd, vs2, vs1 {
    encoding 000001 1 vs2 vs1 000 vd 0001011
    for i in active { v[vd][i] = (v[vs2][i] & v[vs1][i]) + ((v[vs2][i] ^ v[vs1][i]) >> 1) }
}
instr l.pick.vv vd, vs2, vs1 {
    encoding 000010 1 vs2 vs1 000 vd 0001011
    for i in active { v[vd][i] = v[vd][i] & v[vs2][i] | ~v[vd][i] & v[vs1][i] }
}
instr l.floor.vx vd, vs2, rs1, amount {
    encoding 011 amount 1 vs2 rs1 000 vd 0001011
    for i in active { v[vd].se[i] = max(v[vs2].se[i] >> amount, se(x[rs1])) }
}
`

// TestLanesMatchByMeaning gives other spellings of each instruction, and some that only look like one.
func TestLanesMatchByMeaning(t *testing.T) {
	spellings := []struct{ mnemonic, body string }{
		{"l.gap.vv", "%m = icmp ugt T %a, %b; %x = sub T %a, %b; %y = sub T %b, %a; %r = select M %m, T %x, T %y"},
		{"l.gap.vv", "%x = zext T %a to W; %y = zext T %b to W; %d = sub nsw W %x, %y; %n = sub W %y, %x; " +
			"%m = icmp slt W %d, zeroinitializer; %e = select M %m, W %n, W %d; %r = trunc W %e to T"},
		{"", "%m = icmp sgt T %a, %b; %x = sub T %a, %b; %y = sub T %b, %a; %r = select M %m, T %x, T %y"},
		{"l.mean.vv", "%x = zext T %a to W; %y = zext T %b to W; %s = add W %x, %y; %h = lshr W %s, splat (i32 1); %r = trunc W %h to T"},
		{"", "%s = add T %a, %b; %r = lshr T %s, splat (i16 1)"},
		{"l.pick.vv", "%x = xor T %b, %c; %y = and T %x, %a; %r = xor T %y, %c"},
		{"l.floor.vx", "%s = shufflevector T %b, T poison, splat; %x = ashr T %a, splat (i16 5); %m = icmp slt T %s, %x; %r = select M %m, T %x, T %s"},
		{"l.floor.vx", "%x = ashr T %a, splat (i16 2); %y = ashr T %x, splat (i16 15); %n = xor T %y, splat (i16 -1); %r = and T %x, %n"},
	}
	ext := write(t, "xlanes.isa", lanesDescription)
	onBothWidths(t, func(t *testing.T, p *program) {
		of := ir.Vector(ir.I16, 8, true)
		for _, s := range spellings {
			p.add(of, strings.NewReplacer("; ", "\n  ", "W", of.WithElem(ir.I32).String()).Replace(s.body), of, of, of)
		}
		source := p.source()
		flags := []string{fmt.Sprintf("-march=rv%dgcv", p.xlen), "--ext", ext, write(t, "cases.ll", source)}
		p.compare(t, source, 512, []byte(simulate(t, 512, compile(t, flags...))))
		listing, err := os.ReadFile(compile(t, append(flags, "-S")...))
		must(t, err)
		for i, s := range spellings {
			_, body, _ := strings.Cut(string(listing), fmt.Sprintf("case%d:", i))
			body, _, _ = strings.Cut(body, "\tret")
			if uses := strings.Count(body, "\tl."); uses != min(len(s.mnemonic), 1) || !strings.Contains(body, s.mnemonic) {
				t.Errorf("%s\nshould use %q, but is%s", s.body, s.mnemonic, body)
			}
		}
	})
}
