package specialise

import (
	"math/bits"

	"rivet/internal/ir"
	"rivet/internal/isa/core"
	"rivet/internal/sim/mem"
)

// These operations do to the clock's caches what the methods of core.Cache do, without a branch.

// mostWays bounds the caches that are worth the operations. Larger ones are left to package exact.
const mostWays = 8

// cell is a variable of the host's, or an element of an array of them.
type cell struct {
	address uint64
	index   *value
	size    uint8
}

func (l *Lifter) cellOp(code Code, c cell) Op {
	op := Op{Code: code, Size: sizeFor(8 * int(c.size)), From: c.size}
	if c.index != nil && c.index.known {
		c.address += uint64(c.index.k) * uint64(c.size)
	} else if c.index != nil {
		op.Args[1], op.Scale = l.operand(*c.index, 8), uint8(bits.TrailingZeros8(c.size))
	}
	op.Args[0] = l.hostAddress(c.address)
	return op
}

func (l *Lifter) peek(c cell) value    { return l.emit(l.cellOp(Peek, c)).below(8 * int(c.size)) }
func (l *Lifter) poke(c cell, x value) { l.add(l.storing(l.cellOp(Poke, c), x)) }
func (l *Lifter) not(test value) value { return l.binary(Xor, test, constant(1), 1) }

// touch looks up the line that holds an address, and brings it in if asked to.
func (l *Lifter) touch(c *core.Cache, address value, fill bool) (hit value) {
	if c.Ways > mostWays {
		return l.fail()
	}
	line := constant(int64(uint64(address.k) / uint64(c.Line)))
	if !address.known {
		line = l.shift(Shr, false, address, constant(int64(bits.TrailingZeros(uint(c.Line)))), 64)
	}
	tag := l.binary(Add, line, constant(1), 64)
	set := l.binary(Mul, l.binary(And, line, constant(int64(c.Sets()-1)), 64), constant(int64(c.Ways)), 64)
	way := func(n int) cell { return cell{mem.AddressOf(&c.Tags[n]), &set, 8} }

	var tags, foundBefore [mostWays]value
	hit = constant(0)
	for n := range c.Ways {
		tags[n], foundBefore[n] = l.peek(way(n)), hit
		hit = l.binary(Or, hit, l.compare(ir.EQ, tags[n], tag, 64), 1)
	}
	if !fill && c.Ways == 1 {
		return hit
	}
	// The line goes to the front, and those that stood before it move back.
	moves := l.binary(Or, hit, truth(fill), 1)
	for n := range c.Ways {
		l.poke(way(n), l.choose(l.binary(And, moves, l.not(foundBefore[n]), 1), tag, tags[n], 64))
		tag = tags[n]
	}
	return hit
}

// timeFetch touches the lines of the instruction, unless the one before has just done so.
func (l *Lifter) timeFetch() {
	c := l.Timer.Clock.Fetch
	if c == nil {
		return
	}
	for _, address := range [...]uint64{l.in.PC, l.in.PC + uint64(l.in.Length) - 1} {
		if line := address/uint64(c.Line) + 1; line != l.line {
			l.line = line
			l.loseIf(l.not(l.touch(c, constant(int64(address)), true)), core.InstructionCache, c.Miss)
		}
	}
}

// timeAccesses charges for the data cache and for slow memory.
func (l *Lifter) timeAccesses() {
	c, summary := l.Timer.Clock.Data, l.in.Base.Summary()
	if summary.Accesses == 0 || c == nil && len(l.Timer.Slow) == 0 {
		return
	}
	// What is conditional, far or in pieces does not match the list.
	if len(l.accesses) != summary.Accesses || summary.Far || summary.Ordered || !l.isStraight() {
		l.failed = true
		return
	}
	for _, access := range l.accesses {
		address := l.addressOf(access)
		for _, slow := range l.Timer.Slow {
			inside := l.compare(ir.ULT, l.binary(Sub, address, constant(int64(slow.Base)), 64), constant(int64(slow.Size)), 64)
			l.loseIf(inside, core.WaitStates, slow.Wait)
		}
		if c != nil && access.Code == Store {
			l.timeStore(c, address, int64(access.From))
		} else if c != nil {
			l.timeLoad(c, address, int64(access.From))
		}
	}
}

func storeCells(c *core.Cache, n int) (address, bytes cell) {
	return cell{address: mem.AddressOf(&c.Stores[n].Address), size: 8}, cell{address: mem.AddressOf(&c.Stores[n].Bytes), size: 8}
}

func (l *Lifter) timeLoad(c *core.Cache, address value, bytes int64) {
	hit, overlaps := l.touch(c, address, true), constant(0)
	l.loseIf(l.not(hit), core.DataCache, c.Miss)
	for n := range l.step.Reload.Stores {
		addressCell, bytesCell := storeCells(c, n)
		start, size := l.peek(addressCell), l.peek(bytesCell)
		below := l.compare(ir.ULT, address, l.binary(Add, start, size, 64), 64)
		above := l.compare(ir.ULT, start, l.binary(Add, address, constant(bytes), 64), 64)
		stored := l.compare(ir.NE, size, constant(0), 64)
		overlaps = l.binary(Or, overlaps, l.binary(And, l.binary(And, below, above, 1), stored, 1), 1)
	}
	l.loseIf(l.binary(And, hit, overlaps, 1), core.DataCache, l.step.Reload.Cycles)
}

func (l *Lifter) timeStore(c *core.Cache, address value, bytes int64) {
	allocates := c.Allocates != 0
	hit := l.touch(c, address, allocates)
	l.loseIf(l.not(hit), core.DataCache, c.Allocates*c.Miss)
	size := l.choose(l.binary(Or, hit, truth(allocates), 1), constant(bytes), constant(0), 64)
	for n := range c.Window {
		addressCell, bytesCell := storeCells(c, n)
		earlier, earlierSize := l.peek(addressCell), l.peek(bytesCell)
		l.poke(addressCell, address)
		l.poke(bytesCell, size)
		address, size = earlier, earlierSize
	}
}
