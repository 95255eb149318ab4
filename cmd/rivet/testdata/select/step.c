// Loops whose pointer is not where the instruction wants it.
#include <stdint.h>
#include <stdio.h>

#define LOOP(name) __attribute__((noinline)) uint32_t name(void *start, int n, uint32_t a)

LOOP(byte_until_zero) {
    for (uint8_t *p = start; *p;) a = a * a + *p++;
    return a;
}

LOOP(byte_used_after) {
    uint8_t *p = start;
    do a += a * a;
    while (*++p > 40);
    return a + p[1] + (uintptr_t)p - (uintptr_t)start;
}

LOOP(word_in_place) {
    uint32_t *p = start;
    for (int i = 0; i < n; i++) p[i] = p[i] * a + 1;
    return p[2];
}

LOOP(word_backwards) {
    for (int i = n - 1; i >= 0; i--) a = a * a + ((uint32_t *)start)[i];
    return a;
}

LOOP(ahead_indexed) {
    for (int i = 0; i < n; i++) a = a * a + ((int16_t *)start)[i];
    return a;
}

LOOP(put_after_a_test) {
    uint16_t *p = start, *end = p + 2 * n;
    for (; p != end && a % 7; p += 2) p[1] = a += p[0];
    return a + ((uint16_t *)start)[3];
}

int main(void) {
    static uint32_t (*const loops[])(void *, int, uint32_t) = {
        byte_until_zero, byte_used_after, word_in_place, word_backwards, ahead_indexed, put_after_a_test};
    static uint32_t words[100];
    for (unsigned k = 0; k < sizeof loops / sizeof *loops; k++) {
        uint32_t sum = 0;
        for (int n = 0; n < 12; n++) {
            for (int i = 0; i < 90; i++) words[i] = (i + n + 1) * 0x9e3779b9u;
            sum = sum * 31 + loops[k](words, n, sum + n);
        }
        printf("%x\n", (unsigned)sum);
    }
}
