package mem

import "unsafe"

// Window is the fast way into a Space, small enough for an interpreter to keep in registers.
// Each accessor may be called only after CanLoad or CanStore has allowed the access. They refuse
// one that crosses a page, which Space.Load and Space.Store can make. The host is little-endian.
type Window struct {
	data  unsafe.Pointer
	pages []Perm
}

// Window returns a view that is valid until Close.
func (s *Space) Window() Window { return Window{unsafe.Pointer(unsafe.SliceData(s.data)), s.pages} }

// Base returns the host address of guest address zero, for generated code.
func (s *Space) Base() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s.data))) }

// AddressOf returns the host address of a variable on the heap, which Go never moves, for translated code.
func AddressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

// At undoes AddressOf. Something else must keep the variable alive.
func At[T any](address uint64) *T { return (*T)(unsafe.Add(nil, address)) }

func asPerms(table []byte) []Perm { return unsafe.Slice((*Perm)(&table[0]), len(table)) }

// CanLoad reports whether size bytes lie in one page that is readable.
func (w Window) CanLoad(address, size uint64) bool {
	page := address >> PageBits
	return address%PageSize <= PageSize-size && page < uint64(len(w.pages)) && w.pages[page]&Read != 0
}

// CanStore reports whether size bytes lie in one page that is writable and not watched.
func (w Window) CanStore(address, size uint64) bool {
	page := address >> PageBits
	return address%PageSize <= PageSize-size && page < uint64(len(w.pages)) && w.pages[page]&storable != 0
}

// U8 points at a byte of guest memory.
func (w Window) U8(address uint64) *uint8 { return (*uint8)(unsafe.Add(w.data, address)) }

// U16 points at two bytes of guest memory.
func (w Window) U16(address uint64) *uint16 { return (*uint16)(unsafe.Add(w.data, address)) }

// U32 points at four bytes of guest memory.
func (w Window) U32(address uint64) *uint32 { return (*uint32)(unsafe.Add(w.data, address)) }

// U64 points at eight bytes of guest memory.
func (w Window) U64(address uint64) *uint64 { return (*uint64)(unsafe.Add(w.data, address)) }
