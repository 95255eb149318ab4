package interp

import (
	"encoding/binary"
	"math"
	"math/bits"

	"rivet/internal/base/softfloat"
	"rivet/internal/sim/hart"
)

// loop runs micro-ops from ip on, and returns the index of the first that it cannot finish. It
// calls nothing, so that Go keeps its variables in registers; all rare work is left to settle.
func (e *Engine) loop(code []microOp, ip int) int {
	state, window := e.hart.State, e.window
	r := &state.Slots
	_ = r[0]
	for {
		u := &code[ip]
		ip++
		switch u.op {
		case opConst:
			r[u.d] = uint64(u.imm)
		case opCopy:
			r[u.d] = r[u.a]
		case opMask:
			r[u.d] = r[u.a] & uint64(u.imm)
		case opAdd:
			r[u.d] = (r[u.a] + r[u.b]) & uint64(u.imm)
		case opSub:
			r[u.d] = (r[u.a] - r[u.b]) & uint64(u.imm)
		case opMul:
			r[u.d] = r[u.a] * r[u.b] & uint64(u.imm)
		case opShlImm:
			r[u.d] = r[u.a] << (u.w & 63) & uint64(u.imm)
		case opShrImm:
			r[u.d] = r[u.a] >> (u.w & 63) & uint64(u.imm)
		case opSignedField:
			r[u.d] = uint64(int64(r[u.a]<<(u.w&63)) >> (r[u.b] & 63) & u.imm)
		case opShl:
			r[u.d] = r[u.a] << (uint8(r[u.b]) & u.w & 63) & uint64(u.imm)
		case opShr:
			r[u.d] = r[u.a] >> (uint8(r[u.b]) & u.w & 63) & uint64(u.imm)
		case opSar:
			r[u.d] = uint64(int64(r[u.a]) >> (uint8(r[u.b]) & u.w & 63) & u.imm)
		case opSExtWord:
			r[u.d] = uint64(int32(r[u.a]))
		case opAddWord:
			r[u.d] = uint64(int32(r[u.a] + r[u.b]))
		case opSubWord:
			r[u.d] = uint64(int32(r[u.a] - r[u.b]))
		case opMulWord:
			r[u.d] = uint64(int32(r[u.a] * r[u.b]))
		case opShlImmWord:
			r[u.d] = uint64(int32(r[u.a] << (u.w & 63)))
		case opShlWord:
			r[u.d] = uint64(int32(r[u.a] << (uint8(r[u.b]) & u.w & 63)))
		case opAddImmWord:
			r[u.d] = uint64(int32(r[u.a] + uint64(u.imm)))
		case opAddImm:
			r[u.d] = r[u.a] + uint64(u.imm)
		case opAddImm32:
			r[u.d] = uint64(uint32(r[u.a] + uint64(u.imm)))
		case opOrImm:
			r[u.d] = r[u.a] | uint64(u.imm)
		case opAnd:
			r[u.d] = r[u.a] & r[u.b]
		case opOr:
			r[u.d] = r[u.a] | r[u.b]
		case opXor:
			r[u.d] = r[u.a] ^ r[u.b]
		case opMulHigh:
			r[u.d], _ = bits.Mul64(r[u.a], r[u.b])
		case opMulHighSigned:
			high, _ := bits.Mul64(r[u.a], r[u.b])
			r[u.d] = high - uint64(int64(r[u.a])>>63)&r[u.b] - uint64(int64(r[u.b])>>63)&r[u.a]
		case opDiv:
			if b := r[u.b]; b != 0 {
				r[u.d] = r[u.a] / b
			} else {
				r[u.d] = math.MaxUint64
			}
		case opDivSigned:
			if b := int64(r[u.b]); b != 0 {
				r[u.d] = uint64(int64(r[u.a]) / b)
			} else {
				r[u.d] = math.MaxUint64
			}
		case opRem:
			if b := r[u.b]; b != 0 {
				r[u.d] = r[u.a] % b
			} else {
				r[u.d] = r[u.a]
			}
		case opRemSigned:
			if b := int64(r[u.b]); b != 0 {
				r[u.d] = uint64(int64(r[u.a]) % b)
			} else {
				r[u.d] = r[u.a]
			}
		case opClz:
			r[u.d] = uint64(bits.LeadingZeros64(r[u.a]))
		case opCtz:
			r[u.d] = uint64(bits.TrailingZeros64(r[u.a]))
		case opBswap:
			r[u.d] = bits.ReverseBytes64(r[u.a])
		case opEqual:
			r[u.d] = bit(r[u.a] == r[u.b]) ^ uint64(u.w)
		case opLess:
			r[u.d] = bit(r[u.a] < r[u.b]) ^ uint64(u.w)
		case opLessSigned:
			r[u.d] = bit(int64(r[u.a]) < int64(r[u.b])) ^ uint64(u.w)
		case opLessSigned32:
			r[u.d] = bit(int32(r[u.a]) < int32(r[u.b])) ^ uint64(u.w)
		case opSelect:
			value, other := r[u.b], r[u.c()]
			if r[u.a] == 0 {
				value = other
			}
			r[u.d] = value
		case opCheckBox:
			value := r[u.a]
			if ^value>>(u.w&63) != 0 {
				value = uint64(u.imm)
			}
			r[u.d] = value
		case opTable:
			if table := e.tables[u.imm].Values; r[u.a] < uint64(len(table)) {
				r[u.d] = table[r[u.a]]
			} else {
				r[u.d] = 0
			}

		case opLoad8:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 1) {
				return ip - 1
			}
			r[u.d] = uint64(*window.U8(address))
		case opLoad16:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 2) {
				return ip - 1
			}
			r[u.d] = uint64(*window.U16(address))
		case opLoad32:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 4) {
				return ip - 1
			}
			r[u.d] = uint64(*window.U32(address))
		case opLoad64:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 8) {
				return ip - 1
			}
			r[u.d] = *window.U64(address)
		case opLoad8Signed:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 1) {
				return ip - 1
			}
			r[u.d] = uint64(int8(*window.U8(address)))
		case opLoad16Signed:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 2) {
				return ip - 1
			}
			r[u.d] = uint64(int16(*window.U16(address)))
		case opLoad32Signed:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 4) {
				return ip - 1
			}
			r[u.d] = uint64(int32(*window.U32(address)))
		case opLoad8Signed32:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 1) {
				return ip - 1
			}
			r[u.d] = uint64(uint32(int8(*window.U8(address))))
		case opLoad16Signed32:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 2) {
				return ip - 1
			}
			r[u.d] = uint64(uint32(int16(*window.U16(address))))
		case opLoad32Boxed:
			address := r[u.a] + uint64(u.imm)
			if !window.CanLoad(address, 4) {
				return ip - 1
			}
			r[u.d] = uint64(*window.U32(address)) | box32
		case opStore8:
			address := r[u.a] + uint64(u.imm)
			if !window.CanStore(address, 1) {
				return ip - 1
			}
			*window.U8(address) = uint8(r[u.b])
		case opStore16:
			address := r[u.a] + uint64(u.imm)
			if !window.CanStore(address, 2) {
				return ip - 1
			}
			*window.U16(address) = uint16(r[u.b])
		case opStore32:
			address := r[u.a] + uint64(u.imm)
			if !window.CanStore(address, 4) {
				return ip - 1
			}
			*window.U32(address) = uint32(r[u.b])
		case opStore64:
			address := r[u.a] + uint64(u.imm)
			if !window.CanStore(address, 8) {
				return ip - 1
			}
			*window.U64(address) = r[u.b]

		case opElement8:
			at, in := u.element(r[u.a], 8)
			r[u.d] = uint64(state.V[at]) & -bit(in)
		case opElement16:
			at, in := u.element(r[u.a], 16)
			r[u.d] = uint64(binary.LittleEndian.Uint16(state.V[at:at+2])) & -bit(in)
		case opElement32:
			at, in := u.element(r[u.a], 32)
			r[u.d] = uint64(binary.LittleEndian.Uint32(state.V[at:at+4])) & -bit(in)
		case opElement64:
			at, in := u.element(r[u.a], 64)
			r[u.d] = binary.LittleEndian.Uint64(state.V[at:at+8]) & -bit(in)
		case opElementBit:
			at, in := u.element(r[u.a], 1)
			r[u.d] = uint64(state.V[at]>>(r[u.a]&7)) & bit(in)
		case opSetElement8:
			if at, in := u.element(r[u.a], 8); in {
				state.V[at] = uint8(r[u.b])
			}
		case opSetElement16:
			if at, in := u.element(r[u.a], 16); in {
				binary.LittleEndian.PutUint16(state.V[at:at+2], uint16(r[u.b]))
			}
		case opSetElement32:
			if at, in := u.element(r[u.a], 32); in {
				binary.LittleEndian.PutUint32(state.V[at:at+4], uint32(r[u.b]))
			}
		case opSetElement64:
			if at, in := u.element(r[u.a], 64); in {
				binary.LittleEndian.PutUint64(state.V[at:at+8], r[u.b])
			}
		case opSetElementBit:
			if at, in := u.element(r[u.a], 1); in {
				state.V[at] = state.V[at]&^(1<<(r[u.a]&7)) | uint8(r[u.b]&1)<<(r[u.a]&7)
			}

		case opFAdd32:
			sum := single(r[u.a]) + single(r[u.b])
			if !hostRounds(r, u) || r[u.a]&r[u.b] < box32 || sum-sum != 0 {
				return ip - 1
			}
			r[u.d] = uint64(math.Float32bits(sum)) | box32
		case opFSub32:
			sum := single(r[u.a]) - single(r[u.b])
			if !hostRounds(r, u) || r[u.a]&r[u.b] < box32 || sum-sum != 0 {
				return ip - 1
			}
			r[u.d] = uint64(math.Float32bits(sum)) | box32
		case opFMul32:
			a, b := single(r[u.a]), single(r[u.b])
			product := math.Float32bits(a * b)
			if !hostRounds(r, u) || r[u.a]&r[u.b] < box32 || !ordinary32(product) && (product<<1 != 0 || a != 0 && b != 0) {
				return ip - 1
			}
			r[u.d] = uint64(product) | box32
		case opFDiv32:
			quotient := math.Float32bits(single(r[u.a]) / single(r[u.b]))
			if !hostRounds(r, u) || r[u.a]&r[u.b] < box32 || !ordinary32(quotient) {
				return ip - 1
			}
			r[u.d] = uint64(quotient) | box32
		case opFLess32:
			a, b := single(r[u.a]), single(r[u.b])
			if r[u.a]&r[u.b] < box32 || math.IsNaN(float64(a-b)) {
				return ip - 1
			}
			r[u.d] = bit(a < b)
		case opFAdd64:
			sum := double(r[u.a]) + double(r[u.b])
			if !hostRounds(r, u) || sum-sum != 0 {
				return ip - 1
			}
			r[u.d] = math.Float64bits(sum)
		case opFSub64:
			sum := double(r[u.a]) - double(r[u.b])
			if !hostRounds(r, u) || sum-sum != 0 {
				return ip - 1
			}
			r[u.d] = math.Float64bits(sum)
		case opFMul64:
			a, b := double(r[u.a]), double(r[u.b])
			product := math.Float64bits(a * b)
			if !hostRounds(r, u) || !ordinary64(product) && (product<<1 != 0 || a != 0 && b != 0) {
				return ip - 1
			}
			r[u.d] = product
		case opFDiv64:
			quotient := math.Float64bits(double(r[u.a]) / double(r[u.b]))
			if !hostRounds(r, u) || !ordinary64(quotient) {
				return ip - 1
			}
			r[u.d] = quotient
		case opFLess64:
			a, b := double(r[u.a]), double(r[u.b])
			if math.IsNaN(a - b) {
				return ip - 1
			}
			r[u.d] = bit(a < b)

		case opGoto:
			ip = int(u.imm)
		case opGotoEqual:
			if bit(r[u.a] == r[u.b]) != uint64(u.w) {
				ip = int(u.imm)
			}
		case opGotoLess:
			if bit(r[u.a] < r[u.b]) != uint64(u.w) {
				ip = int(u.imm)
			}
		case opVector:
			if vtypeKey(r[hart.VType]) != u.extra() {
				return ip - 1
			}
			ip = int(uint32(u.imm))

		case opJump:
			ip = int(uint32(u.imm))
			goto enter
		case opBranchEqual:
			ip = u.target(r[u.a] == r[u.b])
			goto enter
		case opBranchLess:
			ip = u.target(r[u.a] < r[u.b])
			goto enter
		case opBranchLessSigned:
			ip = u.target(int64(r[u.a]) < int64(r[u.b]))
			goto enter
		case opBranchLessSigned32:
			ip = u.target(int32(r[u.a]) < int32(r[u.b]))
			goto enter
		case opJumpTo:
			pc := r[u.a] & uint64(u.imm)
			recent := e.recentAt(pc)
			if recent.pc != pc {
				return ip - 1
			}
			ip = recent.header
			goto enter
		default:
			return ip - 1
		}
		continue

	enter:
		header := &code[ip]
		fuel := state.Fuel - int64(header.a)
		if fuel < 0 || header.imm >= e.HotAfter {
			return ip
		}
		state.Fuel = fuel
		header.imm++
		ip++
	}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (u *microOp) target(taken bool) int {
	if taken {
		return int(uint32(u.imm))
	}
	return int(u.extra())
}

