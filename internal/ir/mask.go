package ir

import "slices"

// MaskName names a shuffle that is defined for every length, so for scalable vectors too.
type MaskName uint8

// The names, with the mask that each stands for on operands of four lanes.
const (
	MaskList      MaskName = iota // no name: Mask.List holds the lanes
	MaskSplat                     // 0 0 0 0
	MaskReverse                   // 3 2 1 0
	MaskConcat                    // 0 1 2 3 4 5 6 7
	MaskSplitLow                  // 0 1
	MaskSplitHigh                 // 2 3
	MaskZipLow                    // 0 4 1 5
	MaskZipHigh                   // 2 6 3 7
	MaskUnzipEven                 // 0 2 4 6
	MaskUnzipOdd                  // 1 3 5 7
	MaskTrnEven                   // 0 4 2 6
	MaskTrnOdd                    // 1 5 3 7
	MaskExt                       // 1 2 3 4 for K = 1; a negative K counts from the end of the first operand
	NumMaskNames
)

func (n MaskName) String() string {
	return [NumMaskNames]string{
		"list", "splat", "reverse", "concat", "split_low", "split_high", "zip_low", "zip_high",
		"unzip_even", "unzip_odd", "trn_even", "trn_odd", "ext",
	}[n]
}

// Mask says where each lane of a shuffle's result comes from, counting through both operands.
type Mask struct {
	Name MaskName
	K    int32
	List []int32 // -1 is a lane that may hold anything
}

// Lanes returns the length of the result, for operands of n lanes.
func (m Mask) Lanes(n int) int {
	switch m.Name {
	case MaskList:
		return len(m.List)
	case MaskConcat:
		return 2 * n
	case MaskSplitLow, MaskSplitHigh:
		return n / 2
	}
	return n
}

// Source returns where lane i of the result comes from, for operands of n lanes.
func (m Mask) Source(i, n int) int {
	switch m.Name {
	case MaskList:
		return int(m.List[i])
	case MaskSplat:
		return 0
	case MaskReverse:
		return n - 1 - i
	case MaskSplitHigh:
		return n/2 + i
	case MaskZipLow:
		return i/2 + i%2*n
	case MaskZipHigh:
		return (n+i)/2 + (n+i)%2*n
	case MaskUnzipEven:
		return 2 * i
	case MaskUnzipOdd:
		return 2*i + 1
	case MaskTrnEven:
		return i&^1 + i%2*n
	case MaskTrnOdd:
		return i | 1 + i%2*n
	case MaskExt:
		if m.K < 0 {
			return n + int(m.K) + i
		}
		return int(m.K) + i
	}
	return i
}

// Listed returns the mask as a list, for fixed operands of n lanes.
func (m Mask) Listed(n int) Mask {
	if m.Name == MaskList {
		return m
	}
	list := make([]int32, m.Lanes(n))
	for i := range list {
		list[i] = int32(m.Source(i, n))
	}
	return Mask{List: list}
}

// Named returns the first name that a list agrees with on operands of n lanes, or else m itself.
func (m Mask) Named(n int) Mask {
	known := slices.IndexFunc(m.List, func(lane int32) bool { return lane >= 0 })
	if m.Name != MaskList || known < 0 {
		return m
	}
	for name := MaskSplat; name < NumMaskNames; name++ {
		named := Mask{Name: name}
		switch name {
		case MaskExt:
			if named.K = m.List[known] - int32(known); named.K < 0 || int(named.K) >= n {
				continue
			}
		case MaskSplitLow, MaskSplitHigh, MaskTrnEven, MaskTrnOdd:
			if n%2 != 0 {
				continue
			}
		}
		if named.agrees(m.List, n) {
			return named
		}
	}
	return m
}

func (m Mask) agrees(list []int32, n int) bool {
	if m.Lanes(n) != len(list) {
		return false
	}
	for i, lane := range list {
		if lane >= 0 && int(lane) != m.Source(i, n) {
			return false
		}
	}
	return true
}
