// Plain C for xnet.isa. A function named NAME_something compiles to code that uses net.NAME.
//
//   rivet run --ext xnet.isa packets.c
//   rivet why net.crc16 --ext xnet.isa packets.c
#include <stdint.h>
#include <stdio.h>

#define CASE(name) __attribute__((noinline)) uint32_t name(uint32_t a, uint32_t b, uint32_t c)

CASE(sum_compare) {
    a += b;
    return a + (a < b);
}
CASE(sum_wide) {
    uint64_t sum = (uint64_t)a + b;
    return (uint32_t)sum + (uint32_t)(sum >> 32);
}
CASE(sum_builtin) { return __builtin_add_overflow(a, b, &c) ? c + 1 : c; }

CASE(crc16_bit_by_bit) {
    uint16_t crc = a ^ (uint8_t)b << 8;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    return crc;
}
CASE(crc16_at_once) {
    uint8_t x = (uint16_t)a >> 8 ^ b;
    x ^= x >> 4;
    return (uint16_t)(a << 8 ^ x << 12 ^ x << 5 ^ x);
}

CASE(zigzag_shifts) { return a << 1 ^ (int32_t)a >> 31; }
CASE(zigzag_choice) { return (int32_t)a < 0 ? ~(a + a) : a + a; }

CASE(majority_of_sha) { return (a & b) ^ (a & c) ^ (b & c); }
CASE(majority_short) { return b ^ ((a ^ b) & (c ^ b)); }

CASE(xorrot_left) {
    a ^= b + c;
    return a << 7 | a >> 25;
}
CASE(xorrot_each) { return (a >> 12 | a << 20) ^ (b >> 12 | b << 20); }

uint32_t packet[16];
CASE(load_builtin) { return __builtin_bswap32(packet[(a & 7) + 3]) + b; }
CASE(load_shifts) {
    uint32_t word = packet[a & 15];
    return word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
}

CASE(bbs_mask) {
    if (a & 0x4000) packet[b & 15] ^= c;
    return packet[0];
}
CASE(bbs_clear) {
    if ((a >> 20) % 2 == 0) packet[c & 15] += b;
    return packet[1];
}

static uint32_t (*const cases[])(uint32_t, uint32_t, uint32_t) = {
    bbs_mask, bbs_clear, sum_compare, sum_wide, sum_builtin, crc16_bit_by_bit, crc16_at_once, zigzag_shifts,
    zigzag_choice, majority_of_sha, majority_short, xorrot_left, xorrot_each, load_builtin, load_shifts,
};

int main(void) {
    uint32_t state = 1, checksum = 0;
    for (unsigned f = 0; f < sizeof cases / sizeof *cases; f++)
        for (int i = 0; i < 500; i++) {
            uint32_t in[3];
            for (int k = 0; k < 3; k++) state = state * 747796405 + 1, in[k] = state ^ state >> 15;
            checksum = checksum * 31 + cases[f](in[0], in[1], in[2]);
        }
    printf("packets %08lx\n", (unsigned long)checksum);
    return 0;
}
