package rtl

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"rivet/internal/base/bitvec"
	"rivet/internal/hardware/netlist"
	"rivet/internal/hardware/unit"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
	"rivet/internal/tool/export"
)

// row is one word that a bench offers, with its inputs and what must come of it. The results are the reference
// evaluator's. Of the netlist it knows only which port carries which register.
type row struct {
	text   string
	fields map[string]bitvec.Vec // what it lacks is zero
}

func (r *row) set(name string, value uint64) { r.fields[name] = bitvec.New(64, value) }

// generator makes a bench's rows. They run in order, and state carries over from each to the next.
type generator struct {
	*design
	export.Stimulus
	plans  map[*isa.Instr]*unit.Plan
	states map[*isa.State]bitvec.Vec
	rows   []row
}

func (d *design) rows() ([]row, error) {
	g := &generator{design: d, plans: map[*isa.Instr]*unit.Plan{}, states: map[*isa.State]bitvec.Vec{}}
	g.Random = rand.New(rand.NewPCG(d.Seed, 0))
	for _, p := range d.Plans {
		g.plans[p.Instr] = p
	}
	// Instructions take turns, so that each meets the state that the others leave.
	for round := range d.Count {
		for _, i := range g.Random.Perm(len(d.Plans)) {
			if err := g.turn(d.Plans[i].Instr, round); err != nil {
				return nil, err
			}
		}
	}
	return g.rows, nil
}

// turn adds a row for an instruction. Early turns add another with one bit of the word changed, for the decoder.
func (g *generator) turn(in *isa.Instr, round int) error {
	const tries = 3000
	var word uint64
	for try := 0; ; try++ {
		if g.Edges = round / 3; round%3 != 0 || try > tries/3 {
			g.Edges = -1
		}
		values, allowed := g.Operands(in, round%3 == 2 || try > 2*tries/3)
		if word = in.Encode(&values); allowed || in.Allows(&values) && try > 0 {
			break
		}
		if try == tries {
			return in.Errorf("no operands were found that the rules of %s allow, so a bench cannot run it", in.Mnemonic)
		}
		if try == 0 && !in.Allows(&values) {
			if err := g.offer(word); err != nil {
				return err
			}
		}
	}
	if err := g.offer(word); err != nil || round >= 8*in.Length {
		return err
	}
	return g.offer(word ^ 1<<round)
}

// offer adds the row for any word.
func (g *generator) offer(word uint64) error {
	r := row{"not one of the unit's", map[string]bitvec.Vec{}}
	r.set("insn", word)
	in, values := g.variant.Set.Decode(word)
	p := g.plans[in]
	if p == nil && g.Interface == core.CFU {
		return nil // the core decides what reaches a CFU
	}
	// Ports that the instruction does not use carry noise.
	for port := 0; g.Has(netlist.ReadPort(port)) || port < 2; port++ {
		r.set(netlist.ReadPort(port), g.Random.Uint64())
	}
	g.useCSR(&r, p == nil)
	var err error
	if p != nil {
		r.text = in.Format(g.variant.Set, &values)
		r.set("legal", 1)
		r.set("instr", uint64(slices.Index(g.Plans, p)))
		r.set("cycles", uint64(p.Cycles))
		run := &execution{generator: g, row: &r, plan: p, x: map[int]bitvec.Vec{0: bitvec.Zero(g.XLEN)}}
		run.base, run.values = in.Uncompress(&values)
		err = run.evaluate()
	}
	if err == nil && g.Triggers != nil {
		err = g.pass(&r)
	}
	g.rows = append(g.rows, r)
	return err
}

