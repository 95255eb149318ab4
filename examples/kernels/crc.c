// CRC-32, a bit at a time.
#include <stdint.h>
#include <stdio.h>

static uint8_t data[4096];

__attribute__((noinline)) uint32_t crc32(uint32_t crc, const uint8_t *bytes, int n) {
    while (n--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return crc;
}

int main(void) {
    uint32_t crc = ~0u;
    for (int i = 0; i < 4096; i++) data[i] = i * i >> 3;
    for (int round = 0; round < 40; round++) crc = crc32(crc, data, sizeof data);
    printf("%08lx\n", (unsigned long)crc);
}
