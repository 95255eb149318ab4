// Runs each of `tests` on the same inputs, and prints a checksum of what it returned, noted and stored.
// After a colon come its cycles, with those of the library routines that it calls.
int printf(const char *, ...);
extern test *const tests[];

static u32 sum, state;
static u32 next(void) { return state ^= state << 13, state ^= state >> 17, state ^= state << 5; }
static __attribute__((noinline)) void mix(word value) { sum = (sum ^ (u32)value) * 0x01000193 + (u32)((u64)value >> 32) + (sum >> 15); }

static u32 cycles;
static u32 now(void) {
    u32 time = 0;
#ifdef __riscv
    __asm__ volatile("rdcycle %0" : "=r"(time) : : "memory");
#endif
    return time;
}

// The clock stops for the harness's own work.
void note(word value) {
    cycles += now();
    mix(value);
    cycles -= now();
}

static word input(void) {
    u64 bits = next();
    bits = bits << 32 | next();
    switch (next() & 7) {
    case 0: return (bits & 7) - 3;
    case 1: return (1ull << (bits & 56 | 7)) - (bits >> 8 & 1);
    case 2: return bits & 3 ? (s16)bits : 0x5eed1234;
    case 3: return (s32)bits;
    }
    return bits;
}

// The alignment puts the library, which follows, at the same place in a word whatever the size of the tests.
__attribute__((aligned(16))) int main(void) {
    static _Alignas(8) u32 memory[128];
    for (test *const *t = tests; *t; t++) {
        sum = 0, state = 1, cycles = 0;
        for (int i = 0; i < 128; i++) memory[i] = next();
        for (int round = 0; round < 96; round++) {
            word a = input(), b = round & 7 ? input() : a, c = input(), d = input();
            u32 start = now();
            word result = (*t)(a, b, c, d, (u8 *)memory);
            u32 end = now();
            cycles += end - start;
            mix(result);
            for (int i = 0; i < 128; i++) mix(memory[i]);
            for (int i = 0; i < 8; i++) memory[(round * 8 + i) * 5 & 63] = input();
        }
        printf("%08x:%u\n", (unsigned)sum, (unsigned)cycles);
    }
    return 0;
}
