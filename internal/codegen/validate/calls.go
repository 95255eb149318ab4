package validate

import (
	"slices"
	"strings"

	"rivet/internal/base/bitvec"
	"rivet/internal/ir"
	"rivet/internal/ir/eval"
)

// event is something that the original did which can be seen from outside.
type event struct {
	kind   eventKind
	target bitvec.Vec // the callee's address, or the instruction's number
	params []ir.Param // how the values are passed
	values []datum    // the arguments, or what is returned

	memory []published
	lent   []*object // the stack objects that the arguments point into

	resultParam ir.Param
	result      bitvec.Vec
}

type eventKind uint8

const (
	callEvent eventKind = iota
	instructionEvent
	returnEvent
)

func (k eventKind) String() string {
	return [...]string{"a call", "an instruction with effects", "the return"}[k]
}

func (r *run) call(in *ir.Inst) (datum, error) {
	if callee := r.f.Callee(r.at); callee != nil {
		switch {
		case !r.sites[siteOf(r.f, r.at)]:
			return r.library(callee.Name, in)
		case ir.IntrinsicName(callee.Name) != "", strings.HasPrefix(callee.Name, "__rivet_far_"), callee.Name == "sqrt", callee.Name == "sqrtf":
			return datum{}, errOpaque // a pass may compute these in place
		}
	}
	sig := &r.f.Calls[in.Aux].Signature
	byValue := slices.ContainsFunc(sig.Params, func(p ir.Param) bool { return p.Attr&ir.AttrByVal != 0 })
	if r.args[0].isUnknown() || byValue {
		return datum{}, errOpaque
	}
	return r.happen(event{kind: callEvent, target: r.args[0].Vec, params: sig.Params, values: r.args[1:], resultParam: sig.Result})
}

func (r *run) leave() error {
	e := event{kind: returnEvent, values: r.args}
	if result := r.f.Sig.Result; len(r.args) == 1 {
		e.params = []ir.Param{result}
	} else if len(r.args) > 1 {
		e.params = leaves(nil, result)
	}
	if _, err := r.happen(e); err != nil {
		return err
	}
	return errDone
}

// happen records an event of the original, or matches one of a later form against the next that was recorded.
func (r *run) happen(e event) (datum, error) {
	if r.exacting {
		return r.record(e), nil
	}
	want := &r.events[r.met]
	if e.kind != want.kind || !e.target.Equal(want.target) {
		return datum{}, r.undefined("it comes to %s (%s), where it came to %s (%s)", e.kind, e.target, want.kind, want.target)
	}
	values, ok := r.flatten(want.params, want.values, e.params)
	results, resultFits := r.flatten([]ir.Param{want.resultParam}, []datum{{Vec: want.result}}, leaves(nil, e.resultParam))
	if !ok || !resultFits || len(values) != len(e.values) {
		return datum{}, errOpaque
	}
	for i, value := range values {
		if got := r.send(e.values[i].Vec, e.params[i], &value); !value.allows(got) {
			return datum{}, r.undefined("value %d of %s is %s, and it was %s", i+1, e.kind, got, value.Vec)
		}
	}
	if e.kind != instructionEvent {
		if err := r.comparePublished(want.memory, "at "+e.kind.String()); err != nil {
			return datum{}, err
		}
	}
	if r.met++; r.met == len(r.events) {
		return datum{}, errDone
	}
	r.pass(want)
	var result datum
	for _, part := range results {
		result = part.concat(result)
	}
	return datum{Vec: r.receive(result.Vec, e.resultParam, r.f.Type(r.at))}, nil
}

func (r *run) record(e event) datum {
	e.values = slices.Clone(e.values)
	for i, value := range e.values {
		if o, _ := r.find(value.Uint64(), 0); e.kind == callEvent && e.params[i].Type.IsPtr() && !value.isUnknown() && o.isStack() {
			e.lent = append(e.lent, o)
		}
	}
	if e.kind != instructionEvent {
		e.memory = r.publish(e.lent)
	}
	e.result = r.draw(e.resultParam.Type)
	r.events = append(r.events, e)
	r.pass(&e)
	return datum{Vec: e.result}
}

// pass lets the world change as an event may have changed it.
func (r *run) pass(e *event) {
	if e.kind == callEvent {
		r.calls++
		r.newEpoch(e.lent)
	}
}

// leaves appends the scalars and vectors that p is made of.
func leaves(list []ir.Param, p ir.Param) []ir.Param {
	switch {
	case p.Type.IsAggregate():
		for i := range int(p.Type.Aggregate().Len) {
			list = leaves(list, ir.Param{Type: p.Type.Aggregate().Field(i)})
		}
	case p.Type != ir.Void:
		list = append(list, p)
	}
	return list
}

// flatten turns the values of the original's parameters into those of a later form's, which the calling convention
// may have split into members and halves. It fails where that has passed something through memory.
func (r *run) flatten(params []ir.Param, values []datum, flat []ir.Param) (result []datum, ok bool) {
	next := func(test func(ir.Type) bool) bool { return len(result) < len(flat) && test(flat[len(result)].Type) }
	word, xlen := func(t ir.Type) bool { return t == ir.Int(r.set.XLEN) }, r.set.XLEN
	for i, p := range params {
		if next(func(t ir.Type) bool { return t == p.Type }) {
			result = append(result, values[i])
			continue
		}
		start := 0
		for _, leaf := range leaves(nil, p) {
			width := eval.Width(leaf.Type)
			value := values[i].extract(start, width)
			start += width
			switch {
			case next(func(t ir.Type) bool { return t == leaf.Type || !leaf.Type.IsVector() && t == leaf.Type.AsInt() }):
				result = append(result, value)
			case width == 2*xlen && !leaf.Type.IsVector() && next(word):
				if result = append(result, value.extract(0, xlen)); !next(word) {
					return nil, false
				}
				result = append(result, value.extract(xlen, xlen))
			default:
				return nil, false
			}
		}
	}
	return result, len(result) == len(flat)
}

// extended returns an integer in a register, if the calling convention says what its upper bits are.
func (r *run) extended(bits bitvec.Vec, p ir.Param) (bitvec.Vec, bool) {
	if r.form == Typed || !p.Type.IsInt() || p.Attr&(ir.AttrSExt|ir.AttrZExt) == 0 {
		return bits, false
	}
	return choose(p.Attr&ir.AttrSExt != 0, bits.SExt(r.set.XLEN), bits.ZExt(r.set.XLEN)), true
}

// receive returns a parameter or a result as it arrives in a value of type t.
func (r *run) receive(bits bitvec.Vec, p ir.Param, t ir.Type) bitvec.Vec {
	bits, _ = r.extended(bits, p)
	return fit(bits, eval.Width(t))
}

// send returns the bits of an operand that the other side may read, and widens what they should be to match.
func (r *run) send(bits bitvec.Vec, p ir.Param, want *datum) bitvec.Vec {
	if whole, ok := r.extended(want.Vec, p); ok && !want.isUnknown() {
		want.Vec = whole
	}
	return fit(bits, want.Width())
}
