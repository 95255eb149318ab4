package linux

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"

	"rivet/internal/binary/obj"
	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

// The flags of mmap. Its permissions are numbered as mem's are.
const (
	mapShared         = 0x1
	mapPrivate        = 0x2
	mapFixed          = 0x10
	mapAnonymous      = 0x20
	mapGrowsDown      = 0x100
	mapHuge           = 0x40000
	mapFixedNoReplace = 0x100000

	allPermissions = uint64(mem.Read | mem.Write | mem.Exec)
)

// mapPages is Mem.Map with Linux's errors. A limit that the user set ends the run instead.
func (p *Process) mapPages(address, size uint64, perm mem.Perm) error {
	err := p.m.Mem.Map(address, size, perm)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mem.ErrLimit) && p.m.Options.MaxMemory != 0:
		return p.m.MemoryError(err)
	}
	return sandbox.ENOMEM
}

// brk gives the old end of the heap when it fails.
func (p *Process) brk(end uint64) (uint64, error) {
	from, to := mem.PageUp(p.heapEnd), mem.PageUp(end)
	var err error
	switch {
	case end < p.heapStart || end > p.mappingTop || to > from && !p.m.Mem.IsFree(from, to-from):
		return p.heapEnd, nil
	case to > from:
		err = p.mapPages(from, to-from, mem.Write)
	default:
		err = p.m.Mem.Unmap(to, from-to)
	}
	if err == nil {
		p.heapEnd = end
	} else if !errors.Is(err, sandbox.ENOMEM) {
		return 0, err
	}
	return p.heapEnd, nil
}

func (p *Process) findFree(size uint64) (uint64, error) {
	address, ok := p.m.Mem.FindFree(lowestMapping, p.mappingTop, size)
	if !ok {
		return 0, sandbox.ENOMEM
	}
	return address, nil
}

func (p *Process) mmap(a *arguments) (uint64, error) {
	size, flags := mem.PageUp(a[1]), a[3]
	m := &mapping{perm: mem.Perm(a[2] & allPermissions), shared: flags&mapShared != 0, offset: int64(a[5])}
	if p.is32() {
		m.offset *= mem.PageSize
	}
	badKind := flags&(mapShared|mapPrivate) == 0 || flags&(mapGrowsDown|mapHuge) != 0
	if badKind || size == 0 || m.offset < 0 || m.offset%mem.PageSize != 0 {
		return 0, sandbox.EINVAL
	}
	var err error
	if flags&mapAnonymous == 0 {
		if m.file, err = p.descriptor(a.fd(4)); err != nil {
			return 0, err
		}
		if !m.file.isRegular() {
			return 0, sandbox.ENODEV
		}
		if err := m.allows(m.perm); err != nil {
			return 0, err
		}
	}
	if m.start, err = p.place(a[0], size, flags); err != nil {
		return 0, err
	}
	if m.end = m.start + size; m.file == nil {
		err = p.mapPages(m.start, size, m.perm)
	} else if err = p.load(m); err != nil {
		err = errors.Join(err, p.munmap(m.start, size))
	}
	if err == nil && (m.file != nil || m.shared) {
		p.addMapping(m)
	}
	return m.start, err
}

func (d *descriptor) isRegular() bool {
	info, err := d.file.Stat() // which fails for a nil file
	return err == nil && info.Mode().IsRegular()
}

// place finds or makes room for a mapping.
func (p *Process) place(address, size, flags uint64) (uint64, error) {
	aligned := address%mem.PageSize == 0
	switch {
	case aligned && address >= lowestMapping && p.m.Mem.IsFree(address, size):
		return address, nil
	case flags&(mapFixed|mapFixedNoReplace) == 0:
		return p.findFree(size)
	case !aligned:
		return 0, sandbox.EINVAL
	case address < lowestMapping:
		return 0, sandbox.EPERM
	case flags&mapFixedNoReplace != 0:
		return 0, sandbox.EEXIST
	}
	return address, p.munmap(address, size)
}

func (p *Process) munmap(address, size uint64) error {
	if address%mem.PageSize != 0 || size == 0 || p.m.Mem.Unmap(address, size) != nil {
		return sandbox.EINVAL
	}
	p.dropMappings(address, size)
	return nil
}

// checkMapped checks the pages that mprotect, msync or madvise is given.
func (p *Process) checkMapped(address, size uint64) error {
	switch {
	case address%mem.PageSize != 0:
		return sandbox.EINVAL
	case !p.m.Mem.Allows(address, size, 0):
		return sandbox.ENOMEM
	}
	return nil
}

