// Float operations on awkward values. It prints a checksum for each, which must not depend on the instructions used.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static volatile double values[] = {0.0, -0.0, 0.25, -0.5, 0.75, 1, -1.5, 2.5, 3.5, 1e-40, 4.9e-324, 8388607.5, -16777215,
                                   2147483520, 4503599627370495.5, 1e30, -1e300, 0.1, INFINITY, -INFINITY, NAN};
enum { count = sizeof values / sizeof *values };

static uint32_t mix(uint32_t sum, double x) {
    uint64_t bits = 1;
    if (x == x) memcpy(&bits, &x, sizeof x);
    sum = (sum * 31 + (uint32_t)bits) * 31 + (uint32_t)(bits >> 32);
    return sum ^ sum >> 15;
}

#define AT(T, expression) \
    for (int i = 0; i < count * count; i++) { \
        T a = values[i / count], b = values[i % count], c = values[i * 7 % count]; \
        (void)b, (void)c; \
        sum = mix(sum, expression); \
    }
#define CHECK(expression) \
    { \
        uint32_t sum = 0; \
        AT(float, expression) AT(double, expression) \
        printf("%08lx %s\n", (unsigned long)sum, #expression); \
    }

int main(void) {
    CHECK(a + b) CHECK(a - b) CHECK(a * b) CHECK(a / b) CHECK(a * 0.3125f + 256) CHECK((float)a)
    CHECK((a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != b) + 64 * !(a < b))
    CHECK(isunordered(a, b) + 2 * islessgreater(a, b) + 4 * !islessgreater(a, b))
    CHECK(a > -3e4f && a < 3e4f ? (short)a : 0) CHECK(a > -2e9f && a < 2.2e9f ? (int32_t)a : 0) CHECK(a >= 0 && a < 4e9f ? (uint32_t)a : 0)
    CHECK(a > -9e18f && a < 9e18f ? (int64_t)a : 0) CHECK(a + (int8_t)(i * 77) + (uint32_t)-i + (int64_t)i * -12345678901)
    CHECK(a >= 0 ? __builtin_elementwise_sqrt(a) : 0)
#ifdef ROUNDING
    CHECK(__builtin_elementwise_floor(a)) CHECK(__builtin_elementwise_ceil(a)) CHECK(__builtin_elementwise_trunc(a))
    CHECK(__builtin_elementwise_round(a)) CHECK(__builtin_elementwise_roundeven(a)) CHECK(__builtin_elementwise_rint(a))
#endif
    CHECK(__builtin_elementwise_minimum(a, b)) CHECK(__builtin_elementwise_maximum(a, b))
    CHECK(__builtin_elementwise_minimumnum(a, b))
    CHECK(__builtin_elementwise_fma(a, b, c)) CHECK(__builtin_elementwise_fma(-a, b, -c)) CHECK(__builtin_elementwise_fma(a, -b, c))
}
