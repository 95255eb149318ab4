// An adaptive differential coder in the manner of IMA's: four bits for each sample.
#include <stdint.h>
#include <stdio.h>

enum { SAMPLES = 4096, STEPS = 89 };
static int16_t samples[SAMPLES];
static uint8_t codes[SAMPLES];
static int steps[STEPS];
static const signed char change[8] = {-1, -1, -1, -1, 2, 4, 6, 8};

__attribute__((noinline)) int encode(uint8_t *to, const int16_t *from, int n) {
    int predicted = 0, index = 0;
    for (int i = 0; i < n; i++) {
        int step = steps[index], difference = from[i] - predicted, sign = difference < 0 ? 8 : 0, code = 0, coded = step >> 3;
        if (sign) difference = -difference;
        for (int bit = 4; bit; bit >>= 1, step >>= 1)
            if (difference >= step) code |= bit, difference -= step, coded += step;
        predicted += sign ? -coded : coded;
        predicted = predicted > 32767 ? 32767 : predicted < -32768 ? -32768 : predicted;
        index += change[code];
        index = index < 0 ? 0 : index >= STEPS ? STEPS - 1 : index;
        to[i] = sign | code;
    }
    return predicted;
}

int main(void) {
    uint32_t seed = 1, check = 0;
    for (int i = 0, step = 7; i < STEPS; i++, step += step / 11 + 1) steps[i] = step;
    for (int i = 1; i < SAMPLES; i++) samples[i] = samples[i - 1] * 15 / 16 + ((int32_t)(seed = seed * 69069 + 1) >> 20);
    for (int round = 0; round < 30; round++) check = check * 31 + encode(codes, samples + round, SAMPLES - round) + codes[round];
    printf("%08lx\n", (unsigned long)check);
}
