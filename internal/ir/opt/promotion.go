package opt

import (
	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// Promotion turns stack objects that are only loaded and stored whole into SSA values, by the method of Cytron
// and others: phis go in the iterated dominance frontier of the stores, and a walk down the dominator tree gives
// each load the value that reaches it. An object that no block reads before writing gets no phis, and phis that
// nothing needs are removed. Its zero value is ready to use, and keeps its memory from one function to the next.
type Promotion struct {
	cfg       ir.CFG
	variables []stackVariable // the first is a placeholder
	variable  []int32         // by alloca and by new phi: an index into variables
	links     []blockLink     // the cells of all lists of blocks; the first is a placeholder
	blocks    []promotionBlock
	order     []ir.Block
	undo      []overwritten
	live      []bool
	work      []ir.Value
}

type stackVariable struct {
	typ      ir.Type // Void until the first access
	escapes  bool
	global   bool     // some block reads it before writing it
	storedIn ir.Block // the last block seen to write it
	stores   int32    // a list of the blocks that do
	current  ir.Value
}

type blockLink struct {
	block ir.Block
	next  int32
}

type promotionBlock struct {
	frontier int32    // a list
	hasPhi   int32    // the last variable that got a phi here
	filled   int32    // operands of the new phis that are known
	lastPred ir.Block // plus one: the block that gave the last of those
}

// overwritten is the value that a variable has again once the walk leaves the blocks that block dominates.
type overwritten struct {
	block    ir.Block
	variable int32
	value    ir.Value
}

// Run promotes the stack objects of f and reports whether there were any to promote.
func (p *Promotion) Run(f *ir.Func) bool {
	if !hasFixedAlloca(f) {
		return false
	}
	p.cfg.Compute(f)
	p.cfg.RemoveUnreachable(f)
	if !p.findVariables(f) {
		return false
	}
	p.findFrontiers(f)
	firstNew := ir.Value(len(f.Insts))
	for i := range p.variables {
		if v := &p.variables[i]; v.global && !v.escapes {
			p.placePhis(f, int32(i))
		}
	}
	p.rename(f, firstNew)
	p.removeDeadPhis(f, firstNew)
	return true
}

func (p *Promotion) push(list *int32, b ir.Block) {
	p.links = append(p.links, blockLink{b, *list})
	*list = int32(len(p.links) - 1)
}

func (p *Promotion) findVariables(f *ir.Func) bool {
	p.variable = reuse.Zeroed(p.variable, len(f.Insts))
	p.variables, p.links = append(p.variables[:0], stackVariable{escapes: true}), append(p.links[:0], blockLink{})
	for v := range f.Values(ir.Entry) {
		if isFixedAlloca(f.Inst(v)) {
			p.variable[v] = int32(len(p.variables))
			p.variables = append(p.variables, stackVariable{storedIn: ir.NoBlock})
		}
	}
	left := len(p.variables) - 1
	for _, b := range p.cfg.Order {
		for v := range f.Values(b) {
			for i, arg := range f.Args(v) {
				variable := &p.variables[p.variable[arg]]
				if variable.escapes || isLifetime(f.Op(v)) {
					continue
				}
				t := accessedType(f, v)
				if variable.typ == ir.Void {
					variable.typ = t
				}
				switch {
				case i != 0 || t == ir.Void || !interchangeable(t, variable.typ):
					variable.escapes = true
					left--
				case variable.storedIn == b:
				case f.Op(v) == ir.OpLoad:
					variable.global = true
				default:
					variable.storedIn = b
					p.push(&variable.stores, b)
				}
			}
		}
	}
	return left > 0
}

// interchangeable reports whether storing one type and loading the other is at most a bit cast.
func interchangeable(a, b ir.Type) bool {
	return a == b || (a.IsInt() || a.IsFloat()) && (b.IsInt() || b.IsFloat()) && a.Bits() == b.Bits()
}

func (p *Promotion) findFrontiers(f *ir.Func) {
	p.blocks = reuse.Zeroed(p.blocks, len(f.Blocks))
	for _, join := range p.cfg.Order {
		for _, b := range p.cfg.Preds(join) {
			for ; b != p.cfg.Idom(join); b = p.cfg.Idom(b) {
				frontier := &p.blocks[b].frontier
				if *frontier != 0 && p.links[*frontier].block == join {
					break
				}
				p.push(frontier, join)
			}
		}
	}
}

func (p *Promotion) placePhis(f *ir.Func, variable int32) {
	t := p.variables[variable].typ
	for work := p.variables[variable].stores; work != 0; {
		from := p.links[work].block
		work = p.links[work].next
		for link := p.blocks[from].frontier; link != 0; link = p.links[link].next {
			join := p.links[link].block
			if p.blocks[join].hasPhi == variable {
				continue
			}
			p.blocks[join].hasPhi = variable
			p.push(&work, join)
			preds, b := p.cfg.Preds(join), f.AtEnd(join)
			p.work = reuse.Zeroed(p.work, len(preds))
			b.Phi(join, t, p.work, preds)
			p.variable = append(p.variable, variable)
		}
	}
}

// promoted returns the variable that v is the alloca or a new phi of, or 0.
func (p *Promotion) promoted(v ir.Value) int32 {
	if int(v) >= len(p.variable) || p.variables[p.variable[v]].escapes {
		return 0
	}
	return p.variable[v]
}

func (p *Promotion) value(f *ir.Func, variable int32) ir.Value {
	v := &p.variables[variable]
	if v.current == ir.None {
		return f.Undef(v.typ)
	}
	return v.current
}

func (p *Promotion) assign(b ir.Block, variable int32, value ir.Value) {
	p.undo = append(p.undo, overwritten{b, variable, p.variables[variable].current})
	p.variables[variable].current = value
}

func (p *Promotion) rename(f *ir.Func, firstNew ir.Value) {
	p.order, p.undo = p.cfg.TreeOrder(p.order), p.undo[:0]
	for _, b := range p.order {
		for n := len(p.undo); n > 0 && !p.cfg.Dominates(p.undo[n-1].block, b); n-- {
			p.variables[p.undo[n-1].variable].current = p.undo[n-1].value
			p.undo = p.undo[:n-1]
		}
		for v := range f.Values(b) {
			p.renameInst(f, b, v)
		}
		for _, succ := range f.Succs(b) {
			block := &p.blocks[succ]
			if block.lastPred == b+1 {
				continue
			}
			for phi := range f.Phis(succ) {
				if phi >= firstNew {
					value := p.value(f, p.variable[phi])
					f.SetArg(phi, int(block.filled), value)
					f.Incoming(phi)[block.filled] = b
				}
			}
			block.filled, block.lastPred = block.filled+1, b+1
		}
	}
}

func (p *Promotion) renameInst(f *ir.Func, b ir.Block, v ir.Value) {
	op, subject := f.Op(v), v
	if op == ir.OpLoad || op == ir.OpStore || isLifetime(op) {
		subject = f.Arg(v, 0)
	}
	variable := p.promoted(subject)
	if variable == 0 || subject != v && f.Op(subject) == ir.OpPhi {
		return
	}
	builder := f.Before(v)
	switch op {
	case ir.OpPhi:
		p.assign(b, variable, v)
	case ir.OpLoad:
		f.Replace(v, builder.Convert(ir.OpBitcast, f.Type(v), p.value(f, variable)))
	case ir.OpStore:
		p.assign(b, variable, builder.Convert(ir.OpBitcast, p.variables[variable].typ, f.Arg(v, 1)))
		f.Remove(v)
	default:
		f.Remove(v)
	}
}

// removeDeadPhis keeps the new phis that some other instruction needs.
func (p *Promotion) removeDeadPhis(f *ir.Func, firstNew ir.Value) {
	p.live, p.work = reuse.Zeroed(p.live, len(p.variable)-int(firstNew)), p.work[:0]
	isNew := func(v ir.Value) bool { return v >= firstNew && int(v) < len(p.variable) }
	need := func(user ir.Value) {
		for _, arg := range f.Args(user) {
			if isNew(arg) && !p.live[arg-firstNew] {
				p.live[arg-firstNew] = true
				p.work = append(p.work, arg)
			}
		}
	}
	for _, b := range p.order {
		for v := range f.Values(b) {
			if !isNew(v) {
				need(v)
			}
		}
	}
	for i := 0; i < len(p.work); i++ {
		need(p.work[i])
	}
	for i, live := range p.live {
		if !live {
			f.Remove(firstNew + ir.Value(i))
		}
	}
}
