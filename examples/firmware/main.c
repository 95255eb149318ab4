// Takes a line from the UART by interrupts, and then prints its CRC-32 at the third tick of a timer.
#include <riscv_xcrc.h>

#include "board.h"

enum { TICK = 10000 }; // a millisecond, at the timer's 10 MHz

static volatile uint32_t crc = ~0u, ticks, has_line;

static void put(char c) {
    while (!(UART[UART_STATUS] & CAN_SEND)) {}
    UART[UART_DATA] = c;
}

static void say(const char *text) {
    while (*text) put(*text++);
}

static void start_timer(void) {
    MTIMECMP_HIGH = ~0u;
    MTIMECMP_LOW = MTIME_LOW + TICK;
    MTIMECMP_HIGH = 0;
}

static void receive(void) {
    uint32_t source = PLIC_CLAIM;
    while (UART[UART_STATUS] & HAS_DATA) {
        uint8_t c = UART[UART_DATA];
        if (c == '\n') has_line = 1;
        if (!has_line) crc = __riscv_crc_byte(crc, c);
    }
    PLIC_CLAIM = source;
}

__attribute__((interrupt("machine"), aligned(4))) static void on_interrupt(void) {
    uint32_t cause;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    if ((uint8_t)cause == EXTERNAL) {
        receive();
    } else {
        say("tick ");
        ticks++;
        start_timer();
    }
}

// Interrupts are off between the test and the wfi, so none can slip in there.
static void wait_until(volatile uint32_t *count, uint32_t least) {
    while (*count < least) {
        __asm__ volatile("wfi");
        CSR(csrs, mstatus, 1 << 3);
        CSR(csrc, mstatus, 1 << 3);
    }
}

int main(void) {
    CSR(csrw, mtvec, on_interrupt);
    PLIC_PRIORITY(UART_SOURCE) = 1;
    PLIC_ENABLE = 1 << UART_SOURCE;
    UART[UART_ENABLE] = ON_RECEIVED;
    CSR(csrw, mie, 1 << EXTERNAL);
    wait_until(&has_line, 1);

    start_timer();
    CSR(csrw, mie, 1 << TIMER);
    wait_until(&ticks, 3);
    for (int shift = 28; shift >= 0; shift -= 4) put("0123456789abcdef"[~crc >> shift & 15]);
    put('\n');
    return 0;
}