// pass has most rows end with an instruction passing on, often to an address at which a trigger acts.
func (g *generator) pass(r *row) error {
	if g.Random.IntN(4) == 0 {
		return nil
	}
	next := bitvec.New(g.XLEN, g.Random.Uint64())
	if triggers := g.variant.Set.Triggers; g.Random.IntN(4) != 0 {
		next = g.state(triggers[g.Random.IntN(len(triggers))].Address).ZExt(g.XLEN)
	}
	r.set("passed", 1)
	r.fields["passed_next"], r.fields["passed_to"] = next, next
	for _, t := range g.Triggers {
		// An action has no length, so the pc that it sees is the next address.
		action := &execution{generator: g, row: &row{fields: map[string]bitvec.Vec{"pc": next}}, plan: &unit.Plan{Logic: t}, base: t.Instr}
		if err := action.run(); err != nil {
			return err
		}
		if to := action.fields["next_pc"].ZExt(g.XLEN); !to.Equal(next) {
			r.fields["passed_to"] = to
			break
		}
	}
	return nil
}

func (g *generator) state(s *isa.State) bitvec.Vec { return g.states[s].ZExt(s.Bits) }

// useCSR has a row read one of the unit's CSRs, and write it if no instruction runs.
func (g *generator) useCSR(r *row, write bool) {
	if len(g.CSRs) == 0 {
		return
	}
	csr := g.CSRs[g.Random.IntN(len(g.CSRs))]
	old := g.state(csr.State)
	r.set("csr_number", uint64(csr.Number))
	r.fields["csr_rdata"] = old.ZExt(g.XLEN)
	if write {
		value := g.Draw(min(old.Width(), g.XLEN), false)
		r.set("csr_write", 1)
		r.fields["csr_wdata"], g.states[csr.State] = value, old.Insert(0, value)
	}
}

// execution runs one instruction, and makes up its inputs as it asks for them.
type execution struct {
	*generator
	*row
	plan   *unit.Plan
	base   *isa.Instr // uncompressed
	values isa.Values

	x        map[int]bitvec.Vec
	drawn    []bitvec.Vec
	accesses int
	trapped  bool
	writes   []write
}

type write struct {
	port  int // in the behaviour
	value bitvec.Vec
}

func (e *execution) evaluate() error {
	for i, o := range e.base.Operands {
		if !o.Kind.IsRegister() {
			e.drawn = append(e.drawn, bitvec.FromInt(64, e.values[i]))
		}
	}
	e.set("pc", e.Random.Uint64()&^1)
	e.set("privilege", []uint64{0, 1, 3}[e.Random.IntN(3)])
	ports := e.base.Behaviour().Ports
	for port, use := range e.plan.Reads {
		if use.Number != nil {
			number, name := ports[use.Port].Register(&e.values), netlist.ReadPort(port)
			e.set(name+"_used", 1)
			e.set(name+"_number", uint64(number))
			e.fields[name] = e.register(number)
		}
	}
	return e.run()
}

func (e *execution) run() error {
	ports := e.base.Behaviour().Ports
	machine := eval.Machine{
		Get: func(port int, t ir.Type, index []bitvec.Vec) bitvec.Vec {
			return e.get(&ports[port], index).ZExt(t.Bits())
		},
		Set: func(port int, value bitvec.Vec, index []bitvec.Vec) {
			if e.writes = append(e.writes, write{port, value}); ports[port].Kind == isa.TrapPort {
				e.trapped, e.fields["trap_cause"], e.fields["trap_value"] = true, value, index[0]
			}
		},
		Load: func(space int, address uint64, bytes int) (bitvec.Vec, error) {
			return e.access(space, address, e.input(8*bytes), false, false), nil
		},
		Store: func(space int, address uint64, value bitvec.Vec) error {
			e.access(space, address, value, true, false)
			return nil
		},
		Atomic: e.atomic,
	}
	if _, err := machine.Run(e.base.Behaviour().Func); err != nil {
		return err
	}
	e.commit(ports)
	return nil
}

