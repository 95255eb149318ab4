// A filter of 32 taps on samples of 16 bits, rounded and saturated.
#include <stdint.h>
#include <stdio.h>

enum { TAPS = 32, SAMPLES = 1024 };
static int16_t taps[TAPS], in[SAMPLES + TAPS], out[SAMPLES];

__attribute__((noinline)) void filter(int16_t *to, const int16_t *from, const int16_t *h, int length, int n) {
    for (int i = 0; i < n; i++) {
        int32_t sum = 1 << 14;
        for (int j = 0; j < length; j++) sum += from[i + j] * h[j];
        sum >>= 15;
        to[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
    }
}

int main(void) {
    uint32_t seed = 1, check = 0;
    for (int i = 0; i < TAPS; i++) taps[i] = 2000 - (i - 16) * (i - 16) * 9;
    for (int i = 0; i < SAMPLES + TAPS; i++) in[i] = (seed = seed * 69069 + 1) >> 16;
    for (int round = 0; round < 20; round++) {
        filter(out, in, taps, TAPS, SAMPLES);
        check = check * 31 + out[round];
        in[round] = out[round + 1];
    }
    printf("%08lx\n", (unsigned long)check);
}
