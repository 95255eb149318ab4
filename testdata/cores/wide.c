// Arithmetic of 64 bits, decimal digits and a bitwise checksum: high products, carries and shifts.
#include "rng.h"
static char digits[12];
volatile uint32_t base = 10;
int main(void) {
    uint64_t state = 1;
    uint32_t crc = ~0u;
    for (int i = 0; i < 500; i++) {
        state = state * 6364136223846793005u + next();
        int32_t mixed = (int64_t)(int32_t)state * (int32_t)(state >> 32) >> 27;
        int n = 0;
        for (int32_t rest = mixed; rest; rest /= (int32_t)base) digits[n++] = '0' + rest % (int32_t)base;
        while (n--) {
            crc ^= digits[n];
            for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
        }
    }
    result = crc;
    return 0;
}