// input returns an edge value or a random one. Some random ones are at or beside an earlier input, where comparisons turn.
func (e *execution) input(width int) bitvec.Vec {
	value := e.Draw(width, false)
	if e.Edges < 0 && len(e.drawn) > 0 && e.Random.IntN(6) == 0 {
		nudge := []int64{0, 0, 1, -1}[e.Random.IntN(4)]
		value = e.drawn[e.Random.IntN(len(e.drawn))].SExt(64).ZExt(width).Add(bitvec.FromInt(width, nudge))
	}
	e.drawn = append(e.drawn, value)
	return value
}

func (e *execution) register(number int) bitvec.Vec {
	if _, known := e.x[number]; !known {
		e.x[number] = e.input(e.XLEN)
	}
	return e.x[number]
}

func (e *execution) get(p *isa.Port, index []bitvec.Vec) bitvec.Vec {
	switch p.Kind {
	case isa.XPort:
		return e.register(p.Register(&e.values))
	case isa.OperandPort:
		return bitvec.FromInt(64, e.values[p.Operand])
	case isa.PCPort:
		return e.fields["pc"]
	case isa.NextPort:
		return e.fields["pc"].ZExt(64).Add(bitvec.New(64, uint64(e.plan.Instr.Length)))
	case isa.PrivilegePort:
		return e.fields["privilege"]
	case isa.TablePort:
		if i := index[0].Amount(len(p.Table.Values)); i < len(p.Table.Values) {
			return bitvec.New(64, p.Table.Values[i])
		}
		return bitvec.Zero(64)
	}
	return e.state(p.StateAt(&e.values))
}

// access notes the next access. Memory keeps nothing: each load gets a value of its own.
func (e *execution) access(space int, address uint64, data bitvec.Vec, store, lock bool) bitvec.Vec {
	name := fmt.Sprintf("access%d_", e.accesses)
	e.accesses++
	e.set("accesses", uint64(e.accesses))
	e.set(name+"address", address)
	e.set(name+"bytes", uint64(data.Width()/8))
	e.fields[name+"data"] = data
	e.fields[name+"write"], e.fields[name+"lock"] = bitvec.FromBool(store), bitvec.FromBool(lock)
	e.fields[name+"far"] = bitvec.FromBool(space == ir.FarSpace)
	return data
}

func (e *execution) atomic(f *ir.Func, v ir.Value, args []bitvec.Vec) (bitvec.Vec, error) {
	in, space, address := f.Inst(v), f.Type(f.Arg(v, 0)).Space(), args[0].Uint64()
	old := e.access(space, address, e.input(args[1].Width()), false, true)
	if in.Op == ir.OpAtomicRMW {
		e.access(space, address, eval.Update(in.Sub, in.Type, old, args[1]), true, true)
		return old, nil
	}
	stored := old
	if old.Equal(args[1]) {
		stored = args[2]
	}
	e.access(space, address, stored, true, true)
	return bitvec.FromBool(old.Equal(args[1])).Concat(old), nil
}

// commit makes the writes, in order.
func (e *execution) commit(ports []isa.Port) {
	e.fields["next_pc"] = e.get(&isa.Port{Kind: isa.NextPort}, nil)
	e.set("length", uint64(e.plan.Instr.Length))
	if e.trapped {
		e.set("trap", 1)
		return
	}
	writers := map[int]string{}
	for _, w := range e.writes {
		switch p := &ports[w.port]; p.Kind {
		case isa.PCPort:
			e.fields["next_pc"] = w.value
		case isa.XPort:
			number := p.Register(&e.values)
			name := netlist.WritePort(slices.IndexFunc(e.plan.Writes, func(use netlist.RegisterUse) bool {
				return use.Number != nil && use.Port == w.port
			}))
			if overruled, ok := writers[number]; ok {
				e.set(overruled+"_number", 0)
			}
			writers[number], e.fields[name] = name, w.value
			e.set(name+"_number", uint64(number))
		default:
			e.states[p.StateAt(&e.values)] = w.value
		}
	}
}
