// What the drawn functions share: their types and inputs, and the code that runs each and prints a checksum.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
typedef float f32;
typedef double f64;

// Each use has variables of its own, so that uses may nest.
#define CHOOSE(a, op, b, n) ({ __auto_type left##n = (a); __auto_type right##n = (b); left##n op right##n ? left##n : right##n; })
#define WITHIN(x, low, high, n) ({ __auto_type value##n = (x); value##n > low && value##n < high ? value##n : 0; })
#define NUMBERED(macro, ...) macro(__VA_ARGS__)
#define MIN(a, b) NUMBERED(CHOOSE, a, <, b, __COUNTER__)
#define MAX(a, b) NUMBERED(CHOOSE, a, >, b, __COUNTER__)
#define SMALL(x) NUMBERED(WITHIN, x, -100, 100, __COUNTER__)
#define SMALL_UNSIGNED(x) NUMBERED(WITHIN, x, 0, 200, __COUNTER__)

enum { LENGTH = 320 };
typedef u64 kernel(void *restrict first, void *restrict second, int n, i64 s);

// Machines differ in the bits of a NaN, so all count as one.
#define TYPES(X) X(i8) X(u8) X(i16) X(u16) X(i32) X(u32) X(i64) X(u64) X(f32) X(f64)
#define DEFINE(T)                                                                   \
    T in_##T[LENGTH];                                                               \
    static u64 bits_##T(T x) { u64 b = 0; if (x == x) memcpy(&b, &x, sizeof x); return b; } \
    static u64 element_##T(const void *array, int i) { return bits_##T(((const T *)array)[i]); }
TYPES(DEFINE)

static void fill(void) {
    u64 state = 1;
    for (volatile int i = 0; i < LENGTH; i++) {
        // Some are small, so that comparisons go both ways and find equals.
#define FILL(T)                                                 \
    state = state * 6364136223846793005u + 1442695040888963407u; \
    in_##T[i] = (T)0.5 != 0 ? (T)((i64)state >> 50) / 64 : (T)((i64)state >> (state >> 20 & 1 ? 61 : 64 - 8 * sizeof(T)));
        TYPES(FILL)
    }
}

__attribute__((noinline)) static void run(int seed, kernel *f, u64 (*first)(const void *, int), u64 (*second)(const void *, int)) {
    static u64 x[LENGTH], y[LENGTH];
    static const int counts[] = {0, 3, 16, 67};
    u64 sum = 0;
    for (volatile int round = 0; round < 4; round++) {
        memset(x, 0, sizeof x);
        memset(y, 0, sizeof y);
        sum = sum * 31 + f(x, y, counts[round], in_i64[(seed + round) % LENGTH]);
        for (volatile int i = 0; i < LENGTH; i++) sum = (sum * 31 + first(x, i)) * 31 + second(y, i) + (sum >> 40);
    }
    printf("%d %08lx%08lx\n", seed, (unsigned long)(sum >> 32), (unsigned long)(u32)sum);
}
