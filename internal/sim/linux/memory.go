package linux

import (
	"errors"

	"rivet/internal/sim/mem"
	"rivet/internal/sim/sandbox"
)

// The flags of mmap. Its permissions are numbered as mem's are.
const (
	mapShared         = 0x1
	mapFixed          = 0x10
	mapAnonymous      = 0x20
	mapFixedNoReplace = 0x100000
)

// mapPages is Mem.Map with Linux's errors. A limit that the user set ends the run instead.
func (p *Process) mapPages(address, size uint64, perm mem.Perm) error {
	err := p.m.Mem.Map(address, size, perm&(mem.Read|mem.Write|mem.Exec))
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

func (p *Process) mmap(a *arguments) (address uint64, err error) {
	address, size, perm, flags := a[0], a[1], mem.Perm(a[2]), a[3]
	offset := int64(a[5])
	if p.is32() {
		offset *= mem.PageSize
	}
	var d *descriptor
	if flags&mapAnonymous == 0 {
		if d, err = p.descriptor(a.fd(4)); err != nil {
			return 0, err
		}
		// A file's mapping is a copy, so writes could not reach the file.
		if d.file == nil || flags&mapShared != 0 && perm&mem.Write != 0 {
			return 0, sandbox.ENODEV
		}
	}
	free := address >= lowestMapping && address%mem.PageSize == 0 && p.m.Mem.IsFree(address, size)
	switch {
	case size == 0 || offset%mem.PageSize != 0:
		err = sandbox.EINVAL
	case free:
	case flags&mapFixedNoReplace != 0:
		err = sandbox.EEXIST
	case flags&mapFixed != 0 && address < lowestMapping:
		err = sandbox.EPERM
	case flags&mapFixed != 0:
		err = p.munmap(address, size)
	default:
		address, err = p.findFree(size)
	}
	if err == nil && d != nil {
		if err = p.mapPages(address, size, mem.Write); err == nil {
			data, _ := p.m.Mem.Writable(address, size)
			if _, err = transferred(d.file.ReadAt(data, offset)); err != nil {
				err = errors.Join(err, p.munmap(address, size))
			}
		}
	}
	if err != nil {
		return 0, err
	}
	return address, p.mapPages(address, size, perm)
}

func (p *Process) munmap(address, size uint64) error {
	if address%mem.PageSize != 0 || size == 0 || p.m.Mem.Unmap(address, size) != nil {
		return sandbox.EINVAL
	}
	return nil
}

func (p *Process) mprotect(a *arguments) error {
	if a[0]%mem.PageSize != 0 {
		return sandbox.EINVAL
	}
	if !p.m.Mem.Allows(a[0], a[1], 0) {
		return sandbox.ENOMEM
	}
	return p.mapPages(a[0], a[1], mem.Perm(a[2]))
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
		return address, space.Unmap(address+size, oldSize-size)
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

func (p *Process) madvise(a *arguments) error {
	const dontNeed = 4
	if a[2] != dontNeed || a[1] == 0 || !p.m.Mem.Allows(a[0], a[1], mem.Write) {
		return nil
	}
	perm := p.m.Mem.PermAt(a[0])
	if err := p.munmap(a[0], a[1]); err != nil {
		return err
	}
	return p.mapPages(a[0], a[1], perm)
}
