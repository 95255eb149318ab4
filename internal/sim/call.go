package sim

import (
	"context"
	"errors"

	"rivet/internal/sim/hart"
)

// returnAddress is where a called function returns to. Nothing is mapped there.
const returnAddress = 0xff0

var errReturned = errors.New("the function has returned")

// caller is the System of a function that is called by itself: it has no system calls.
type caller struct{ m *Machine }

func (c caller) Tick(context.Context) error { return nil }

func (c caller) Trap(_ context.Context, trap hart.Stop) error {
	if trap.Cause == hart.FetchFault && c.m.PC == returnAddress {
		return errReturned
	}
	return c.m.Fault(trap)
}

// Call runs the function at pc on the stack sp, with integer arguments from a0 on, until it returns
// or has run limit instructions (0 for no limit). It gives the number that ran, and a *Fault or a
// *Limit if it did not return. Results are left in the registers. Translations last between calls.
func (m *Machine) Call(ctx context.Context, pc, sp, limit uint64, args ...uint64) (instructions uint64, err error) {
	m.PC = pc
	m.SetX(hart.SP, sp)
	m.SetX(hart.RA, returnAddress)
	for i, arg := range args {
		m.SetX(hart.A0+hart.Slot(i), arg)
	}
	start := m.Retired()
	for err == nil && m.PC != returnAddress {
		most := uint64(longSlice)
		if done := m.Retired() - start; limit != 0 && done >= limit {
			return done, m.limit(StatusLimit, "the limit of %d instructions is reached", limit)
		} else if limit != 0 {
			most = limit - done
		}
		err = m.advance(ctx, caller{m}, most)
	}
	if errors.Is(err, errReturned) {
		err = nil
	}
	return m.Retired() - start, err
}
