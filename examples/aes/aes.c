// Encrypts a block with one instruction, through its intrinsic.
//
//   rivet run -menable-experimental-extensions -march=rv64gcv_zvknf0p1 examples/aes/aes.c
#include <riscv_zvknf.h>
#include <stdio.h>

// FIPS 197, appendix C.1.
static const _Alignas(4) uint8_t key[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static _Alignas(4) uint8_t block[16] = {0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};

static void print(void) {
    for (int i = 0; i < 16; i++) printf("%02x", block[i]);
    printf("\n");
}

// Encrypts any number of blocks under one key, as many at a time as a register holds.
void encrypt(uint32_t *words, size_t blocks, const uint32_t *secret) {
    vuint32m1_t k = __riscv_vle32_v_u32m1(secret, 4);
    size_t most = __riscv_vsetvlmax_e32m1();
    for (size_t left = 4 * blocks, vl; left > 0; left -= vl, words += vl) {
        vl = left < most ? left : most;
        vuint32m1_t plain = __riscv_vle32_v_u32m1(words, vl);
        __riscv_vse32_v_u32m1(words, __riscv_vaese128_vs_u32m1_u32m1(plain, k, vl), vl);
    }
}

int main(void) {
    encrypt((uint32_t *)block, 1, (const uint32_t *)key);
    print();
}
