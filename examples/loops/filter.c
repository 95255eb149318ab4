// A filter with a loop in a loop, and a loop that only counts.
#include <stdint.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline))

KERNEL void filter(int32_t *out, const int16_t *in, const int16_t *taps, int length, int count) {
    for (int i = 0; i < length; i++) {
        int32_t sum = 0;
        for (int k = 0; k < count; k++) sum += in[i + k] * taps[k];
        out[i] = sum;
    }
}

KERNEL unsigned stir(unsigned x, unsigned rounds) {
    for (; rounds; rounds--) x = x * x + 1;
    return x;
}

int16_t in[1100], taps[32];
int32_t out[1024];

int main(void) {
    for (int i = 0; i < 1100; i++) in[i] = i * 40503 % 2000;
    for (int k = 0; k < 32; k++) taps[k] = k * k - 300;
    unsigned check = 0;
    for (int count = 0; count <= 32; count++) {
        filter(out, in, taps, 1024, count);
        check = check * 3 + out[count] + stir(out[1023], 100 * count);
    }
    printf("%08x\n", check);
}
