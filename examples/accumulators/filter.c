#include <stdint.h>
#include <stdio.h>

// Plain C: the compiler keeps both sums in accumulators.
__attribute__((noinline)) int64_t correlate(const int32_t *a, const int32_t *b, int n, int64_t *energy) {
    int64_t sum = 0, squares = 0;
    for (int i = 0; i < n; i++) {
        sum += (int64_t)a[i] * b[i];
        squares += (int64_t)a[i] * a[i];
    }
    *energy = squares;
    return sum;
}

#ifdef __riscv_xacc
#include <riscv_xacc.h>

// By name: a riscv_acc_t is an int64_t to C, and lives in an accumulator between intrinsics.
__attribute__((noinline)) int32_t fir(const int32_t *samples, const int32_t *taps, int n) {
    riscv_acc_t sum = 0;
    for (int i = 0; i < n; i++) sum = __riscv_acc_mac(sum, samples[i], taps[i]);
    return __riscv_acc_sat(sum, 31);
}
#else
__attribute__((noinline)) int32_t fir(const int32_t *samples, const int32_t *taps, int n) {
    int64_t energy, sum = correlate(samples, taps, n, &energy) >> 31;
    return sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
}
#endif

enum { length = 256 };
int32_t samples[length], taps[length];

int main(void) {
    for (int i = 0; i < length; i++) samples[i] = (i * 7919 % 4001 - 2000) * 50000, taps[i] = (i - 100) * 90000;
    int64_t energy, total = 0;
    for (int n = 1; n <= length; n++) total += correlate(samples, taps, n, &energy) >> 16;
    printf("%lld %lld %ld\n", (long long)total, (long long)energy, (long)fir(samples, taps, length));
}
