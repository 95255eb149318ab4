package mem

import "sync"

// DefaultFarLimit is how much of the far space may be written unless Far.Limit is changed.
const DefaultFarLimit = 1 << 30

// Far is the memory that behaviours call far: a sparse 64-bit space that reads as zero until it
// is written. Its low 4 GiB are the ordinary memory, as is whatever an RV64 guest maps above them.
type Far struct {
	// Limit is the most memory that may be written, in bytes, counted in whole pages.
	Limit uint64

	near  *Space
	mutex sync.RWMutex
	pages map[uint64]*[PageSize]byte
}

// IsNear reports whether a far address lies in ordinary memory.
func (f *Far) IsNear(address uint64) bool { return address < 1<<32 || f.near.Allows(address, 1, 0) }

// page returns the sparse page of an address, or nil if there is none yet.
func (f *Far) page(address uint64) *[PageSize]byte {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	return f.pages[address>>PageBits]
}

func (f *Far) addPage(address uint64) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	switch {
	case f.pages[address>>PageBits] != nil:
		return nil
	case uint64(len(f.pages)+1)*PageSize > f.Limit:
		return ErrLimit
	case f.pages == nil:
		f.pages = map[uint64]*[PageSize]byte{}
	}
	f.pages[address>>PageBits] = new([PageSize]byte)
	return nil
}

// pieces calls visit for each part of data that lies within one page, until it returns an error.
func pieces(address uint64, data []byte, visit func(address uint64, piece []byte) error) error {
	for len(data) > 0 {
		size := min(PageSize-address%PageSize, uint64(len(data)))
		if err := visit(address, data[:size]); err != nil {
			return err
		}
		address, data = address+size, data[size:]
	}
	return nil
}

// Read fills data. It gives ErrRange if part of it is ordinary memory that cannot be read.
func (f *Far) Read(address uint64, data []byte) error {
	return pieces(address, data, func(address uint64, piece []byte) error {
		if page := f.page(address); page != nil {
			copy(piece, page[address%PageSize:])
		} else if !f.IsNear(address) {
			clear(piece)
		} else if bytes, ok := f.near.Readable(address, uint64(len(piece))); ok {
			copy(piece, bytes)
		} else {
			return ErrRange
		}
		return nil
	})
}

// Prepare makes sure that a Write of as many bytes as data has will succeed, or gives ErrRange
// for ordinary memory that is not Storable, or ErrLimit.
func (f *Far) Prepare(address uint64, data []byte) error {
	return pieces(address, data, func(address uint64, piece []byte) error {
		if !f.IsNear(address) {
			return f.addPage(address)
		}
		if _, ok := f.near.Storable(address, uint64(len(piece))); !ok {
			return ErrRange
		}
		return nil
	})
}

// Write stores all of data or, if Prepare fails, none of it.
func (f *Far) Write(address uint64, data []byte) error {
	if err := f.Prepare(address, data); err != nil {
		return err
	}
	return pieces(address, data, func(address uint64, piece []byte) error {
		if page := f.page(address); page != nil {
			copy(page[address%PageSize:], piece)
		} else {
			copy(f.near.data[address:], piece)
		}
		return nil
	})
}

// Load reads a little-endian number of up to eight bytes.
func (f *Far) Load(address uint64, size int) (uint64, error) {
	var word [8]byte
	err := f.Read(address, word[:size])
	return littleEndian(word[:]), err
}

// Store writes a little-endian number of up to eight bytes.
func (f *Far) Store(address uint64, size int, value uint64) error {
	var word [8]byte
	putLittleEndian(word[:], value)
	return f.Write(address, word[:size])
}
