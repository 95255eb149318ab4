// Prints a checksum of each intrinsic of xdsp and xodd on random inputs. With EXPORTED it takes the
// headers that "rivet export header" writes, and otherwise those of Rivet's compiler.
#include <stdint.h>
#include <stdio.h>
#ifdef EXPORTED
#include "xdsp.h"
#include "xodd.h"
#else
#include <riscv_xdsp.h>
#include <riscv_xodd.h>
#endif

static uint64_t seed = 1, sum;

static uint64_t next(void) { return seed = seed * 6364136223846793005u + 1442695040888963407u; }

static unsigned long draw(void) {
    int shift = next() >> 57;
    uint64_t bits = next() >> 32;
    return (unsigned long)((int64_t)(bits << 32 | next() >> 32) >> (shift < 64 ? shift : 0));
}

static void add(uint64_t value) { sum = (sum ^ value) * 1099511628211u ^ sum >> 29; }

static uint64_t bits_of(double value) {
    union { double value; uint64_t bits; } both = {value};
    return both.bits;
}

#define CHECK(name, ...) do { \
    for (int i = 0; i < 3000; i++) { \
        unsigned long a = draw(), b = draw(), c = draw(), second = 0; \
        __VA_ARGS__; \
        add(a + b + c + second); \
    } \
    printf("%s %08lx\n", name, (unsigned long)(uint32_t)(sum ^ sum >> 32)); \
} while (0)

int main(void) {
    int32_t words[8] = {0};
    CHECK("mac", add(__riscv_dsp_mac(a, b, __riscv_dsp_mac(c, a, a))));
    CHECK("absd", add(__riscv_dsp_absd(a, b)));
    CHECK("avg", add(__riscv_dsp_avg(a, b)));
    CHECK("clip", add(__riscv_dsp_clip(a, 7)), add(__riscv_dsp_clip(__riscv_dsp_clip(b, 31), 0)));
    CHECK("dot4", add(__riscv_dsp_dot4(a, b, c)));
    CHECK("crc8", add(__riscv_dsp_crc8(a, b)));
    CHECK("shadd", add(__riscv_dsp_shadd(a, b, 3)));
    CHECK("divrem", add(__riscv_dsp_divrem(a, b, &second)));
    CHECK("li", add(__riscv_dsp_li(-2)), add(__riscv_dsp_li(0x12345678)));
    CHECK("odd", add(__riscv_odd_u13(a, b)), add(__riscv_odd_u48(a, b)), add(__riscv_odd_u64(a, b)));
    CHECK("wide", add(__riscv_odd_u100(a, b)), add(__riscv_odd_u192(a, b)));
    CHECK("remember", __riscv_odd_remember(a), add(__riscv_odd_remember(b)));
    CHECK("square", add(__riscv_odd_square(a, 11)));
    CHECK("widen", add(__riscv_odd_widen(a, b, c, c, &second)));
    CHECK("float", add(bits_of(__riscv_odd_float((int32_t)a / 64.0f, (int16_t)b))), add(__riscv_odd_convert((int32_t)a / 8.0f)));

    // Each access lies between stores and loads of C's own, which must not move across it.
    unsigned long base = (unsigned long)words;
    CHECK("lwx", words[2] = a, add(__riscv_dsp_lwx(2, base)), words[2] = b, add(__riscv_dsp_lwx(2, base)), words[2] = c);
    CHECK("lwpi", words[0] = a, add(__riscv_dsp_lwpi(-12, base, &second)), words[0] = b, second -= base);
    CHECK("scatter", words[0] = a, __riscv_odd_scatter(b, 1, base), add(words[0]), add(words[5]));
    return 0;
}
