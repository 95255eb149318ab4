package mem

// A store to a watched page faults before it has any effect, although the guest may write there.
// The machine notices, ends the watch, and lets the instruction run again.

// maxOverwrites is how many stores may hit a page of code before it is taken to hold data too.
// From then on only fence.i makes changes to its code visible, as on hardware.
const maxOverwrites = 64

// NoteCode records that an engine has translated the instructions in these bytes, so that
// changing them makes the code Stale.
func (s *Space) NoteCode(address, size uint64) {
	for page := PageDown(address); page < address+size; page += PageSize {
		if s.PermAt(page)&Write != 0 && s.overwrite[page] < maxOverwrites {
			s.watch(page, holdsCode)
		}
	}
}

// Watch makes stores to the page of a writable address fault, until Unwatch.
func (s *Space) Watch(address uint64) {
	if s.PermAt(address)&Write != 0 {
		s.watch(address, device)
	}
}

func (s *Space) watch(address uint64, reason Perm) {
	entry := &s.pages[address>>PageBits]
	if *entry&reason != 0 {
		return
	}
	s.pins.Lock()
	defer s.pins.Unlock()
	// If the host refuses, the page stays unwatched, which fence.i and polling make up for.
	if *entry&storable == 0 || protect(s.pageBytes(address, 1), Read) == nil {
		*entry = *entry&^storable | reason
	} else {
		s.overwrite[PageDown(address)] = maxOverwrites
	}
}

// Unwatch ends any watch on the page of an address, and reports whether there was one.
func (s *Space) Unwatch(address uint64) bool {
	if address >= s.Size() {
		return false
	}
	entry := &s.pages[address>>PageBits]
	if *entry&watches == 0 || protect(s.pageBytes(address, 1), Read|storable) != nil {
		return false
	}
	s.pins.Lock()
	defer s.pins.Unlock()
	if *entry&holdsCode != 0 {
		s.stale = true
		s.overwrite[PageDown(address)]++
	}
	*entry = *entry&^watches | storable
	return true
}

// Stale reports whether executable memory may have changed since the last call.
func (s *Space) Stale() bool {
	if !s.stale {
		return false
	}
	s.stale = false
	return true
}

// Fence is fence.i: it makes the code Stale if the guest may have changed some unnoticed.
func (s *Space) Fence() {
	for _, count := range s.overwrite {
		s.stale = s.stale || count >= maxOverwrites
	}
}
