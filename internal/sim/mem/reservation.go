package mem

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// GuardSize is how many inaccessible bytes lie on each side of a Guarded space, so that a small
// offset may be added to an address after it has been checked.
const GuardSize = 64 << 10

// WideGuardSize takes its place on RV64 if the host has the addresses, so that a scaled index may be added too.
const WideGuardSize = 1 << 42

// WidestSpace is what Linux gives a process under Sv39.
const WidestSpace = 1 << 38

// Wide guards only save time, so few spaces have them, lest others find no addresses.
const mostWideSpaces = 4

var wideSpaces atomic.Int32

// lowBases are where a space is put if it can be. Their reservations do not overlap, so Go's heap is in one at most.
var lowBases = [...]uint64{5 << 40, 16 << 40}

// layout is that of a reservation: a guard, the data, a guard, and the table of pages.
type layout struct {
	// base is where the data must lie, or zero for anywhere.
	base               uint64
	below, size, above uint64
}

// layoutsFor lists those of a space, the best first. The host may limit virtual memory, or have few address bits.
func layoutsFor(xlen int, wide bool) (layouts []layout) {
	if wide {
		for _, base := range lowBases {
			layouts = append(layouts, layout{base, WideGuardSize, WidestSpace, base})
		}
		layouts = append(layouts, layout{0, WideGuardSize, WidestSpace, WideGuardSize})
	}
	for size := uint64(WidestSpace); size >= 1<<32; size /= 4 {
		if xlen == 64 || size == 1<<32 {
			layouts = append(layouts, layout{0, GuardSize, size, GuardSize})
		}
	}
	return layouts
}

// reserveBest gives s its addresses.
func (s *Space) reserveBest(xlen int) (err error) {
	// The count is raised for as long as this tries, so that others at the same time see it.
	defer wideSpaces.Add(-1)
	mayBeWide := wideSpaces.Add(1) <= mostWideSpaces && xlen == 64 && Guarded()
	for _, s.layout = range layoutsFor(xlen, mayBeWide) {
		if err = s.reserveAsLaidOut(); err == nil {
			if s.HasWideGuards() {
				wideSpaces.Add(1)
			}
			return nil
		}
	}
	return fmt.Errorf("cannot reserve %d GiB of address space for the program: %w", s.layout.size>>30, err)
}

func (s *Space) reserveAsLaidOut() error {
	l := s.layout
	table := l.below + l.size + l.above
	host, err := reserve(max(l.base, l.below)-l.below, table+l.size>>PageBits)
	if err != nil {
		return err
	}
	if l.base != 0 && AddressOf(&host[l.below]) != l.base {
		return errors.Join(ErrRange, release(host))
	}
	if err := protect(host[table:], Read|storable); err != nil {
		return errors.Join(err, release(host))
	}
	s.host, s.data, s.pages = host, host[l.below:l.below+l.size], asPerms(host[table:])
	return nil
}

// Close returns the memory to the host. Slices of it must not be used afterwards.
func (s *Space) Close() error {
	host := s.host
	if host == nil {
		return nil
	}
	if s.HasWideGuards() {
		wideSpaces.Add(-1)
	}
	s.host, s.data, s.pages = nil, nil, nil
	return release(host)
}

// HasWideGuards reports whether WideGuardSize bytes on each side of the space are inaccessible.
func (s *Space) HasWideGuards() bool { return s.layout.below == WideGuardSize }

// IsGuardedUpToBase reports whether the upper guard is as long as Base is high. Then Base will do as a limit on addresses.
func (s *Space) IsGuardedUpToBase() bool { return s.layout.base != 0 }