// element returns the offset in State.V of an element, and whether there is such an element.
func (u *microOp) element(index, width uint64) (offset uint64, inside bool) {
	if index >= uint64(u.extra()) {
		return 0, false
	}
	return uint64(uint32(u.imm)) + index*width/8, true
}

// vtypeKey packs vtype, whose only high bit is vill, into 32 bits.
func vtypeKey(vtype uint64) uint32 { return uint32(vtype | vtype>>32) }

const box32 = 0xffffffff << 32

func single(boxed uint64) float32 { return math.Float32frombits(uint32(boxed)) }
func double(value uint64) float64 { return math.Float64frombits(value) }

// hostRounds reports whether the host's arithmetic will do for an ordinary result: it rounds to
// nearest, and need not tell whether it was exact once that flag is up.
func hostRounds(r *[1 << 16]uint64, u *microOp) bool {
	return r[u.rounding()] == uint64(softfloat.NearestEven) && r[hart.FFlags]&uint64(softfloat.Inexact) != 0
}

// A result is ordinary if it is finite and above the lowest binade of normal numbers, so that no
// overflow, underflow or invalid operation can have made it.

func ordinary32(value uint32) bool { return value>>23&0xff-2 < 0xff-2 }
func ordinary64(value uint64) bool { return value>>52&0x7ff-2 < 0x7ff-2 }