func (p *Process) mprotect(address, size, bits uint64) error {
	if bits&^allPermissions != 0 {
		return sandbox.EINVAL
	}
	if err := p.checkMapped(address, size); err != nil {
		return err
	}
	perm, inside := mem.Perm(bits), p.mappingsIn(address, size)
	for _, m := range inside {
		if err := m.allows(perm); err != nil {
			return err
		}
	}
	err := p.mapPages(address, size, perm)
	for _, m := range inside {
		if m.perm = perm; m.file != nil {
			err = cmp.Or(err, p.mapPages(m.backed, m.end-m.backed, 0))
		}
	}
	return err
}

func (p *Process) msync(address, size, flags uint64) error {
	const async, invalidate, sync = 1, 2, 4
	if flags&^(async|invalidate|sync) != 0 || flags&(async|sync) == async|sync {
		return sandbox.EINVAL
	}
	if err := p.checkMapped(address, size); err != nil {
		return err
	}
	for _, m := range p.mappingsIn(address, size) {
		if flags&sync != 0 && m.shared && m.file != nil {
			if err := m.file.file.Sync(); err != nil {
				return err
			}
		}
	}
	return nil
}

// sameRun returns where the pages from address on stop being alike, or else end.
func (p *Process) sameRun(address, end uint64) uint64 {
	perm, m := p.m.Mem.PermAt(address), p.mappingAt(address)
	for address < end && p.m.Mem.PermAt(address) == perm && p.mappingAt(address) == m {
		address += mem.PageSize
	}
	return address
}

func (p *Process) mremap(a *arguments) (uint64, error) {
	const mayMove = 1
	space := p.m.Mem
	address, oldSize, size := a[0], mem.PageUp(a[1]), mem.PageUp(a[2])
	old, ok := space.Readable(address, oldSize)
	switch perm := space.PermAt(address); {
	case address%mem.PageSize != 0 || size == 0 || oldSize == 0 || a[3]&^mayMove != 0:
		return 0, sandbox.EINVAL
	case !ok:
		return 0, sandbox.EFAULT
	case size <= oldSize:
		p.dropMappings(address+size, oldSize-size)
		return address, space.Unmap(address+size, oldSize-size)
	case p.sameRun(address, address+oldSize) != address+oldSize:
		return 0, sandbox.EFAULT
	case p.mappingAt(address) != nil: // only anonymous memory can grow
		return 0, sandbox.ENOMEM
	case address+size <= p.mappingTop && space.IsFree(address+oldSize, size-oldSize):
		return address, p.mapPages(address+oldSize, size-oldSize, perm)
	case a[3] != mayMove:
		return 0, sandbox.ENOMEM
	default:
		moved, err := p.findFree(size)
		if err == nil {
			err = p.mapPages(moved, size, mem.Write)
		}
		if err != nil {
			return 0, err
		}
		return moved, errors.Join(p.put(moved, old), p.mapPages(moved, size, perm), space.Unmap(address, oldSize))
	}
}

func (p *Process) madvise(address, size, advice uint64) error {
	const dontNeed, free, dontFork, pageOut = 4, 8, 10, 21
	if err := p.checkMapped(address, size); err != nil {
		return err
	}
	switch {
	case advice == dontNeed:
		return p.forget(address, mem.PageUp(address+size))
	case advice < dontNeed, advice == free, advice >= dontFork && advice <= pageOut:
		return nil // hints, and what only fork or a core dump would notice
	}
	return sandbox.EINVAL
}

// forget gives private pages the contents that they were mapped with.
func (p *Process) forget(address, end uint64) (err error) {
	if p.holdsProgram(address, end) {
		return sandbox.EINVAL
	}
	p.mappingsIn(address, end-address)
	var next uint64
	for ; address < end && err == nil; address = next {
		switch m := p.mappingAt(address); {
		case m == nil:
			next = p.sameRun(address, end)
			perm := p.m.Mem.PermAt(address)
			err = cmp.Or(p.m.Mem.Unmap(address, next-address), p.mapPages(address, next-address, perm))
		case m.shared:
			next = m.end
		default:
			next, err = m.end, p.load(m)
		}
	}
	return err
}

// holdsProgram reports whether some pages hold bytes that came from the program's file.
func (p *Process) holdsProgram(address, end uint64) bool {
	return slices.ContainsFunc(p.m.Program.File.Segments, func(s obj.Segment) bool {
		return s.Type == elf.PT_LOAD && address < s.Addr+s.FileSize && s.Addr < end
	})
}
