package spirv

import "maps"

type decoration uint32

const (
	decorSpecID        decoration = 1
	decorBufferBlock   decoration = 3
	decorRowMajor      decoration = 4
	decorArrayStride   decoration = 6
	decorMatrixStride  decoration = 7
	decorBuiltIn       decoration = 11
	decorNoPerspective decoration = 13
	decorFlat          decoration = 14
	decorLocation      decoration = 30
	decorComponent     decoration = 31
	decorIndex         decoration = 32
	decorBinding       decoration = 33
	decorSet           decoration = 34
	decorOffset        decoration = 35
	decorPerVertex     decoration = 5285
)

// decorations holds the first operand of each decoration of one thing.
type decorations map[decoration]uint32

func (d decorations) has(kind decoration) bool {
	_, ok := d[kind]
	return ok
}

// A member is a member of a struct type, or (by whole) anything with an id.
type member struct {
	of    id
	index uint32
}

func whole(n id) member { return member{n, ^uint32(0)} }

func (p *parser) decorate(in *instruction) {
	switch in.op {
	case opDecorate:
		p.addDecoration(whole(in.word(0)), in, 1)
	case opMemberDecorate:
		p.addDecoration(member{in.word(0), in.word(1)}, in, 2)
	case opDecorationGroup:
		p.define(in, 0)
	case opGroupDecorate:
		for _, target := range in.from(1) {
			maps.Copy(p.decorationsOf(whole(target)), p.decorations[whole(in.word(0))])
		}
	case opGroupMemberDecorate:
		for i := 1; i < len(in.operands); i += 2 {
			maps.Copy(p.decorationsOf(member{in.word(i), in.word(i + 1)}), p.decorations[whole(in.word(0))])
		}
	}
}

func (p *parser) addDecoration(target member, in *instruction, i int) {
	kind, value := decoration(in.word(i)), uint32(0)
	if kind > decorOffset && kind != decorPerVertex {
		return
	}
	if i+1 < len(in.operands) {
		value = in.word(i + 1)
	}
	p.decorationsOf(target)[kind] = value
}

func (p *parser) decorationsOf(target member) decorations {
	if p.decorations[target] == nil {
		p.decorations[target] = decorations{}
	}
	return p.decorations[target]
}
