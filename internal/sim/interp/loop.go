package interp

import (
	"math"
	"math/bits"

	"rivet/internal/sim/mem"
)

// loop runs micro-ops from ip on, and returns the index of the first that it cannot finish. It
// calls nothing, so that Go keeps its variables in registers; all rare work is left to settle.
func (e *Engine) loop(code []microOp, ip int) int {
	// Wide products and quotients tie the host's registers. If they went round the inner loop, Go would
	// shuffle those registers after every micro-op, so they start afresh from here.
afresh:
	state, window := e.hart.State, e.window
	r := &state.Slots
	_ = r[0]
	for {
		u := &code[ip]
		ip++
		switch u.op {
		case opConst:
			r[u.d] = uint64(u.imm)
		case opMask:
			r[u.d] = r[u.a] & uint64(u.imm)
		case opAdd:
			r[u.d] = (r[u.a] + r[u.b]) & uint64(u.imm)
		case opAddScaled:
			r[u.d] = (r[u.a] + r[u.b]<<(u.w&63)) & uint64(u.imm)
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
			r[u.d] = (r[u.a] & r[u.b]) & uint64(u.imm)
		case opOr:
			r[u.d] = (r[u.a] | r[u.b]) & uint64(u.imm)
		case opXor:
			r[u.d] = (r[u.a] ^ r[u.b]) & uint64(u.imm)
		case opMulHigh:
			r[u.d], _ = bits.Mul64(r[u.a], r[u.b])
			goto afresh
		case opMulHighSigned:
			high, _ := bits.Mul64(r[u.a], r[u.b])
			r[u.d] = high - uint64(int64(r[u.a])>>63)&r[u.b] - uint64(int64(r[u.b])>>63)&r[u.a]
			goto afresh
		case opDiv:
			quotient := uint64(math.MaxUint64)
			if b := r[u.b]; b != 0 {
				quotient = r[u.a] / b
			}
			r[u.d] = quotient & uint64(u.imm)
			goto afresh
		case opDivSigned:
			quotient := int64(-1)
			if b := int64(r[u.b]); b != 0 {
				quotient = int64(r[u.a]) / b
			}
			r[u.d] = uint64(quotient & u.imm)
			goto afresh
		case opRem:
			remainder := r[u.a]
			if b := r[u.b]; b != 0 {
				remainder %= b
			}
			r[u.d] = remainder & uint64(u.imm)
			goto afresh
		case opRemSigned:
			remainder := int64(r[u.a])
			if b := int64(r[u.b]); b != 0 {
				remainder %= b
			}
			r[u.d] = uint64(remainder & u.imm)
			goto afresh
		case opRotate32:
			r[u.d] = uint64(bits.RotateLeft32(uint32(r[u.a]), -int(r[u.b])))
		case opRotate64:
			r[u.d] = bits.RotateLeft64(r[u.a], -int(r[u.b]))
		case opClz:
			r[u.d] = uint64(bits.LeadingZeros64(r[u.a]<<(u.w&63) | uint64(u.imm)))
		case opCtz:
			r[u.d] = uint64(bits.TrailingZeros64(r[u.a] | uint64(u.imm)))
		case opBswap:
			r[u.d] = bits.ReverseBytes64(r[u.a]) >> (u.w & 63)
		case opEqual:
			r[u.d] = bit((r[u.a]^r[u.b])<<(u.imm&63) == 0) ^ uint64(u.w)
		case opLess:
			r[u.d] = bit(r[u.a]<<(u.imm&63) < r[u.b]<<(u.imm&63)) ^ uint64(u.w)
		case opLessSigned:
			r[u.d] = bit(int64(r[u.a])<<(u.imm&63) < int64(r[u.b])<<(u.imm&63)) ^ uint64(u.w)
		case opSelect:
			value, other := r[u.b], r[u.c()]
			if r[u.a] == 0 {
				value = other
			}
			r[u.d] = value & (math.MaxUint64 >> (u.w & 63))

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

		case opPeek8:
			r[u.d] = uint64(*mem.At[uint8](u.host(r)))
		case opPeek16:
			r[u.d] = uint64(*mem.At[uint16](u.host(r)))
		case opPeek32:
			r[u.d] = uint64(*mem.At[uint32](u.host(r)))
		case opPeek64:
			r[u.d] = *mem.At[uint64](u.host(r))
		case opPoke8:
			*mem.At[uint8](u.host(r)) = uint8(r[u.a])
		case opPoke16:
			*mem.At[uint16](u.host(r)) = uint16(r[u.a])
		case opPoke32:
			*mem.At[uint32](u.host(r)) = uint32(r[u.a])
		case opPoke64:
			*mem.At[uint64](u.host(r)) = r[u.a]
		case opIncrement:
			*mem.At[uint64](u.host(r)) += r[u.a]

		case opFAdd32:
			sum := single(r[u.a]) + single(r[u.b])
			if !hostRounds(r, u) || sum-sum != 0 {
				return ip - 1
			}
			r[u.d] = uint64(math.Float32bits(sum)) | box32
		case opFSub32:
			sum := single(r[u.a]) - single(r[u.b])
			if !hostRounds(r, u) || sum-sum != 0 {
				return ip - 1
			}
			r[u.d] = uint64(math.Float32bits(sum)) | box32
		case opFMul32:
			a, b := single(r[u.a]), single(r[u.b])
			product := math.Float32bits(a * b)
			if !hostRounds(r, u) || !ordinary32(product) && (product<<1 != 0 || a != 0 && b != 0) {
				return ip - 1
			}
			r[u.d] = uint64(product) | box32
		case opFDiv32:
			quotient := math.Float32bits(single(r[u.a]) / single(r[u.b]))
			if !hostRounds(r, u) || !ordinary32(quotient) {
				return ip - 1
			}
			r[u.d] = uint64(quotient) | box32
		case opFCompare32:
			holds := relation(float64(single(r[u.a])), float64(single(r[u.b])))
			if holds == 0 {
				return ip - 1
			}
			r[u.d] = bit(holds&uint64(u.w) != 0)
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
		case opFCompare64:
			holds := relation(double(r[u.a]), double(r[u.b]))
			if holds == 0 {
				return ip - 1
			}
			r[u.d] = bit(holds&uint64(u.w) != 0)

		case opLeaveIf:
			if r[u.a]&uint64(u.imm) != 0 {
				return ip - 1
			}
		case opLeaveUnless:
			if r[u.a] < box32 {
				return ip - 1
			}
		case opGoto:
			ip = int(u.imm)
		case opGotoIf:
			if r[u.a] != 0 {
				ip = int(u.imm)
			}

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
		case opBranchEqual32:
			ip = u.target(uint32(r[u.a]) == uint32(r[u.b]))
			goto enter
		case opBranchLess32:
			ip = u.target(uint32(r[u.a]) < uint32(r[u.b]))
			goto enter
		case opBranchLessSigned32:
			ip = u.target(int32(r[u.a]) < int32(r[u.b]))
			goto enter
		case opJumpTo:
			recent := e.blocks.recentAt(r[u.a])
			if recent.tagged != r[u.a] {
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

// host returns the address in the host's memory that a micro-op reaches.
func (u *microOp) host(r *[1 << 16]uint64) uint64 {
	return uint64(u.imm) + r[u.b]<<(u.w&63)
}
