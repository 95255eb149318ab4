// Splits a stereo signal, and measures how far its channels lie apart.
//
//   rivet compare -march=rv64gcv --ext examples/permute/xpermute.isa examples/permute/stereo.c
#include <stdint.h>
#include <stdio.h>

typedef uint16_t Samples __attribute__((vector_size(16)));

enum { BLOCKS = 500 };
static Samples signal[2 * BLOCKS], gaps[BLOCKS];

__attribute__((noinline)) static void measure(Samples *out, const Samples *in, int blocks) {
    for (int i = 0; i < blocks; i++) {
        Samples left = __builtin_shufflevector(in[2 * i], in[2 * i + 1], 0, 2, 4, 6, 8, 10, 12, 14);
        Samples right = __builtin_shufflevector(in[2 * i], in[2 * i + 1], 1, 3, 5, 7, 9, 11, 13, 15);
        Samples gap = __builtin_elementwise_max(left, right) - __builtin_elementwise_min(left, right);
        out[blocks - 1 - i] = __builtin_shufflevector(gap, gap, 7, 6, 5, 4, 3, 2, 1, 0);
    }
}

int main(void) {
    for (unsigned i = 0; i < 16 * BLOCKS; i++) ((uint16_t *)signal)[i] = i * i * 2654435761u >> 16;
    measure(gaps, signal, BLOCKS);
    uint32_t sum = 0;
    for (unsigned i = 0; i < 8 * BLOCKS; i++) sum += ((uint16_t *)gaps)[i] * i;
    printf("%08x\n", (unsigned)sum);
}
