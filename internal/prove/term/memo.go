package term

import (
	"encoding/binary"
	"slices"
	"sync"
)

// memo holds the answers of ProveOnce. Each is worked out by the first goroutine that asks.
var memo struct {
	sync.Mutex
	answers map[string]func() (Verdict, []uint64)
}

// mostRemembered bounds the memory of a process that compiles for long. A large program asks some hundreds of questions.
const mostRemembered = 1 << 14

// ProveOnce is Prove, but remembers its answers for the whole process. Comparing and suggesting build one program
// many times, and a proof that runs out of steps would take its seconds in each.
func ProveOnce(wanted, candidate Term, steps int) (verdict Verdict, counterexample []uint64) {
	key := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(steps)), uint64(len(wanted)))
	key = candidate.AppendKey(wanted.AppendKey(key))
	memo.Lock()
	answer := memo.answers[string(key)]
	if answer == nil {
		if memo.answers == nil || len(memo.answers) == mostRemembered {
			memo.answers = map[string]func() (Verdict, []uint64){}
		}
		answer = sync.OnceValues(func() (Verdict, []uint64) { return Prove(wanted, candidate, steps) })
		memo.answers[string(key)] = answer
	}
	memo.Unlock()
	verdict, counterexample = answer()
	return verdict, slices.Clone(counterexample)
}
