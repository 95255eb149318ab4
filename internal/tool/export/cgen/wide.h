/* Integers of more than 64 bits, least significant limb first. The bits from w up are zero. */
typedef struct { uint64_t limb[$limbs]; } $wide;
static inline $wide $widen(uint64_t a) {
    $wide result = {{a}};
    return result;
}
static inline $wide $wide_cut($wide a, unsigned w) {
    for (unsigned i = 0; i < $limbs; i++) a.limb[i] = 64 * i < w ? $cut(a.limb[i], w - 64 * i) : 0;
    return a;
}
static inline uint64_t $wide_bit($wide a, unsigned n) { return a.limb[n / 64] >> n % 64 & 1; }
static inline int $wide_compare($wide a, $wide b) {
    for (unsigned i = $limbs; i--;)
        if (a.limb[i] != b.limb[i]) return a.limb[i] < b.limb[i] ? -1 : 1;
    return 0;
}
static inline $wide $wide_flip($wide a, unsigned w) {
    a.limb[(w - 1) / 64] ^= (uint64_t)1 << (w - 1) % 64;
    return a;
}
static inline $wide $wide_not($wide a, unsigned w) {
    for (unsigned i = 0; i < $limbs; i++) a.limb[i] = ~a.limb[i];
    return $wide_cut(a, w);
}
static inline $wide $wide_and($wide a, $wide b, unsigned w) {
    for (unsigned i = 0; 64 * i < w; i++) a.limb[i] &= b.limb[i];
    return a;
}
static inline $wide $wide_or($wide a, $wide b, unsigned w) {
    for (unsigned i = 0; 64 * i < w; i++) a.limb[i] |= b.limb[i];
    return a;
}
static inline $wide $wide_xor($wide a, $wide b, unsigned w) {
    for (unsigned i = 0; 64 * i < w; i++) a.limb[i] ^= b.limb[i];
    return a;
}
static inline $wide $wide_sext($wide a, unsigned from, unsigned to) {
    return $wide_bit(a, from - 1) ? $wide_not($wide_not(a, from), to) : a;
}
static inline $wide $wide_add($wide a, $wide b, unsigned w) {
    uint64_t carry = 0;
    for (unsigned i = 0; i < $limbs; i++) {
        uint64_t sum = a.limb[i] + b.limb[i];
        a.limb[i] = sum + carry;
        carry = sum < b.limb[i] || a.limb[i] < sum;
    }
    return $wide_cut(a, w);
}
static inline $wide $wide_sub($wide a, $wide b, unsigned w) { return $wide_not($wide_add($wide_not(a, w), b, w), w); }
static inline $wide $wide_abs($wide a, unsigned w) { return $wide_bit(a, w - 1) ? $wide_sub($widen(0), a, w) : a; }
static inline unsigned $wide_amount($wide n, unsigned w) { return $wide_compare(n, $widen(w)) < 0 ? (unsigned)n.limb[0] : w; }
static inline $wide $wide_left($wide a, unsigned n, unsigned w) {
    for (unsigned i = $limbs, skip = n / 64; i--;)
        a.limb[i] = (i >= skip ? a.limb[i - skip] << n % 64 : 0) | (i > skip ? $lshr(a.limb[i - skip - 1], 64 - n % 64, 64) : 0);
    return $wide_cut(a, w);
}
static inline $wide $wide_right($wide a, unsigned n) {
    for (unsigned i = 0, from = n / 64; i < $limbs; i++, from++)
        a.limb[i] = (from < $limbs ? a.limb[from] >> n % 64 : 0) | (from + 1 < $limbs ? $shl(a.limb[from + 1], 64 - n % 64, 64) : 0);
    return a;
}
static inline $wide $wide_shl($wide a, $wide n, unsigned w) { return $wide_left(a, $wide_amount(n, w), w); }
static inline $wide $wide_lshr($wide a, $wide n, unsigned w) { return $wide_right(a, $wide_amount(n, w)); }
static inline $wide $wide_ashr($wide a, $wide n, unsigned w) {
    return $wide_bit(a, w - 1) ? $wide_not($wide_lshr($wide_not(a, w), n, w), w) : $wide_lshr(a, n, w);
}
/* The lower and the upper w bits of a product. */
static inline $wide $wide_product($wide a, $wide b, $wide *upper, unsigned w) {
    $wide low = $widen(0), high = low;
    for (unsigned i = 0; i < w; i++) {
        if (!$wide_bit(b, i)) continue;
        $wide sum = $wide_add(low, $wide_left(a, i, w), w);
        high = $wide_add($wide_add(high, $wide_right(a, w - i), w), $widen($wide_compare(sum, low) < 0), w);
        low = sum;
    }
    *upper = high;
    return low;
}
static inline $wide $wide_mul($wide a, $wide b, unsigned w) { return $wide_product(a, b, &a, w); }
static inline $wide $wide_mulhiu($wide a, $wide b, unsigned w) {
    $wide_product(a, b, &a, w);
    return a;
}
static inline $wide $wide_mulhisu($wide a, $wide b, unsigned w) {
    return $wide_sub($wide_mulhiu(a, b, w), $wide_bit(a, w - 1) ? b : $widen(0), w);
}
static inline $wide $wide_mulhis($wide a, $wide b, unsigned w) {
    return $wide_sub($wide_mulhisu(a, b, w), $wide_bit(b, w - 1) ? a : $widen(0), w);
}
static inline $wide $wide_udiv($wide a, $wide b, unsigned w) {
    $wide quotient = $widen(0);
    for (unsigned i = w; i--;) {
        if ($wide_compare($wide_right(a, i), b) < 0) continue;
        a = $wide_sub(a, $wide_left(b, i, w), w);
        quotient.limb[i / 64] |= (uint64_t)1 << i % 64;
    }
    return quotient;
}
static inline $wide $wide_sdiv($wide a, $wide b, unsigned w) {
    $wide quotient = $wide_udiv($wide_abs(a, w), $wide_abs(b, w), w);
    return $wide_compare(b, $widen(0)) && $wide_bit(a, w - 1) != $wide_bit(b, w - 1) ? $wide_sub($widen(0), quotient, w) : quotient;
}
static inline $wide $wide_urem($wide a, $wide b, unsigned w) { return $wide_sub(a, $wide_mul($wide_udiv(a, b, w), b, w), w); }
static inline $wide $wide_srem($wide a, $wide b, unsigned w) { return $wide_sub(a, $wide_mul($wide_sdiv(a, b, w), b, w), w); }
static inline $wide $wide_rotate($wide a, unsigned n, unsigned w) { return $wide_or($wide_left(a, n, w), $wide_right(a, w - n), w); }
static inline unsigned $wide_turn($wide n, unsigned w) {
    return (unsigned)($wide_amount(n, w) < w ? n : $wide_urem(n, $widen(w), w)).limb[0];
}
static inline $wide $wide_rotl($wide a, $wide n, unsigned w) { return $wide_rotate(a, $wide_turn(n, w), w); }
static inline $wide $wide_rotr($wide a, $wide n, unsigned w) { return $wide_rotate(a, w - $wide_turn(n, w), w); }
static inline $wide $wide_reverse($wide a, unsigned step, unsigned w) {
    $wide result = $widen(0);
    for (unsigned i = 0; i < w; i += step) result = $wide_or($wide_left(result, step, w), $wide_cut($wide_right(a, i), step), w);
    return result;
}
static inline $wide $wide_bswap($wide a, unsigned w) { return $wide_reverse(a, 8, w); }
static inline $wide $wide_bitreverse($wide a, unsigned w) { return $wide_reverse(a, 1, w); }
static inline $wide $wide_popcount($wide a, unsigned w) {
    uint64_t count = 0;
    while (w--) count += $wide_bit(a, w);
    return $widen(count);
}
static inline $wide $wide_ctz($wide a, unsigned w) {
    return $wide_popcount($wide_and($wide_not(a, w), $wide_sub(a, $widen(1), w), w), w);
}
static inline $wide $wide_clz($wide a, unsigned w) { return $wide_ctz($wide_bitreverse(a, w), w); }
