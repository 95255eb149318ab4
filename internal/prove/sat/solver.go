// Package sat decides Boolean formulas within a budget counted in steps, so that an answer never depends on the
// speed of the machine. Formulas are built as a Circuit; the solver behind it learns clauses from conflicts, with
// watched literals, activity-ordered decisions, saved phases and restarts.
package sat

import "slices"

// Lit is a variable or its negation: twice the variable's number, plus one if negated.
type Lit int32

// Not returns the opposite literal.
func (l Lit) Not() Lit { return l ^ 1 }

func (l Lit) variable() int32 { return int32(l >> 1) }
func (l Lit) negated() bool   { return l&1 != 0 }

// Answer is what a search found.
type Answer uint8

// The answers.
const (
	OutOfSteps Answer = iota
	Satisfiable
	Unsatisfiable
)

// clauseRef is the index in solver.arena of a clause's length, which its literals follow.
type clauseRef int32

const noClause clauseRef = -1

type watch struct {
	clause  clauseRef
	blocker Lit // another literal of the clause; while it is true the clause need not be read
}

type solver struct {
	arena   []Lit
	watches [][]watch // by literal: the clauses to visit when it becomes false
	truth   []int8    // by literal: 1, -1, or 0 while unassigned

	level  []int32
	reason []clauseRef
	phase  []bool
	seen   []bool
	order  activityHeap

	trail      []Lit
	decisions  []int // where each level starts on the trail
	propagated int
	learnt     []Lit
	touched    []Lit

	contradictory bool
	steps         int // what is left of the budget
}

func (s *solver) newVariable() Lit {
	v := int32(len(s.level))
	s.watches = append(s.watches, nil, nil)
	s.truth = append(s.truth, 0, 0)
	s.level = append(s.level, 0)
	s.reason = append(s.reason, noClause)
	s.phase = append(s.phase, false)
	s.seen = append(s.seen, false)
	s.order.add(v)
	return Lit(2 * v)
}

func (s *solver) literals(c clauseRef) []Lit { return s.arena[c+1 : c+1+clauseRef(s.arena[c])] }

// addClause requires that one of the literals, which must be of distinct variables, is true.
func (s *solver) addClause(lits ...Lit) {
	s.backtrack(0)
	open := s.learnt[:0]
	for _, l := range lits {
		if s.truth[l] > 0 {
			return
		}
		if s.truth[l] == 0 {
			open = append(open, l)
		}
	}
	s.learnt = open
	switch len(open) {
	case 0:
		s.contradictory = true
	case 1:
		s.assign(open[0], noClause)
	default:
		s.attach(open)
	}
}

func (s *solver) attach(lits []Lit) clauseRef {
	c := clauseRef(len(s.arena))
	s.arena = append(append(s.arena, Lit(len(lits))), lits...)
	s.watches[lits[0]] = append(s.watches[lits[0]], watch{c, lits[1]})
	s.watches[lits[1]] = append(s.watches[lits[1]], watch{c, lits[0]})
	return c
}

func (s *solver) assign(l Lit, reason clauseRef) {
	s.truth[l], s.truth[l.Not()] = 1, -1
	s.level[l.variable()], s.reason[l.variable()] = int32(len(s.decisions)), reason
	s.trail = append(s.trail, l)
}

func (s *solver) backtrack(level int) {
	if len(s.decisions) <= level {
		return
	}
	start := s.decisions[level]
	for _, l := range s.trail[start:] {
		s.truth[l], s.truth[l.Not()] = 0, 0
		s.phase[l.variable()] = !l.negated()
		s.order.restore(l.variable())
	}
	s.trail, s.decisions, s.propagated = s.trail[:start], s.decisions[:level], start
}

// propagate draws the consequences of the trail, and returns a clause that it makes false, if any.
func (s *solver) propagate() clauseRef {
	for s.propagated < len(s.trail) {
		falsified := s.trail[s.propagated].Not()
		s.propagated++
		list := s.watches[falsified]
		s.steps -= 1 + len(list)
		kept := 0
		for i, w := range list {
			if s.truth[w.blocker] <= 0 {
				lits := s.literals(w.clause)
				if lits[0] == falsified {
					lits[0], lits[1] = lits[1], lits[0]
				}
				w.blocker = lits[0]
				if s.truth[lits[0]] <= 0 && s.moveWatch(w, lits) {
					continue
				}
				switch s.truth[lits[0]] {
				case 0:
					s.assign(lits[0], w.clause)
				case -1:
					s.watches[falsified] = append(list[:kept], list[i:]...)
					return w.clause
				}
			}
			list[kept] = w
			kept++
		}
		s.watches[falsified] = list[:kept]
	}
	return noClause
}

