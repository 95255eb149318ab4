// Encrypts a block with one instruction, in inline assembly. docs/aes.md follows it from source to run.
#include <stdint.h>
#include <stdio.h>

// FIPS 197, appendix C.1.
static const _Alignas(4) uint8_t key[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static _Alignas(4) uint8_t block[16] = {0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};

static void print(void) {
    for (int i = 0; i < 16; i++) printf("%02x", block[i]);
    printf("\n");
}

void encrypt(void *data, const void *secret) {
    __asm__ volatile("vsetivli zero, 4, e32, m1, ta, ma\n"
                     "vle32.v v17, (%0)\n"
                     "vle32.v v23, (%1)\n"
                     "vaese128.vv v17, v23\n"
                     "vse32.v v17, (%0)"
                     : : "r"(data), "r"(secret) : "v17", "v23", "vl", "vtype", "memory");
}

int main(void) {
    encrypt(block, key);
    print();
}
