package emit

import "rivet/internal/isa"

// recentWords remembers how instructions were encoded. Most are moves, saves and short accesses that have been met before,
// and checking the operands and searching for a compressed form costs ten times as much as looking here.
type recentWords [1 << recentBits]recentWord

const recentBits = 11

type recentWord struct {
	key    uint64
	word   uint32
	length uint8 // 0 while it is empty
}

// entry returns where the encoding of an instruction belongs, and the key that says so. It is nil if no key can hold it.
func (r *recentWords) entry(in *isa.Instr, values *isa.Values) (*recentWord, uint64) {
	const keyOperands, mixer = 3, 0x9e3779b97f4a7c15
	if len(in.Operands) > keyOperands || in.Length > uncompressedLength {
		return nil, 0
	}
	key := uint64(uint16(in.ID))
	for _, value := range values[:keyOperands] {
		if value != int64(int16(value)) {
			return nil, 0
		}
		key = key<<16 | uint64(uint16(value))
	}
	return &r[key*mixer>>(64-recentBits)], key
}
