// Package mem is a guest's memory: one flat reservation of host address space, in which a guest
// address is an offset, and a table with a byte of permissions for each page.
//
// Go code checks the table. Where the space is Guarded, the host's page protections mirror it, so
// generated code may instead check only that an address is below Size, and catch the signal.
//
// Harts on several goroutines may share a Space while its mappings stay as they are and none of
// them is both writable and executable.
package mem

import (
	"errors"
	"math"
	"os"
	"sync"
)

// The guest's page size.
const (
	PageBits = 12
	PageSize = 1 << PageBits
)

// New memory gets the host's huge pages, which spare a program with large arrays most of its faults and misses of
// the TLB. Its ends do not, since a small program touches little else, nor does a vast mapping, which is likely to be sparse.
const smallEnds, mostHuge = 256 << 10, 1 << 30

// Perm is a set of permissions.
type Perm uint8

// The permissions. Write and Exec imply Read.
const (
	Read Perm = 1 << iota
	Write
	Exec

	mapped
	storable  // Write, and not watched: a store needs no further thought
	holdsCode // watched because an engine has translated some of it
	device    // watched on behalf of the machine

	permissions = Read | Write | Exec
	watches     = holdsCode | device
)

// ErrLimit reports that a mapping would exceed Space.Limit.
var ErrLimit = errors.New("the memory limit is reached")

// ErrRange reports addresses that are outside the space, or not mapped when they must be.
var ErrRange = errors.New("the addresses are outside the guest's memory")

// Space is a guest's address space.
type Space struct {
	// Limit is the most accessible memory that may be mapped at once, in bytes.
	Limit uint64
	// Far is the sparse 64-bit memory that extends this one.
	Far Far
	// Updating is held for an atomic access that the host cannot make in one instruction.
	Updating sync.Mutex

	layout  layout
	host    []byte // the whole reservation
	data    []byte
	pages   []Perm
	used    uint64
	ceiling uint64 // no page from here up to the last top given to FindFree is free

	// pins are held by those who read code on other goroutines. mutableCode says that some page has been both writable and executable.
	pins        sync.RWMutex
	mutableCode bool

	stale     bool
	overwrite map[uint64]int // how often a store has hit each page of code
}

// New reserves an empty space for a guest with 32-bit or 64-bit addresses. The caller must Close it.
func New(xlen int) (*Space, error) {
	s := &Space{Limit: math.MaxUint64, overwrite: map[uint64]int{}}
	if err := s.reserveBest(xlen); err != nil {
		return nil, err
	}
	s.ceiling, s.Far.Limit, s.Far.near = s.Size(), DefaultFarLimit, s
	return s, nil
}

// Size returns the power of two that all guest addresses are below: 4 GiB on RV32.
func (s *Space) Size() uint64 { return uint64(len(s.data)) }

// Used returns how many bytes are mapped and accessible.
func (s *Space) Used() uint64 { return s.used }

// PageDown rounds an address down to a page boundary.
func PageDown(address uint64) uint64 { return address &^ (PageSize - 1) }

// PageUp rounds an address up to a page boundary.
func PageUp(address uint64) uint64 { return PageDown(address + PageSize - 1) }

// span returns the table entries of the pages that some bytes touch.
func (s *Space) span(address, size uint64) (pages []Perm, ok bool) {
	if size == 0 {
		return nil, true
	}
	if address > s.Size() || size > s.Size()-address {
		return nil, false
	}
	return s.pages[address>>PageBits : PageUp(address+size)>>PageBits], true
}

func (s *Space) all(address, size uint64, want Perm) bool {
	pages, ok := s.span(address, size)
	for _, p := range pages {
		if p&want != want {
			return false
		}
	}
	return ok
}

// Allows reports whether all the bytes are mapped, with at least the given permissions.
func (s *Space) Allows(address, size uint64, perm Perm) bool {
	return s.all(address, size, perm|mapped)
}

// PermAt returns the permissions of an address, which are none if it is not mapped.
func (s *Space) PermAt(address uint64) Perm {
	if address >= s.Size() {
		return 0
	}
	return s.pages[address>>PageBits] & permissions
}

// IsFree reports whether the bytes are inside the space and none of them is mapped.
func (s *Space) IsFree(address, size uint64) bool {
	pages, ok := s.span(address, size)
	for _, p := range pages {
		if p != 0 {
			return false
		}
	}
	return ok
}

// Map gives perm to the pages that the bytes touch. Those not yet mapped hold zeros; the others
// keep their contents.
func (s *Space) Map(address, size uint64, perm Perm) error {
	if perm != 0 {
		perm |= Read
	}
	if perm&Write != 0 {
		perm |= storable
	}
	return s.assign(address, size, perm|mapped)
}

// Share makes pages that are mapped without any permission those of a file, if the space is Guarded.
// The caller must give no permission to a page past the file's end, since the host would fault there.
func (s *Space) Share(address, size uint64, file *os.File, offset int64) error {
	return share(s.pageBytes(address, size), file, offset)
}

// Unmap discards the pages that the bytes touch, whether or not they are mapped.
func (s *Space) Unmap(address, size uint64) error {
	if err := s.assign(address, size, 0); err != nil || size == 0 {
		return err
	}
	s.ceiling = max(s.ceiling, PageUp(address+size))
	return discard(s.pageBytes(address, size))
}

func (s *Space) pageBytes(address, size uint64) []byte {
	return s.data[PageDown(address):PageUp(address+size)]
}

func (s *Space) assign(address, size uint64, entry Perm) error {
	pages, ok := s.span(address, size)
	if !ok {
		return ErrRange
	}
	if len(pages) == 0 {
		return nil
	}
	s.pins.Lock()
	defer s.pins.Unlock()
	used, before := s.used, Perm(0)
	for _, p := range pages {
		used += (uint64(entry&Read) - uint64(p&Read)) * PageSize
		before |= p
	}
	if used > s.used && used > s.Limit {
		return ErrLimit
	}
	if err := protect(s.pageBytes(address, size), entry); err != nil {
		return err
	}
	if entry&Write != 0 && before == 0 && size > 2*smallEnds && size <= mostHuge {
		adviseHuge(s.Base()+uintptr(PageDown(address))+smallEnds, len(pages)*PageSize-2*smallEnds)
	}
	for i := range pages {
		pages[i] = entry
	}
	s.used = used
	s.stale = s.stale || before&Exec != 0
	s.mutableCode = s.mutableCode || entry&(Write|Exec) == Write|Exec
	return nil
}

// HasMutableCode reports whether a store could ever have changed an instruction.
func (s *Space) HasMutableCode() bool { return s.mutableCode }

// Pin makes all changes to the mappings wait for Unpin. Until then another goroutine may fetch code, unless that is mutable.
func (s *Space) Pin() { s.pins.RLock() }

// Unpin may be called on any goroutine.
func (s *Space) Unpin() { s.pins.RUnlock() }

// FindFree returns the highest page-aligned address at which size bytes are free between bottom
// and top. No call may give a higher top than an earlier one.
func (s *Space) FindFree(bottom, top, size uint64) (address uint64, ok bool) {
	s.ceiling = min(s.ceiling, top)
	for s.ceiling > bottom && s.pages[s.ceiling>>PageBits-1] != 0 {
		s.ceiling -= PageSize
	}
	if size > top {
		return 0, false
	}
	end := s.ceiling
	for address = end; address > bottom; {
		address -= PageSize
		if s.pages[address>>PageBits] != 0 {
			end = address
		} else if end-address >= size {
			return address, true
		}
	}
	return 0, false
}
