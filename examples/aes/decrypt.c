// Encrypts a block, and gets it back with the instruction that xaesd.isa adds.
//
//   rivet run -menable-experimental-extensions -march=rv64gcv_zvknf0p1 --ext examples/aes/xaesd.isa examples/aes/decrypt.c
#include <riscv_xaesd.h>
#include <riscv_zvknf.h>
#include <stdio.h>

// FIPS 197, appendix C.1.
static const _Alignas(4) uint8_t key[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static _Alignas(4) uint8_t block[16] = {0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};

static void print(void) {
    for (int i = 0; i < 16; i++) printf("%02x", block[i]);
    printf("\n");
}

int main(void) {
    uint32_t *words = (uint32_t *)block;
    vuint32m1_t k = __riscv_vle32_v_u32m1((const uint32_t *)key, 4);
    __riscv_vse32_v_u32m1(words, __riscv_vaese128_vv_u32m1(__riscv_vle32_v_u32m1(words, 4), k, 4), 4);
    print();
    __riscv_vse32_v_u32m1(words, __riscv_vaesd128_vv_u32m1(__riscv_vle32_v_u32m1(words, 4), k, 4), 4);
    print();
}
