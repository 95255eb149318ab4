// Code in the manner of a small controller's: many short functions, on many small globals.
#include <stdbool.h>
#include <stdint.h>

#define KEEP __attribute__((noinline))
static volatile uint32_t *const port = (volatile uint32_t *)0x40010000;
uint32_t now, faults;

KEEP void report(int channel, int code) { port[8] = channel << 8 | code, faults++; }

#define CHANNEL(n, Level)                                                                     \
    uint8_t state##n, retries##n;                                                             \
    Level level##n, limit##n = 40 + n;                                                        \
    uint32_t due##n;                                                                          \
    bool enabled##n;                                                                          \
    KEEP void enable##n(bool on) {                                                            \
        enabled##n = on, state##n = 0;                                                        \
        port[0] = on ? port[0] | 1u << n : port[0] & ~(1u << n);                              \
    }                                                                                         \
    KEEP void sample##n(void) { level##n += ((Level)port[16 + n] - level##n) >> (1 + n % 3); } \
    KEEP bool late##n(void) { return (int32_t)(now - due##n) > 0; }                           \
    KEEP void step##n(void) {                                                                 \
        if (!enabled##n) return;                                                              \
        sample##n();                                                                          \
        if (state##n == 0 && level##n > limit##n) {                                           \
            state##n = 1, due##n = now + 10 * (n + 1);                                        \
        } else if (state##n == 1 && late##n()) {                                              \
            report(n, level##n & 0x7f);                                                       \
            if (++retries##n > 2 + n % 4) enable##n(false);                                   \
            else state##n = 0;                                                                \
        }                                                                                     \
    }

#define EACH(X)                                                                               \
    X(0, int16_t) X(1, uint8_t) X(2, int32_t) X(3, uint16_t) X(4, int16_t) X(5, uint8_t)      \
    X(6, int32_t) X(7, uint16_t) X(8, int16_t) X(9, uint8_t) X(10, int32_t) X(11, uint16_t)
EACH(CHANNEL)

#define START(n, Level) enable##n(port[1] >> n & 1);
#define STEP(n, Level) step##n();

int main(void) {
    EACH(START)
    for (; faults < 100; now++) { EACH(STEP) }
}
