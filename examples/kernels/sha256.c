// The compression function of SHA-256, with constants from a generator in place of the standard's.
#include <stdint.h>
#include <stdio.h>

static uint32_t k[64], state[8], block[16];

static uint32_t ror(uint32_t x, int n) { return x >> n | x << (32 - n); }

static __attribute__((noinline)) void compress(void) {
    uint32_t w[64], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < 16; i++) w[i] = block[i];
    for (int i = 16; i < 64; i++) {
        uint32_t s0 = ror(w[i - 15], 7) ^ ror(w[i - 15], 18) ^ w[i - 15] >> 3;
        uint32_t s1 = ror(w[i - 2], 17) ^ ror(w[i - 2], 19) ^ w[i - 2] >> 10;
        w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }
    for (int i = 0; i < 64; i++) {
        uint32_t t1 = h + (ror(e, 6) ^ ror(e, 11) ^ ror(e, 25)) + ((e & f) ^ (~e & g)) + k[i] + w[i];
        uint32_t t2 = (ror(a, 2) ^ ror(a, 13) ^ ror(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

int main(void) {
    for (int i = 0; i < 64; i++) k[i] = (i + 1) * 2654435761u;
    for (int i = 0; i < 2000; i++) {
        block[i % 16] += i;
        compress();
    }
    printf("%08lx\n", (unsigned long)state[0]);
}
