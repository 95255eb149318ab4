package mc

// arena allocates in batches. What it hands out never moves, so streams are joined by copying only pointers.
type arena[T fragment | fixup | SymbolInfo] struct {
	spare []T
	batch int
}

func (a *arena[T]) add(item *T) *T {
	if len(a.spare) == 0 {
		a.batch = min(2*a.batch+1, 256) // an object may have thousands of tiny sections
		a.spare = make([]T, a.batch)
	}
	kept := &a.spare[0]
	*kept, a.spare = *item, a.spare[1:]
	return kept
}
