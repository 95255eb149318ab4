package interp

import (
	"iter"

	"rivet/internal/base/reuse"
	"rivet/internal/sim/mem"
)

const recentBlocks = 1 << 15

// directory finds the headers of blocks.
type directory struct {
	// pages has, for each address, one more than the index in versions of its newest block. The page last asked for is at hand.
	pages    map[uint64]*pageOfStarts
	page     *pageOfStarts
	number   uint64
	versions []version
	// recent holds some whose keys have no context, by their tagged addresses. Single steps do without.
	recent *[recentBlocks]recentBlock
}

// pageOfStarts has an entry for each even address. An odd one, at which a block only traps, shares its neighbour's.
type pageOfStarts [mem.PageSize / 2]int32

// version is one of the blocks at an address, which differ in the rest of their keys.
type version struct {
	header int32
	// older is one more than the index of the next.
	older int32
	// successors are where it goes on within the same call, or 0.
	successors [2]uint64
}

type recentBlock struct {
	tagged uint64
	header int
}

func (d *directory) recentAt(tagged uint64) *recentBlock { return &d.recent[tagged/2%recentBlocks] }

func (d *directory) turnTo(pc uint64) {
	if number := pc >> mem.PageBits; number != d.number {
		d.page, d.number = d.pages[number], number
	}
}

func (d *directory) add(pc uint64, header int, successors [2]uint64) {
	if d.turnTo(pc); d.page == nil {
		d.page = new(pageOfStarts)
		d.pages[d.number] = d.page
	}
	newest := &d.page[pc%mem.PageSize/2]
	d.versions = append(reuse.Room(d.versions, 1), version{int32(header), *newest, successors})
	*newest = int32(len(d.versions))
}

// at yields the blocks at an address.
func (d *directory) at(pc uint64) iter.Seq[*version] {
	return func(yield func(*version) bool) {
		if d.turnTo(pc); d.page == nil {
			return
		}
		for n := d.page[pc%mem.PageSize/2]; n != 0 && yield(&d.versions[n-1]); {
			n = d.versions[n-1].older
		}
	}
}

func (d *directory) reset() {
	if d.recent != nil {
		if len(d.versions) > 0 {
			clear(d.recent[:])
		}
		// No address that is looked up in an entry can equal its mark.
		d.recent[0].tagged = 2
	}
	d.pages, d.page, d.versions = map[uint64]*pageOfStarts{}, nil, d.versions[:0]
}
