// Loops that clang vectorises, and code written with <riscv_vector.h>. Each prints a checksum,
// which must be what llc's build prints.
#include <riscv_vector.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { N = 203 };
static uint8_t u8[8 * N], out8[8 * N];
static int16_t s16[8 * N];
static int32_t s32[8 * N], out32[8 * N];
static int64_t s64[8 * N];
static float f32[8 * N];
static double f64[8 * N];

static uint32_t sum(const void *data, size_t size) {
    uint32_t hash = 0;
    for (size_t i = 0; i < size; i++) hash = hash * 31 + ((const uint8_t *)data)[i];
    return hash;
}

#define SUM(array) sum(array, sizeof array)
#define EACH for (int i = 0; i < n; i++)
#define CASES(X) \
    X(widen, EACH out32[i] = u8[i] * s16[i] + s32[i]) \
    X(narrow, EACH out8[i] = s32[i] >> 9) \
    X(clamp, EACH out8[i] = s16[i] < 0 ? 0 : s16[i] > 255 ? 255 : s16[i]) \
    X(masked, EACH if (s16[i] & 4) out32[i] = s32[i] / (u8[i] | 1)) \
    X(backwards, EACH out32[n - i] = s32[i] ^ i) \
    X(strided, EACH out32[5 * i] = s32[7 * i + 1]) \
    X(gather, EACH out32[i] = s32[u8[i]] + s64[s16[i] & 511]) \
    X(scatter, EACH out8[u8[i] * 3] = i) \
    X(pairs, EACH { out32[2 * i] = s32[2 * i + 1]; out32[2 * i + 1] = -s32[2 * i]; }) \
    X(triples, EACH { out8[4 * i] = u8[3 * i + 2]; out8[4 * i + 1] = u8[3 * i]; out8[4 * i + 2] = u8[3 * i + 1]; out8[4 * i + 3] = 9; }) \
    X(previous, int last = 3; EACH { out32[i] = s32[i] - last; last = s32[i]; }) \
    X(dot, int64_t total = 0; EACH total += (int64_t)s16[i] * s32[i]; out32[0] = total >> 7) \
    X(greatest, int most = 0; EACH most = s32[i] > most ? s32[i] : most; out32[0] = most) \
    X(any, int found = 0; EACH if (u8[i] == 17) found = 1; out32[0] = found) \
    X(count, int count = 0; EACH count += s16[i] > 100; out32[0] = count) \
    X(floats, EACH out32[i] = f32[i] * 0.75f + (float)f64[i]) \
    X(ordered, float total = 0.5f; EACH total += f32[i] * (i & 7); out32[0] = total) \
    X(counting, int k = 3; EACH { out32[i] = k * i; k += 5; } out8[0] = k) \
    X(longs, EACH s64[i] = s64[i] * 0x123456789 + (s64[i] >> 40)) \
    X(bits, EACH out32[i] = __builtin_popcount(s32[i]) + __builtin_bswap32(s32[i])) \
    X(length, out32[0] = text_length((const char *)u8)) \
    X(packed, pack(n)) \
    X(rounded, round_both_ways(n)) \
    X(segments, swap_fields(n)) \
    X(pressure, crowd(n))

static size_t text_length(const char *text) {
    for (size_t done = 0, vl;; done += vl) {
        vuint8m2_t bytes = __riscv_vle8ff_v_u8m2((const uint8_t *)text + done, &vl, __riscv_vsetvlmax_e8m2());
        long end = __riscv_vfirst(__riscv_vmseq(bytes, 0, vl), vl);
        if (end >= 0) return done + end;
    }
}

static void pack(size_t n) {
    int32_t *to = out32;
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m4(n - i);
        vint32m4_t v = __riscv_vle32_v_i32m4(s32 + i, vl);
        vbool8_t kept = __riscv_vmsge(v, 1000, vl);
        v = __riscv_vadd_mu(kept, v, v, __riscv_vreinterpret_i32m4(__riscv_vid_v_u32m4(vl)), vl);
        size_t count = __riscv_vcpop(kept, vl);
        __riscv_vse32(to, __riscv_vcompress(v, kept, vl), count);
        to += count;
    }
}

static void round_both_ways(size_t n) {
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m2(n - i);
        vfloat32m2_t v = __riscv_vle32_v_f32m2(f32 + i, vl);
        vint32m2_t up = __riscv_vfcvt_x(v, __RISCV_FRM_RUP, vl), nearest = __riscv_vfcvt_x(v, vl);
        __riscv_vse32(out32 + i, __riscv_vaadd(up, nearest, __RISCV_VXRM_ROD, vl), vl);
        vint64m4_t longs = __riscv_vle64_v_i64m4(s64 + i, vl);
        __riscv_vse64(s64 + i, __riscv_vslide1up(__riscv_vrsub(longs, s64[n], vl), s64[n + 1], vl), vl);
    }
}

__attribute__((noinline)) vuint8m2x3_t rotate(vuint8m2x3_t t) {
    return __riscv_vcreate_v_u8m2x3(__riscv_vget_u8m2(t, 1), __riscv_vget_u8m2(t, 2), __riscv_vget_u8m2(t, 0));
}

static void swap_fields(size_t n) {
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e8m2(n - i);
        vuint8m2x3_t t = __riscv_vlseg3e8_v_u8m2x3(u8 + 3 * i, vl);
        __riscv_vsseg3e8(out8 + 3 * i, __riscv_vset(rotate(t), 1, __riscv_vget_u8m2(t, 0)), vl);
    }
}

// The third argument finds no registers, and the caller's values must survive the call.
__attribute__((noinline)) vint32m8_t blend(vint32m8_t a, vbool4_t mask, vint32m8_t b, vint32m8_t c, size_t vl) {
    return __riscv_vmerge(__riscv_vmul(a, b, vl), __riscv_vsub(c, a, vl), mask, vl);
}

static void crowd(size_t n) {
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m8(n - i);
        vint32m8_t a = __riscv_vle32_v_i32m8(s32 + i, vl), b = __riscv_vle32_v_i32m8(s32 + i + 1, vl);
        vint32m8_t c = __riscv_vxor(a, b, vl), d = blend(a, __riscv_vmslt(a, b, vl), b, c, vl);
        __riscv_vse32(out32 + i, __riscv_vadd(__riscv_vmacc(a, b, c, vl), d, vl), vl);
    }
}

#define DEFINE(name, ...) __attribute__((noinline)) void run_##name(int n) { __VA_ARGS__; }
CASES(DEFINE)

int main(void) {
    uint64_t seed = 1;
    for (int i = 0; i < 8 * N; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        u8[i] = seed >> 56, s16[i] = (int64_t)seed >> 54, s32[i] = (int64_t)seed >> 40, s64[i] = seed;
        f32[i] = s16[i] / 7.0f, f64[i] = s32[i] / 3.0;
    }
    volatile int n = N;
#define RUN(name, ...) run_##name(n); printf(#name " %08x\n", (unsigned)(SUM(out8) + SUM(out32) + SUM(s64)));
    CASES(RUN)
}
