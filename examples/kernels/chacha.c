// The block function of ChaCha20.
#include <stdint.h>
#include <stdio.h>

#define ROL(x, n) ((x) << (n) | (x) >> (32 - (n)))
#define STEP(a, b, d, n) (x[a] += x[b], x[d] = ROL(x[d] ^ x[a], n))
#define QUARTER(a, b, c, d) (STEP(a, b, d, 16), STEP(c, d, b, 12), STEP(a, b, d, 8), STEP(c, d, b, 7))

__attribute__((noinline)) void block(uint32_t out[16], const uint32_t in[16]) {
    uint32_t x[16];
    for (int i = 0; i < 16; i++) x[i] = in[i];
    for (int round = 0; round < 10; round++) {
        QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
        QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
    }
    for (int i = 0; i < 16; i++) out[i] = x[i] + in[i];
}

int main(void) {
    uint32_t state[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, 1, 2, 3}, stream[16], check = 0;
    for (int i = 0; i < 3000; i++) {
        state[12] = i;
        block(stream, state);
        check ^= stream[i % 16];
    }
    printf("%08lx\n", (unsigned long)check);
}
