// Tables, divisions by a constant, and a branch that a choice depends on too.
#include <stdint.h>
#include <stdio.h>

#define CASE(name) __attribute__((noinline)) uint32_t name(const uint8_t *p, int n, uint32_t a)

#define NIBBLES(last) {0, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c, \
    0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, last}
#define BY_NIBBLES(table) \
    while (n--) { \
        a ^= *p++; \
        a = table[a & 15] ^ a >> 4; \
        a = table[a & 15] ^ a >> 4; \
    } \
    return a

static const uint32_t right[16] = NIBBLES(0xbdbdf21c), mistyped[16] = NIBBLES(0xbdbdf21d);

CASE(crc_by_table) { BY_NIBBLES(right); }
CASE(miss_crc_one_entry) { BY_NIBBLES(mistyped); }

// clang makes a table of this.
CASE(crc_by_bits) {
    while (n--) {
        a ^= *p++;
        for (int k = 0; k < 8; k++) a = a & 1 ? a >> 1 ^ 0xedb88320 : a >> 1;
    }
    return a;
}

CASE(tenth_of_digits) {
    uint32_t sum = 0;
    do sum = sum * 7 + a % 10;
    while (a /= 10);
    return sum;
}

static volatile uint32_t seen;

CASE(digit_counted) {
    for (int i = 0; i < n; i++)
        if (p[i] >= '0' && p[i] <= '9') seen = a++;
    return a;
}

int main(void) {
    static uint32_t (*const cases[])(const uint8_t *, int, uint32_t) = {crc_by_table, miss_crc_one_entry, crc_by_bits, tenth_of_digits, digit_counted};
    static uint8_t bytes[256];
    for (int i = 0; i < 256; i++) bytes[i] = i * 37;
    for (unsigned k = 0; k < sizeof cases / sizeof *cases; k++) {
        uint32_t sum = 0;
        for (int n = 0; n < 256; n += 5) sum = sum * 31 + cases[k](bytes, n, sum + n);
        printf("%x\n", (unsigned)sum);
    }
}
