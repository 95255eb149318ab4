package mem

import (
	"errors"
	"math"
	"testing"
)

func newSpace(t *testing.T, xlen int) *Space {
	t.Helper()
	s, err := New(xlen)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	must(t, s.Map(0x10000, 2*PageSize, Write|Exec))
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAccessesStayInsideMappings(t *testing.T) {
	s := newSpace(t, 64)
	for address, want := range map[uint64]bool{
		0: false, 0xfffc: false, 0x10000: true, 0x10ffd: true, 0x11ff8: true, 0x11ff9: false,
		s.Size() - 4: false, s.Size() + 0x10000: false, math.MaxUint64 - 3: false,
	} {
		stored := s.Store(address, 8, 0x0102030405060708)
		value, loaded := s.Load(address, 8)
		if stored != want || loaded != want || want && value != 0x0102030405060708 {
			t.Errorf("at %#x: stored %v, loaded %v, value %#x", address, stored, loaded, value)
		}
		if s.Window().CanStore(address, 8) != (want && address%8 == 0) {
			t.Errorf("the window disagrees at %#x", address)
		}
	}
}

func TestUnmappedPagesAreFreeAndZero(t *testing.T) {
	s := newSpace(t, 32)
	s.Limit = 3 * PageSize
	s.Store(0x11000, 4, 7)
	if err := s.Map(0x20000, 2*PageSize, Read); !errors.Is(err, ErrLimit) {
		t.Errorf("mapping past the limit gave %v", err)
	}
	if address, _ := s.FindFree(0, 0x12000, 1); address != 0xf000 {
		t.Errorf("found %#x free", address)
	}
	must(t, s.Unmap(0x11000, 1))
	if address, _ := s.FindFree(0, 0x12000, 1); address != 0x11000 {
		t.Errorf("found %#x free after unmapping", address)
	}
	must(t, s.Map(0x11000, 2*PageSize, Read))
	if value, ok := s.Load(0x11000, 4); !ok || value != 0 {
		t.Errorf("a page mapped again holds %d", value)
	}
}

func TestStoreToCodeIsNoticed(t *testing.T) {
	s := newSpace(t, 64)
	s.NoteCode(0x10000, 4)
	if s.Stale() || s.Store(0x10100, 4, 1) || !s.Store(0x11000, 4, 1) {
		t.Fatal("exactly the page of code should refuse stores")
	}
	if !s.Unwatch(0x10100) || !s.Stale() || !s.Store(0x10100, 4, 1) {
		t.Fatal("ending the watch should allow the store and make the code stale")
	}
}

func TestFarSpace(t *testing.T) {
	s := newSpace(t, 32)
	s.Far.Limit = 2 * PageSize
	must(t, s.Far.Store(0x10000, 4, 5))
	must(t, s.Far.Store(1<<40-2, 4, 0x11223344))
	near, _ := s.Load(0x10000, 4)
	far, _ := s.Far.Load(1<<40, 8)
	if near != 5 || far != 0x1122 {
		t.Errorf("read %#x and %#x", near, far)
	}
	if _, err := s.Far.Load(0, 4); !errors.Is(err, ErrRange) {
		t.Errorf("reading null gave %v", err)
	}
	if err := s.Far.Store(1<<50, 1, 1); !errors.Is(err, ErrLimit) {
		t.Errorf("writing past the limit gave %v", err)
	}
}
