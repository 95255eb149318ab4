// Plain C for xpix.isa. A function named NAME_something compiles to code that uses pix.NAME.
//
//   rivet run --ext xpix.isa pixels.c
//   rivet why pix.clamp --ext xpix.isa pixels.c
#include <stdint.h>
#include <stdio.h>

#define CASE(name) __attribute__((noinline)) uint32_t name(uint32_t a, uint32_t b, uint32_t c)
#define BYTE(word, i) ((int)((word) >> 8 * (i) & 255))

CASE(sad4_abs) {
    for (int i = 0; i < 4; i++) c += __builtin_abs(BYTE(a, i) - BYTE(b, i));
    return c;
}
CASE(sad4_choice) {
    uint32_t sum = 0;
    for (int i = 3; i >= 0; i--) sum += BYTE(a, i) > BYTE(b, i) ? BYTE(a, i) - BYTE(b, i) : BYTE(b, i) - BYTE(a, i);
    return sum;
}
CASE(sad4_two_rows) {
    uint32_t sum = 0;
    for (int i = 0; i < 4; i++) sum += __builtin_abs(BYTE(a, i) - BYTE(b, i)) + __builtin_abs(BYTE(c, i) - BYTE(b, i));
    return sum;
}

CASE(mean4_bytes) {
    uint32_t means = 0;
    for (int i = 0; i < 4; i++) means |= (uint32_t)((BYTE(a, i) + BYTE(b, i) + 1) / 2) << 8 * i;
    return means;
}
CASE(mean4_bitwise) { return (a | b) - ((a ^ b) >> 1 & 0x7f7f7f7f); }

CASE(clamp_ten_bits) {
    int32_t v = a - b;
    return v < 0 ? 0 : v > 1023 ? 1023 : v;
}
CASE(clamp_one_test) {
    int32_t v = a;
    if ((uint32_t)v > 255) return v < 0 ? 0 : 255;
    return v;
}
CASE(clamp_by_sign) { return a & ~255u ? ~(int32_t)a >> 31 & 255 : a; }

CASE(rgb565_masks) { return (a >> 8 & 0xf800) | (a >> 5 & 0x7e0) | (a >> 3 & 0x1f); }
CASE(rgb565_channels) { return BYTE(a, 2) / 8 * 2048 + BYTE(a, 1) / 4 * 32 + BYTE(a, 0) / 8; }

CASE(blend_weights) { return ((uint8_t)a * (256 - (uint8_t)c) + (uint8_t)b * (uint8_t)c) >> 8; }
CASE(blend_one_product) { return (((uint8_t)a << 8) + ((uint8_t)b - (uint8_t)a) * (uint8_t)c) >> 8; }
CASE(blend_top_bytes) { return ((a >> 24) * (256 - (c >> 24)) + (b >> 24) * (c >> 24)) >> 8; }

CASE(median_branches) {
    int32_t x = a, y = b, z = c;
    if (x < y) return y < z ? y : x < z ? z : x;
    return x < z ? x : y < z ? z : y;
}
CASE(median_by_sum) {
    int32_t x = a, y = b, z = c, low = x < y ? x : y, high = x < y ? y : x;
    return a ^ b ^ c ^ (low < z ? low : z) ^ (high > z ? high : z);
}

CASE(butterfly_plain) { return (a + b) * c ^ (a - b); }
CASE(butterfly_reversed) {
    uint32_t difference = c - b;
    return difference * (b + c);
}

static uint8_t row[64];
CASE(put_row) {
    uint8_t *p = row, *end = row + (c & 31) * 2;
    for (int32_t v = (int16_t)a; p != end; p += 2, v = v * 3 >> 2) *p = v > 255 ? 255 : v < 0 ? 0 : v;
    return row[b & 63];
}

static uint32_t (*const cases[])(uint32_t, uint32_t, uint32_t) = {
    sad4_abs, sad4_choice, sad4_two_rows, mean4_bytes, mean4_bitwise, clamp_ten_bits, clamp_one_test, clamp_by_sign,
    rgb565_masks, rgb565_channels, blend_weights, blend_one_product, blend_top_bytes, median_branches, median_by_sum,
    butterfly_plain, butterfly_reversed, put_row,
};

int main(void) {
    uint32_t state = 1, checksum = 0;
    for (unsigned f = 0; f < sizeof cases / sizeof *cases; f++)
        for (int i = 0; i < 500; i++) {
            uint32_t in[3];
            for (int k = 0; k < 3; k++) state = state * 747796405 + 1, in[k] = (int32_t)state >> (state >> 8 & 1) * 22;
            checksum = checksum * 31 + cases[f](in[0], in[1], in[2]);
        }
    printf("pixels %08lx\n", (unsigned long)checksum);
    return 0;
}
