// Prints a checksum of conversions to and from the 16-bit float formats: every value, and the
// floats and doubles at and around each tie between two.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static uint32_t sum;

static void mix(const void *value, size_t size) {
    for (size_t i = 0; i < size; i++) sum = sum * 31 + ((const uint8_t *)value)[i];
}

static void narrow(uint32_t bits) {
    float single;
    memcpy(&single, &bits, 4);
    if (single != single) return;
    volatile double nudged = single * (1 + 0x1p-40);
    _Float16 halves[] = {single, nudged};
    mix(halves, sizeof halves);
}

int main(void) {
    for (uint32_t i = 0; i < 1 << 16; i++) {
        _Float16 half;
        uint32_t bits;
        memcpy(&half, &i, 2);
        float single = half;
        if (single != single) continue;
        mix(&single, 4);
        memcpy(&bits, &single, 4);
        narrow(bits + 0xfff), narrow(bits + 0x1000), narrow(bits + 0x1001), narrow(i << 16);
    }
    printf("halves %08x\n", (unsigned)sum);
}
