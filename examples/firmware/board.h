// The devices of QEMU's virt machine. The addresses can be changed with -D.
#include <stdint.h>

#ifndef UART_BASE
#define UART_BASE 0x10000000
#endif

#define WORD(address) (*(volatile uint32_t *)(address))

#define UART ((volatile uint8_t *)UART_BASE)
enum { UART_DATA = 0, UART_ENABLE = 1, UART_STATUS = 5, UART_SOURCE = 10 };
enum { ON_RECEIVED = 0x01, HAS_DATA = 0x01, CAN_SEND = 0x20 };

#define MTIMECMP_LOW WORD(0x2004000)
#define MTIMECMP_HIGH WORD(0x2004004)
#define MTIME_LOW WORD(0x200bff8)

#define PLIC_PRIORITY(source) WORD(0xc000000 + 4 * (source))
#define PLIC_ENABLE WORD(0xc002000)
#define PLIC_CLAIM WORD(0xc200004)

enum { TIMER = 7, EXTERNAL = 11 };

#define CSR(operation, name, value) __asm__ volatile(#operation " " #name ", %0" : : "r"(value) : "memory")
