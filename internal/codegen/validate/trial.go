package validate

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
	"rivet/internal/isa"
)

// trial is one run of the original, and the world that it ran in. The world is drawn as the run first looks at each
// part of it, since only then is it known whether a pointer, a count or a float belongs there.
type trial struct {
	*original
	set    *isa.Set
	random *rand.Rand

	objects
	drawn    map[place]byte // memory, as it was before the function wrote to it
	pointers []uint64       // those drawn so far, which later ones may alias

	arguments []datum
	events    []event
	steps     int
	// plain says that the run did nothing that lowering might spell out in a great many steps.
	plain bool
}

// The ways for a run to end, beside a difference.
var (
	// errOpaque says that nothing is known of what happens from here on.
	errOpaque = errors.New("the run cannot be followed further")
	errDone   = errors.New("the run has shown all that the original did")
)

// difference is something that a later form does and the original does not.
type difference struct {
	at   ir.Value
	what string
}

func (d *difference) Error() string { return d.what }

// newTrial runs the original, with its stack objects shared out as a later stage has them.
func (v *Validator) newTrial(o *original, later *stage, seed uint64, limit int) *trial {
	t := &trial{original: o, set: v.Set, random: rand.New(rand.NewPCG(seed, 1)), drawn: map[place]byte{}, plain: true}
	t.reset(&later.f)
	for _, p := range o.f.Sig.Params {
		if p.Type.IsScalable() || eval.Width(p.Type) > widestValue {
			return t
		}
		t.arguments = append(t.arguments, datum{Vec: t.drawArgument(p)})
	}
	r := t.newRun(o.f, Typed, limit)
	r.exacting = true
	for i, param := range o.f.Params {
		r.values[param] = t.arguments[i]
	}
	_ = r.execute() // however it ended, the events up to there stand
	t.steps = r.steps + 1
	return t
}

// slowdown bounds the steps that a later form takes for each plain step of the original. The longest expansions of
// one operation on 64 bits, such as a reversal of bits, take under a hundred.
const slowdown = 256

// replay runs a later form. It returns nil if that does what the original did, a difference, or errOpaque.
func (t *trial) replay(s *stage) error {
	if len(t.events) == 0 {
		return nil
	}
	r := t.newRun(&s.f, s.form, slowdown*t.steps)
	arguments, ok := r.flatten(t.f.Sig.Params, t.arguments, s.f.Sig.Params)
	if !ok {
		return errOpaque
	}
	for i, param := range s.f.Params {
		r.values[param].Vec = r.receive(arguments[i].Vec, s.f.Sig.Params[i], s.f.Type(param))
	}
	if err := r.execute(); err != errDone {
		return err
	}
	return nil
}

func (t *trial) describeArguments() string {
	texts := make([]string, len(t.arguments))
	for i, argument := range t.arguments {
		texts[i] = fmt.Sprint(argument.Vec)
	}
	return strings.Join(texts, ", ")
}

func (t *trial) drawArgument(p ir.Param) bitvec.Vec {
	if p.Type.IsPtr() && p.Attr&(ir.AttrNoAlias|ir.AttrByVal|ir.AttrSRet) != 0 {
		return bitvec.New(p.Type.Bits(), t.freshPointer())
	}
	return t.draw(p.Type)
}

// draw returns a value of a type. Most are small, since a loop over a large count would use up the steps.
func (t *trial) draw(typ ir.Type) bitvec.Vec {
	var whole bitvec.Vec
	switch {
	case typ.IsAggregate():
		for i := range int(typ.Aggregate().Len) {
			whole = t.draw(typ.Aggregate().Field(i)).Concat(whole)
		}
	case typ.IsVector():
		for range typ.Lanes() {
			whole = t.draw(typ.Elem()).Concat(whole)
		}
	case typ.IsPtr():
		return bitvec.New(typ.Bits(), t.drawPointer())
	case typ == ir.F32:
		return bitvec.New(32, uint64(math.Float32bits(float32(t.drawFloat()))))
	case typ == ir.F64:
		return bitvec.New(64, math.Float64bits(t.drawFloat()))
	case typ.Bits() > 0:
		return t.drawInteger(typ.Bits())
	}
	return whole
}

func (t *trial) drawInteger(width int) bitvec.Vec {
	r := t.random
	nearby := r.Int64N(3) - 1
	switch choice := r.IntN(8); {
	case choice < 2:
		return bitvec.FromInt(width, nearby)
	case choice < 4:
		return bitvec.FromInt(width, r.Int64N(24)-4)
	case choice < 6 && len(t.numbers) > 0:
		return bitvec.FromInt(width, t.numbers[r.IntN(len(t.numbers))]+nearby*r.Int64N(2))
	case choice == 6:
		power := width - 1 - r.IntN(2)*r.IntN(width) // the sign, half of the time
		return bitvec.New(width, 1).Shl(power).Add(bitvec.FromInt(width, nearby))
	}
	return bitvec.FromWords(width, r.Uint64(), r.Uint64())
}

// drawFloat mostly gives short fractions, whose products are exact whether they are fused or not.
func (t *trial) drawFloat() float64 {
	switch r := t.random; r.IntN(16) {
	case 0:
		return [...]float64{math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(0, -1)}[r.IntN(4)]
	case 1, 2:
		return r.NormFloat64() * 1e6
	default:
		return float64(r.IntN(65)-24) / 4
	}
}

// drawPointer mostly gives a new and well aligned pointer, but also null, one near another, and an odd one.
func (t *trial) drawPointer() uint64 {
	r, pointer := t.random, t.freshPointer()
	switch choice := r.IntN(16); {
	case choice == 0:
		return 0
	case choice < 4 && len(t.pointers) > 0:
		pointer = t.pointers[r.IntN(len(t.pointers))] + uint64(r.IntN(3))<<r.IntN(5)
	case choice == 4:
		pointer += 1 << r.IntN(3)
	}
	t.pointers = append(t.pointers, pointer)
	return pointer
}

func (t *trial) freshPointer() uint64 {
	return heapStart + t.random.Uint64N(heapEnd-heapStart)&^(objectAlign-1)
}

// junk returns bits that nobody has defined.
func junk(width int, salt uint64) bitvec.Vec {
	words := make([]uint64, (width+63)/64)
	for i := range words {
		words[i] = scramble(salt + uint64(i))
	}
	return bitvec.FromWords(width, words...)
}

func scramble(n uint64) uint64 {
	const mixer = 0x9e3779b97f4a7c15
	n = (n + 1) * mixer
	return (n ^ n>>29) * mixer
}

// fit cuts bits down to a width, or fills them up to it with junk.
func fit(bits bitvec.Vec, width int) bitvec.Vec {
	if bits.Width() >= width {
		return bits.Trunc(width)
	}
	return junk(width-bits.Width(), bits.Uint64()).Concat(bits)
}
