// Lets a picolibc program start, print and exit as a Linux process, so qemu-user can run it.
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

int main(int, char **);
void __libc_init_array(void);

#ifdef __riscv_abi_rve
#define NUMBER "t0"
#else
#define NUMBER "a7"
#endif

static long ecall(long number, long x, long y, long z) {
    register long a0 __asm__("a0") = x, a1 __asm__("a1") = y, a2 __asm__("a2") = z, call __asm__(NUMBER) = number;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(call) : "memory");
    return a0;
}

static int put(char c, FILE *file) { return ecall(64, 1, (long)&c, 1) == 1 ? (unsigned char)c : EOF; }

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

void _exit(int status) { for (;;) ecall(93, status, 0, 0); }
int getpid(void) { return 1; }
int kill(int pid, int signal) { _exit(128 + signal); }
int gettimeofday(struct timeval *now, void *zone) { return *now = (struct timeval){0}, 0; }

// The heap starts at one address in every build, since Duktape seeds its hashes and its sort from it.
void *sbrk(ptrdiff_t more) {
    enum { boundary = 16 << 20, size = 64 << 20 };
    static char space[boundary + size];
    static size_t used;
    if (more > (ptrdiff_t)(size - used)) return (void *)-1;
    return space + -(size_t)space % boundary + (used += more) - more;
}

#if __riscv_xlen == 64
extern const Elf64_Ehdr __ehdr_start;
typedef Elf64_Phdr Segment;
#else
extern const Elf32_Ehdr __ehdr_start;
typedef Elf32_Phdr Segment;
#endif

__attribute__((used)) static void start(long *stack) {
    static _Alignas(64) char tls[4096];
    const Segment *segments = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    for (int i = 0; i < __ehdr_start.e_phnum; i++)
        if (segments[i].p_type == PT_TLS) memcpy(tls, (void *)segments[i].p_vaddr, segments[i].p_filesz);
    __asm__ volatile("mv tp, %0" : : "r"(tls) : "memory");
    __libc_init_array();
    exit(main(stack[0], (char **)stack + 1));
}

__asm__(".text\n.globl _start\n_start:\n"
        ".option push\n.option norelax\nla gp, __global_pointer$\n.option pop\n"
        "mv a0, sp\ntail start");