// moveWatch replaces lits[1], which is false, by a literal that is not.
func (s *solver) moveWatch(w watch, lits []Lit) bool {
	for k := 2; k < len(lits); k++ {
		if s.truth[lits[k]] >= 0 {
			lits[1], lits[k] = lits[k], lits[1]
			s.watches[lits[1]] = append(s.watches[lits[1]], w)
			return true
		}
	}
	return false
}

// learn resolves a conflict back to its first unique implication point, and jumps to where the result propagates.
func (s *solver) learn(conflict clauseRef) {
	learnt := append(s.learnt[:0], 0)
	pending, at := 0, len(s.trail)
	for lits := s.literals(conflict); ; {
		for _, l := range lits {
			v := l.variable()
			if s.seen[v] || s.level[v] == 0 {
				continue
			}
			s.seen[v] = true
			s.order.bump(v)
			if int(s.level[v]) == len(s.decisions) {
				pending++
			} else {
				learnt = append(learnt, l)
			}
		}
		for at--; !s.seen[s.trail[at].variable()]; at-- {
		}
		pivot := s.trail[at]
		s.seen[pivot.variable()] = false
		if pending--; pending == 0 {
			learnt[0] = pivot.Not()
			break
		}
		lits = s.literals(s.reason[pivot.variable()])[1:]
	}
	s.touched = append(s.touched[:0], learnt[1:]...)
	learnt = learnt[:1+len(slices.DeleteFunc(learnt[1:], s.implied))]
	for _, l := range s.touched {
		s.seen[l.variable()] = false
	}
	s.learnt = learnt
	s.order.decay()

	if len(learnt) == 1 {
		s.backtrack(0)
		s.assign(learnt[0], noClause)
		return
	}
	for k := 2; k < len(learnt); k++ {
		if s.level[learnt[k].variable()] > s.level[learnt[1].variable()] {
			learnt[1], learnt[k] = learnt[k], learnt[1]
		}
	}
	s.backtrack(int(s.level[learnt[1].variable()]))
	s.assign(learnt[0], s.attach(learnt))
}

// implied reports whether the other literals of the clause being learnt make l redundant.
func (s *solver) implied(l Lit) bool {
	reason := s.reason[l.variable()]
	if reason == noClause {
		return false
	}
	for _, cause := range s.literals(reason)[1:] {
		if v := cause.variable(); !s.seen[v] && s.level[v] != 0 {
			return false
		}
	}
	return true
}

// solve looks for an assignment in which the assumptions hold. If there is one, it stays in s.truth.
func (s *solver) solve(assumptions []Lit) Answer {
	s.backtrack(0)
	interval := 64
	for conflicts := 0; !s.contradictory; {
		if conflict := s.propagate(); conflict != noClause {
			if len(s.decisions) == 0 {
				s.contradictory = true
				break
			}
			s.learn(conflict)
			conflicts++
			continue
		}
		if s.steps <= 0 {
			return OutOfSteps
		}
		if conflicts >= interval {
			conflicts, interval = 0, interval+interval/8
			s.backtrack(0)
		}
		if level := len(s.decisions); level < len(assumptions) {
			l := assumptions[level]
			if s.truth[l] < 0 {
				break
			}
			s.decide(l)
		} else if l, ok := s.nextDecision(); ok {
			s.decide(l)
		} else {
			return Satisfiable
		}
	}
	return Unsatisfiable
}

func (s *solver) decide(l Lit) {
	s.decisions = append(s.decisions, len(s.trail))
	if s.truth[l] == 0 {
		s.assign(l, noClause)
	}
}

func (s *solver) nextDecision() (Lit, bool) {
	for len(s.order.heap) > 0 {
		v := s.order.pop()
		if l := Lit(2 * v); s.truth[l] == 0 {
			if !s.phase[v] {
				l = l.Not()
			}
			return l, true
		}
	}
	return 0, false
}
