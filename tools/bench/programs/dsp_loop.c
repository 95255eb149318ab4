// A hot loop of xdsp's instructions, each feeding the next.
#include <riscv_xdsp.h>
#include <stdio.h>

int main(void) {
    unsigned long sum = 1, crc = 0;
    for (unsigned long i = 0; i < 20000000; i++) {
        sum = __riscv_dsp_mac(sum, i, crc);
        sum = __riscv_dsp_dot4(sum, crc, i);
        sum = __riscv_dsp_avg(sum, __riscv_dsp_absd(crc, i));
        crc = __riscv_dsp_crc8(crc, __riscv_dsp_clip(sum, 20) + i);
    }
    printf("%08x %08x\n", (unsigned)sum, (unsigned)crc);
}
