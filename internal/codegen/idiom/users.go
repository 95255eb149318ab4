package idiom

import (
	"cmp"
	"slices"

	"rivet/internal/ir"
)

// use is an operand. That of a phi is placed at the end of the block that it comes from.
type use struct {
	user  id
	order int32
}

// users has the uses of every value. Few values are ever asked about, so each has only a chain of links, which starts
// at node.lastUse. When a chain is first asked for it is made a list, and lastUse becomes the negated index of that.
type users struct {
	links []link
	lists [][]use
	all   []use // the memory of the lists
}

type link struct {
	user            id
	operand, before int32
}

// usualUses is a little more than the workloads have for each value.
const usualUses = 2

// reset leaves placeholders, so that zero can end a chain.
func (u *users) reset(values int) {
	u.links = slices.Grow(u.links[:0], usualUses*values)
	u.links, u.lists, u.all = append(u.links, link{}), append(u.lists[:0], nil), u.all[:0]
}

func (u *users) add(n *node, user id, operand int) {
	u.links = append(u.links, link{user, int32(operand), n.lastUse})
	n.lastUse = int32(len(u.links) - 1)
}

// usesOf lists the uses of a value by the numbers of their users.
func (m *Matcher) usesOf(v id) []use {
	u, f, n := &m.users, m.f, &m.nodes[v]
	if n.lastUse > 0 {
		first := len(u.all)
		for i := n.lastUse; i != 0; i = u.links[i].before {
			l := u.links[i]
			at := l.user
			if f.Op(at) == ir.OpPhi {
				at = f.Terminator(f.Incoming(at)[l.operand])
			}
			u.all = append(u.all, use{l.user, m.nodes[at].order})
		}
		list := u.all[first:]
		slices.Reverse(list)
		slices.SortStableFunc(list, func(a, b use) int { return cmp.Compare(a.user, b.user) })
		n.lastUse, u.lists = -int32(len(u.lists)), append(u.lists, list)
	}
	return u.lists[-n.lastUse]
}
