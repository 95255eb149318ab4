package idiom

import (
	"rivet/internal/base/reuse"
	"rivet/internal/ir"
)

// use is an operand. That of a phi is placed at the end of the block that it comes from.
type use struct {
	user  id
	order int32
}

// users lists the uses of every value, once some choice needs them.
type users struct {
	ready bool
	ends  []int32
	all   []use
}

func (m *Matcher) usesOf(v id) []use {
	u, f := &m.users, m.f
	if !u.ready {
		u.ready, u.ends = true, f.CountUses(u.ends)
		total := int32(0)
		for i, count := range u.ends {
			u.ends[i], total = total, total+count
		}
		u.all = reuse.Zeroed(u.all, int(total))
		for user := range m.values {
			if in := f.Inst(user); in.Block != ir.NoBlock || in.Op == ir.OpBuild {
				m.addUses(user)
			}
		}
	}
	return u.all[u.ends[v-1]:u.ends[v]]
}

func (m *Matcher) addUses(user id) {
	u, f := &m.users, m.f
	for i, arg := range f.Args(user) {
		at := user
		if f.Op(user) == ir.OpPhi {
			at = f.Terminator(f.Incoming(user)[i])
		}
		u.all[u.ends[arg]] = use{user, m.nodes[at].order}
		u.ends[arg]++
	}
}
