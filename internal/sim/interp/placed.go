package interp

import "rivet/internal/sim/specialise"

// placed is an instruction in a block.
type placed struct {
	specialise.Instr
	header  int32
	rank    int32  // how many instructions of the block precede it
	skipped uint64 // entries to the block that stopped before it completed
}

// placedList is in chunks, so that it grows without being copied. A block's instructions lie in one.
type placedList [][]placed

const chunkSize = 1 << 10

// from returns the rest of a chunk.
func (l placedList) from(index int32) []placed { return l[index/chunkSize][index%chunkSize:] }

// reserve makes room for a block, and returns the index that its first instruction will have.
func (l *placedList) reserve(instrs int) int32 {
	if len(*l) == 0 || len((*l)[len(*l)-1])+instrs > chunkSize {
		*l = append(*l, make([]placed, 0, chunkSize))
	}
	return int32((len(*l)-1)*chunkSize + len((*l)[len(*l)-1]))
}

func (l placedList) add(p placed) { l[len(l)-1] = append(l[len(l)-1], p) }

// emptied keeps the memory of one chunk.
func (l placedList) emptied() placedList {
	if len(l) == 0 {
		return nil
	}
	return placedList{l[0][:0]}
}
