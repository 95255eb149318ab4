// A function named NAME_something must use hidden.NAME, and one named miss_NAME_something must not.
#include "check.h"

#define CASE(name) __attribute__((noinline)) uint32_t name(uint32_t a, uint32_t b, uint32_t c)

static uint32_t bins[16];
static uint8_t bytes[64];

static inline int16_t fqmul(int16_t a, int16_t b) {
    int32_t product = a * b;
    int16_t t = (int16_t)product * -3327;
    return (product - t * 3329) >> 16;
}
CASE(fqmul_constant) { return fqmul(a, -758); }
CASE(fqmul_shifted) { return fqmul(a, b) >> 3; }
CASE(fqmul_scaled) { return fqmul(a, b) * 65536u; }
CASE(fqmul_compared) { return fqmul(a, b) < 100 ? b : c; }
CASE(fqmul_summed) { return (int16_t)(fqmul(a, b) + fqmul(b, c)); }

static inline int32_t rounded(int32_t d, int e) {
    int32_t mask = (1u << e) - 1, r = d >> e;
    return r + ((d & mask) > (mask >> 1) + (r < 0));
}
CASE(round_constant) { return rounded(a, 9); }
CASE(round_then_offset) { return rounded(a, b & 31) + c; }
CASE(round_subtracted) { return c - rounded(a, b & 31); }

static inline uint32_t mixed(uint32_t a, uint32_t b) { return ((a ^ a >> 7) & b) + (a >> 11) + 77; }
CASE(mix_plus_constant) { return mixed(a, b) + 5; }
CASE(mix_masked) { return mixed(a, b) & 0xfff; }

CASE(scale_without_clamp) { return (int16_t)(((int16_t)a * 23170 + 16384) >> 15); }

CASE(high_by_a_negative) { return ((int64_t)(int32_t)a * -1518500250 + (1 << 30)) >> 31; }

CASE(rem_of_words) { return (int32_t)a % (int32_t)(b >> 1 | 1); }
CASE(miss_rem_unsigned) { return (uint64_t)(int32_t)a % (b | 1); }

static inline int32_t lane(uint32_t word, int i) { return (int8_t)(word >> 8 * i); }
CASE(dot_with_taps) { return 3 * lane(a, 0) - 5 * lane(a, 1) + 127 * lane(a, 2) - 128 * lane(a, 3); }
CASE(dot_onto_a_total) { return b + lane(a, 0) + 2 * lane(a, 1) + lane(a, 2); }
CASE(dot_with_ones) { return lane(a, 0) + lane(a, 1) + lane(a, 2) + lane(a, 3); }
CASE(dot_of_an_array) {
    int sum = 0;
    for (size_t i = a & 7; i < (b & 63); i++) sum += (int8_t)bytes[i];
    return sum;
}
CASE(miss_dot_taps_too_large) { return 128 * lane(a, 0) + 129 * lane(a, 1) - 129 * lane(a, 2) + 256 * lane(a, 3); }

CASE(both_with_two_constants) { return (uint32_t)(uint16_t)((a >> 16) + 1234) << 16 | (uint16_t)(a + 40000); }

CASE(turn_by_a_constant) {
    int32_t re = (int16_t)a, im = (int16_t)(a >> 16);
    return (uint32_t)(uint16_t)((im * 30274 - re * 12540) >> 15) << 16 | (uint16_t)((re * 30274 + im * 12540) >> 15);
}
static inline int32_t distance(uint8_t a, int32_t b) { return __builtin_abs(a - b); }
CASE(apart_from_a_colour) { return distance(a, 12) + distance(a >> 8, 200) + distance(a >> 16, 31) + distance(a >> 24, 99); }
CASE(blend_of_bytes) { return (bytes[a & 63] * 179 + bytes[b & 63] * 77) >> 8; }
CASE(modulo_a_constant) { return (uint64_t)a * b % 8380417; }
CASE(modulo_a_large_constant) { return (uint64_t)a * 1753 % 4293918721u; }
CASE(miss_modulo_too_large) { return (uint64_t)a * b % 4294967311u; }

CASE(add_one) { bins[a & 15]++; return 0; }
CASE(add_value) { bins[a & 15] += b; return c; }
CASE(miss_add_old_value_needed) { uint32_t old = bins[a & 15]; bins[a & 15] = old + b; return old; }
CASE(miss_add_written_between) { uint32_t old = bins[a & 15]; bins[c & 15] = 1; bins[a & 15] = old + b; return 0; }
CASE(miss_add_elsewhere) { bins[a & 15] = bins[c & 15] + b; return 0; }
CASE(flip_giving_old) { uint8_t old = bytes[a & 63]; bytes[a & 63] = old ^ b; return old + c; }

CASE(next_in_two_rows) {
    const int8_t *p = (int8_t *)bytes;
    int sum = 0;
    for (size_t n = a & 31, stride = b & 31; n; n--, p++) sum += p[0] * p[stride];
    return sum;
}

static uint32_t (*const cases[])(uint32_t, uint32_t, uint32_t) = {
    fqmul_constant, fqmul_shifted, fqmul_scaled, fqmul_compared, fqmul_summed, round_constant, round_then_offset,
    round_subtracted, mix_plus_constant, mix_masked, scale_without_clamp, rem_of_words, miss_rem_unsigned, add_one, add_value,
    miss_add_old_value_needed, miss_add_written_between, miss_add_elsewhere, flip_giving_old, next_in_two_rows,
    dot_with_taps, dot_onto_a_total, dot_with_ones, dot_of_an_array, miss_dot_taps_too_large, both_with_two_constants,
    turn_by_a_constant, apart_from_a_colour, blend_of_bytes, modulo_a_constant, modulo_a_large_constant, miss_modulo_too_large,
    high_by_a_negative,
};

int main(void) {
    for (size_t f = 0; f < sizeof cases / sizeof *cases; f++)
        for (int i = 0; i < 500; i++) {
            uint32_t a = awkward(), b = awkward(), c = awkward();
            mix(cases[f](a, b, c));
            mix(bins[i & 15] + bytes[i & 63]);
        }
    return report("hidden");
}
