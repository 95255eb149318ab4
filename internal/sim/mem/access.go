package mem

import "encoding/binary"

// Readable returns guest bytes in place, if the guest may read them all.
func (s *Space) Readable(address, size uint64) ([]byte, bool) { return s.slice(address, size, Read) }

// Storable returns guest bytes in place, if a store instruction may write them all: they are
// writable and not watched.
func (s *Space) Storable(address, size uint64) ([]byte, bool) {
	return s.slice(address, size, storable)
}

// Writable returns guest bytes in place for the machine to write on the guest's behalf, if the
// guest may write them all. It ends any watch on them.
func (s *Space) Writable(address, size uint64) ([]byte, bool) {
	if !s.all(address, size, storable) && s.all(address, size, Write) {
		for page := PageDown(address); page < address+size; page += PageSize {
			s.Unwatch(page)
		}
	}
	return s.Storable(address, size)
}

func (s *Space) slice(address, size uint64, want Perm) ([]byte, bool) {
	if ok := s.all(address, size, want); !ok || size == 0 {
		return nil, ok
	}
	return s.data[address : address+size : address+size], true
}

// Load reads a little-endian number of up to eight bytes, at any alignment.
func (s *Space) Load(address uint64, size int) (value uint64, ok bool) {
	bytes, ok := s.Readable(address, uint64(size))
	return littleEndian(bytes), ok
}

// Store writes a little-endian number of up to eight bytes, at any alignment, as a store
// instruction does.
func (s *Space) Store(address uint64, size int, value uint64) (ok bool) {
	bytes, ok := s.Storable(address, uint64(size))
	putLittleEndian(bytes, value)
	return ok
}

func littleEndian(bytes []byte) uint64 {
	var word [8]byte
	copy(word[:], bytes)
	return binary.LittleEndian.Uint64(word[:])
}

func putLittleEndian(bytes []byte, value uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], value)
	copy(bytes, word[:])
}

// Fetch returns the executable bytes at an address: eight, or fewer where they end.
func (s *Space) Fetch(address uint64) []byte {
	if code, ok := s.slice(address, 8, Exec); ok {
		return code
	}
	code, _ := s.slice(address, min(PageUp(address+1)-address, 8), Exec)
	return code
}

// Patch writes to mapped memory whatever its permissions, as a loader or a debugger does.
func (s *Space) Patch(address uint64, data []byte) error {
	if !s.all(address, uint64(len(data)), Read) {
		return ErrRange
	}
	s.pins.Lock()
	defer s.pins.Unlock()
	for len(data) > 0 {
		entry, size := s.pages[address>>PageBits], min(PageUp(address+1)-address, uint64(len(data)))
		page := s.pageBytes(address, size)
		if err := protect(page, Read|storable); err != nil {
			return err
		}
		copy(s.data[address:], data[:size])
		if err := protect(page, entry); err != nil {
			return err
		}
		s.stale = s.stale || entry&Exec != 0
		address, data = address+size, data[size:]
	}
	return nil
}
