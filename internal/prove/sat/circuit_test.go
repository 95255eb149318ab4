package sat

import (
	"math/rand/v2"
	"testing"
)

// Random circuits over six inputs are small enough for a truth table in one word.
func TestAgreesWithTruthTables(t *testing.T) {
	columns := [...]uint64{0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		c := NewCircuit(1 << 30)
		if round%2 == 0 {
			c.UseDiagrams()
		}
		lits, tables := []Lit{False}, []uint64{0}
		for _, column := range columns {
			lits, tables = append(lits, c.Input(Samples{column & 0xff}, random.IntN(3))), append(tables, column)
		}
		pick := func() (Lit, uint64) {
			i, sign := random.IntN(len(lits)), random.IntN(2)
			return lits[i] ^ Lit(sign), tables[i] ^ -uint64(sign)
		}
		for range 60 {
			x, tx := pick()
			y, ty := pick()
			z, tz := pick()
			kind := random.IntN(5)
			l := c.Canonical([...]Lit{c.And(x, y), c.Or(x, y), c.Xor(x, y), c.Majority(x, y, z), c.Mux(x, y, z)}[kind])
			table := [...]uint64{tx & ty, tx | ty, tx ^ ty, tx&ty | tx&tz | ty&tz, tx&ty | ^tx&tz}[kind]
			lits, tables = append(lits, l), append(tables, table)

			if satisfiable := c.Solve(l) == Satisfiable; satisfiable != (table != 0) {
				t.Fatalf("satisfiable is %v for the table %#x", satisfiable, table)
			}
			if table == 0 {
				continue
			}
			row := 0
			for i := range columns {
				if c.Value(lits[1+i]) {
					row |= 1 << i
				}
			}
			if table>>row&1 == 0 {
				t.Fatalf("row %d does not satisfy the table %#x", row, table)
			}
		}
	}
}

// pigeonholes says that each of holes+1 pigeons has a hole of its own.
func pigeonholes(c *Circuit, holes int) Lit {
	all := True
	taken := make([]Lit, holes)
	for range holes + 1 {
		housed := False
		for h := range taken {
			sits := c.Input(Samples{}, 0)
			all = c.And(all, c.And(sits, taken[h]).Not())
			housed, taken[h] = c.Or(housed, sits), c.Or(taken[h], sits)
		}
		all = c.And(all, housed)
	}
	return all
}

func TestBudget(t *testing.T) {
	for steps, want := range map[int]Answer{1 << 30: Unsatisfiable, 3000: OutOfSteps} {
		searched, drawn := NewCircuit(steps), NewCircuit(steps)
		drawn.UseDiagrams()
		for _, c := range []*Circuit{searched, drawn} {
			if got := c.Solve(pigeonholes(c, 7)); got != want {
				t.Errorf("with %d steps the answer is %d, want %d", steps, got, want)
			}
		}
	}
}
