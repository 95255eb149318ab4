// Plain loops over arrays. Nothing tells the compiler that they are aligned, or that they do not overlap.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))

KERNEL int dot(const int8_t *a, const int8_t *b, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

KERNEL void add_halves(int16_t *sums, const int16_t *a, const int16_t *b, int n) {
    for (int i = 0; i < n; i++) sums[i] = a[i] + b[i];
}

KERNEL void brighten(uint8_t *pixels, const uint8_t *glow, int n) {
    for (int i = 0; i < n; i++) pixels[i] = pixels[i] + glow[i] > 255 ? 255 : pixels[i] + glow[i];
}

KERNEL unsigned distance(const uint8_t *a, const uint8_t *b, int n) {
    unsigned sum = 0;
    while (n--) sum += abs(*a++ - *b++);
    return sum;
}

enum { LENGTH = 4096 };
_Alignas(4) int16_t a[LENGTH], b[LENGTH], sums[LENGTH];

// Each kernel once, with its arrays so many elements from their starts.
static unsigned run_all(int skip_a, int skip_b, int n) {
    add_halves(sums + skip_a, a + skip_b, b, n);
    brighten((uint8_t *)sums + skip_a, (uint8_t *)b + skip_b, n);
    return dot((int8_t *)sums + skip_a, (int8_t *)b + skip_b, n) + distance((uint8_t *)a + skip_a, (uint8_t *)sums + skip_b, n);
}

int main(void) {
    for (unsigned i = 0; i < LENGTH; i++) a[i] = i * 40503, b[i] = i * i * 31;
    unsigned check = 0;
    for (int round = 0; round < 20; round++) check = check * 3 + run_all(0, 0, LENGTH - round);
#ifdef AWKWARD // every alignment, short lengths, and arrays that overlap
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 4; k++)
            for (int n = 0; n < 19; n++) {
                add_halves(a + i, a + k, b, n);
                brighten((uint8_t *)b + i, (uint8_t *)b + k, n);
                check = check * 3 + run_all(i, k, n);
            }
#endif
    printf("%08x\n", check);
}
