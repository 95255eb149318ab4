package specialise

import "slices"

// tidy drops the instruction's unused operations in the open block, lets the
// last one write its guest register directly, and joins it with the one before
// where compilers split a common operation in two.
func (l *Lifter) tidy(end *Block) {
	u := l.u
	blockStart := u.Blocks[l.open].FirstOp
	first := max(l.firstOp, blockStart)
	u.Ops = u.Ops[:first+int32(l.sweep(u.Ops[first:], end))]
	ops := u.Ops[first:]
	if n := len(ops); n >= 2 {
		def, move := &ops[n-2], &ops[n-1]
		isOnlyUse := def.Dst == move.Args[0] && def.Dst >= FirstLocal && def.Dst != end.A && def.Dst != end.B
		// The low word of a wider integer keeps its Move, as the result of an operation of Size 8 is taken to be whole.
		keepsResult := move.Size == 8 || def.Size == 4 || move.Code == Box
		if (move.Code == Move || move.Code == Box) && isOnlyUse && keepsResult {
			def.Dst, def.Narrow = move.Dst, move.Narrow
			u.Ops = u.Ops[:len(u.Ops)-1]
		}
	}
	l.joinLast(first)
}

// joinLast joins an instruction with the one before it, if its operations start at first and are only one.
func (l *Lifter) joinLast(first int32) {
	u := l.u
	if len(u.Ops) == int(first)+1 && first > u.Blocks[l.open].FirstOp && l.join(&u.Ops[first-1], &u.Ops[first]) {
		u.Ops = u.Ops[:first]
	}
}

// sweep moves the operations that matter to the front, and returns their number.
func (l *Lifter) sweep(ops []Op, end *Block) int {
	live := append(l.live[:0], make([]bool, l.temps-FirstLocal)...)
	l.live = live
	mark := func(args ...Var) {
		for _, v := range args {
			if v >= FirstLocal {
				live[v-FirstLocal] = true
			}
		}
	}
	mark(end.A, end.B)
	kept := len(ops)
	for n := len(ops) - 1; n >= 0; n-- {
		if op := &ops[n]; op.Code >= Poke || op.Dst < FirstLocal || live[op.Dst-FirstLocal] {
			mark(op.Args[:]...)
			kept--
			ops[kept] = *op
		}
	}
	return copy(ops, ops[kept:])
}

// join rewrites first to do second's work as well, if second overwrites its result.
func (l *Lifter) join(first, second *Op) bool {
	if first.Dst != second.Dst || !first.Dst.IsGuest() || first.Code >= Poke || first.Float || second.Code >= Poke {
		return false
	}
	d := first.Dst
	count, constant := l.u.Constant(first.Args[1])
	shifted := first.Code == Shl && constant && first.Size == second.Size
	switch other, _ := l.u.Constant(second.Args[1]); {
	case !slices.Contains(second.Args[:], d):
		*first = *second
	case shifted && second.Code == Add && count <= 3 && second.Args[0] != second.Args[1] && second.Args[1] > 0:
		base := second.Args[0] + second.Args[1] - d
		*first = Op{Code: AddScaled, Size: second.Size, Narrow: second.Narrow, Imm: int32(count), Dst: d, Args: [4]Var{base, first.Args[0]}}
	case shifted && second.Code == Shr && second.Args[1] < 0 && other == count && isWhole(8*int(first.Size)-int(count)):
		*first = Op{
			Code: Extend, Size: first.Size, From: first.Size - uint8(count/8), Signed: second.Signed, Narrow: second.Narrow,
			Dst: d, Args: [4]Var{first.Args[0]},
		}
	default:
		return false
	}
	first.Rank = second.Rank
	return true
}

// isWhole reports whether width is that of a byte, a half word or a word.
func isWhole(width int) bool { return width == 8 || width == 16 || width == 32 }

// carryTemporaries renames the temporaries that appear in several of the
// instruction's blocks, of which first had been open before it.
func (l *Lifter) carryTemporaries(first int32) {
	const unseen, shared = -1, -2
	u := l.u
	u.Blocks[l.open].EndOp, l.jump.def = int32(len(u.Ops)), -1
	home := l.home[:0]
	for range l.temps - FirstLocal {
		home = append(home, unseen)
	}
	l.home = home
	each := func(visit func(b int32, v *Var, op *Op)) {
		for b := l.firstBlock - 1; b < int32(len(u.Blocks)); b++ {
			index := b
			if b < l.firstBlock {
				index = first
			}
			block := &u.Blocks[index]
			for n := max(block.FirstOp, l.firstOp); n < block.EndOp; n++ {
				op := &u.Ops[n]
				visit(index, &op.Dst, op)
				for k := range op.Args {
					visit(index, &op.Args[k], nil)
				}
			}
			visit(index, &block.A, nil)
			visit(index, &block.B, nil)
		}
		visit(l.open, &l.jump.v, nil)
	}
	each(func(b int32, v *Var, _ *Op) {
		if *v < FirstLocal {
			return
		}
		if h := &home[*v-FirstLocal]; *h == unseen {
			*h = b
		} else if *h != b {
			*h = shared
		}
	})
	names := map[Var]Var{}
	integers, floats := FirstCarried, FirstCarriedFloat
	each(func(_ int32, v *Var, def *Op) {
		switch {
		case *v < FirstLocal || home[*v-FirstLocal] != shared || def == nil || names[*v] != None:
		case def.Float:
			names[*v], floats = floats, floats+1
		default:
			names[*v], integers = integers, integers+1
		}
	})
	if integers > FirstCarriedFloat || floats > FirstLocal {
		l.failed = true
		return
	}
	each(func(_ int32, v *Var, _ *Op) {
		if name, ok := names[*v]; ok {
			*v = name
		}
	})
	for b := l.firstBlock; b < int32(len(u.Blocks)); b++ {
		if block := &u.Blocks[b]; b != l.open {
			block.EndOp = block.FirstOp + int32(l.sweep(u.Ops[block.FirstOp:block.EndOp], block))
		}
	}
	block := &u.Blocks[first]
	block.EndOp = l.firstOp + int32(l.sweep(u.Ops[l.firstOp:block.EndOp], block))
}
