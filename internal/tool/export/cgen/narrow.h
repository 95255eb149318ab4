/* Integers of w bits, from 1 to 64, in the low bits of a uint64_t whose other bits are zero. */
static inline uint64_t $cut(uint64_t a, unsigned w) { return w < 64 ? a & (((uint64_t)1 << w) - 1) : a; }
static inline uint64_t $sext(uint64_t a, unsigned w) { return a >> (w - 1) ? a | ~$cut(~(uint64_t)0, w) : a; }
static inline uint64_t $flip(uint64_t a, unsigned w) { return a ^ (uint64_t)1 << (w - 1); }
static inline uint64_t $abs(uint64_t a, unsigned w) { return a >> (w - 1) ? $cut(0 - a, w) : a; }
static inline uint64_t $shl(uint64_t a, uint64_t n, unsigned w) { return n < w ? $cut(a << n, w) : 0; }
static inline uint64_t $lshr(uint64_t a, uint64_t n, unsigned w) { return n < w ? a >> n : 0; }
static inline uint64_t $ashr(uint64_t a, uint64_t n, unsigned w) {
    return a >> (w - 1) ? $cut(~$lshr($cut(~a, w), n, w), w) : $lshr(a, n, w);
}
static inline uint64_t $rotl(uint64_t a, uint64_t n, unsigned w) { return $shl(a, n % w, w) | $lshr(a, w - n % w, w); }
static inline uint64_t $rotr(uint64_t a, uint64_t n, unsigned w) { return $lshr(a, n % w, w) | $shl(a, w - n % w, w); }
static inline uint64_t $udiv(uint64_t a, uint64_t b, unsigned w) { return $cut(b ? a / b : ~(uint64_t)0, w); }
static inline uint64_t $urem(uint64_t a, uint64_t b, unsigned w) { return $cut(b ? a % b : a, w); }
static inline uint64_t $sdiv(uint64_t a, uint64_t b, unsigned w) {
    uint64_t quotient = $udiv($abs(a, w), $abs(b, w), w);
    return b && (a ^ b) >> (w - 1) ? $cut(0 - quotient, w) : quotient;
}
static inline uint64_t $srem(uint64_t a, uint64_t b, unsigned w) { return $cut(a - $sdiv(a, b, w) * b, w); }
static inline uint64_t $mulhiu(uint64_t a, uint64_t b, unsigned w) {
    uint64_t low = (a & 0xffffffff) * (b & 0xffffffff), one = (a >> 32) * (b & 0xffffffff) + (low >> 32);
    uint64_t other = (a & 0xffffffff) * (b >> 32) + (one & 0xffffffff);
    return $shl((a >> 32) * (b >> 32) + (one >> 32) + (other >> 32), 64 - w, w) | $lshr(a * b, w, 64);
}
static inline uint64_t $mulhisu(uint64_t a, uint64_t b, unsigned w) { return $cut($mulhiu(a, b, w) - (a >> (w - 1)) * b, w); }
static inline uint64_t $mulhis(uint64_t a, uint64_t b, unsigned w) { return $cut($mulhisu(a, b, w) - (b >> (w - 1)) * a, w); }
static inline uint64_t $clz(uint64_t a, unsigned w) {
    for (; a; a >>= 1) w--;
    return w;
}
static inline uint64_t $popcount(uint64_t a, unsigned w) {
    for (w = 0; a; a &= a - 1) w++;
    return w;
}
static inline uint64_t $ctz(uint64_t a, unsigned w) { return $popcount($cut(~a & (a - 1), w), w); }
static inline uint64_t $reverse(uint64_t a, unsigned step, unsigned w) {
    uint64_t result = 0;
    for (; w; w -= step, a >>= step) result = result << step | $cut(a, step);
    return result;
}
static inline uint64_t $bswap(uint64_t a, unsigned w) { return $reverse(a, 8, w); }
static inline uint64_t $bitreverse(uint64_t a, unsigned w) { return $reverse(a, 1, w); }
