// AES-128, SHA-256, SHA-512, SM3, SM4 and GHASH by the scalar instructions, or with -DVECTOR by the vector ones.
// Each prints the answer to its standard's first example.
#include <riscv_crypto.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#ifdef VECTOR
#include <riscv_vector.h>
#endif

typedef uint32_t u32;
typedef uint64_t u64;

static void show(const char *name, const void *data, int size, int word) {
    printf("%s ", name);
    for (int i = 0; i < size; i++) printf("%02x", ((const uint8_t *)data)[i ^ (word - 1)]);
    putchar('\n');
}

static u32 rotl(u32 a, int n) { return a << (n & 31) | a >> (-n & 31); }

// The first 64 bits of the fraction of the square or cube root of the nth prime, found a bit at a time.
static u64 root(int n, int degree) {
    u32 prime = 1;
    for (int found = -1, d; found < n; found += d == (int)prime)
        for (prime++, d = 2; prime % d; d++) {}
    u32 x[3] = {0}; // in limbs, with two after the point
    for (int bit = 68; bit >= 0; bit--) {
        x[bit / 32] ^= 1u << bit % 32;
        u32 power[10] = {1};
        for (int times = 0; times < degree; times++) {
            u32 product[10] = {0};
            for (int i = 0; i < 3; i++) {
                u64 carry = 0;
                for (int j = 0; i + j < 10; j++, carry >>= 32) product[i + j] = carry += (u64)x[i] * power[j] + product[i + j];
            }
            memcpy(power, product, sizeof power);
        }
        if (power[2 * degree] >= prime) x[bit / 32] ^= 1u << bit % 32;
    }
    return (u64)x[1] << 32 | x[0];
}

#ifdef VECTOR
#define SHA2(name, W, T, M, rounds) \
    static void name(void) { \
        T h[8], k[4], block[16] = {(T)0x61626380 << (W - 32), [15] = 24}; \
        for (int i = 0; i < 8; i++) h[i] = root(i, 2) >> (64 - W); \
        T first[4] = {h[5], h[4], h[1], h[0]}, second[4] = {h[7], h[6], h[3], h[2]}; \
        vuint##W##M##_t abef = __riscv_vle##W##_v_u##W##M(first, 4), cdgh = __riscv_vle##W##_v_u##W##M(second, 4); \
        for (int i = 0; i < rounds; i += 4) { \
            for (int j = 0; j < 4; j++) k[j] = (root(i + j, 3) >> (64 - W)) + block[j]; \
            vuint##W##M##_t input = __riscv_vle##W##_v_u##W##M(k, 4); \
            cdgh = __riscv_vsha2cl(cdgh, abef, input, 4); \
            abef = __riscv_vsha2ch(abef, cdgh, input, 4); \
            T middle[4] = {block[4], block[9], block[10], block[11]}; \
            vuint##W##M##_t next = __riscv_vsha2ms(__riscv_vle##W##_v_u##W##M(block, 4), __riscv_vle##W##_v_u##W##M(middle, 4), \
                                                   __riscv_vle##W##_v_u##W##M(block + 12, 4), 4); \
            memmove(block, block + 4, 12 * sizeof(T)); \
            __riscv_vse##W(block + 12, next, 4); \
        } \
        __riscv_vse##W(first, abef, 4); \
        __riscv_vse##W(second, cdgh, 4); \
        T last[8] = {first[3], first[2], second[3], second[2], first[1], first[0], second[1], second[0]}; \
        for (int i = 0; i < 8; i++) h[i] += last[i]; \
        show(#name, h, sizeof h, sizeof(T)); \
    }
SHA2(sha256, 32, u32, m1, 64)
SHA2(sha512, 64, u64, m2, 80)
#else
#if __riscv_xlen == 32
#define HALVES(low, high, a) ((u64)__riscv_##high(a >> 32, a) << 32 | __riscv_##low(a, a >> 32))
static u64 __riscv_sha512sig0(u64 a) { return HALVES(sha512sig0l, sha512sig0h, a); }
static u64 __riscv_sha512sig1(u64 a) { return HALVES(sha512sig1l, sha512sig1h, a); }
static u64 __riscv_sha512sum0(u64 a) { return HALVES(sha512sum0r, sha512sum0r, a); }
static u64 __riscv_sha512sum1(u64 a) { return HALVES(sha512sum1r, sha512sum1r, a); }
#endif
#define SHA2(name, W, T, rounds) \
    static void name(void) { \
        T h[8], s[8], w[80] = {(T)0x61626380 << (W - 32), [15] = 24}; \
        for (int i = 0; i < 8; i++) s[i] = h[i] = root(i, 2) >> (64 - W); \
        for (int i = 0; i < rounds; i++) { \
            if (i >= 16) w[i] = __riscv_##name##sig1(w[i - 2]) + w[i - 7] + __riscv_##name##sig0(w[i - 15]) + w[i - 16]; \
            T t1 = s[7] + __riscv_##name##sum1(s[4]) + ((s[4] & s[5]) ^ (~s[4] & s[6])) + (root(i, 3) >> (64 - W)) + w[i]; \
            T t2 = __riscv_##name##sum0(s[0]) + ((s[0] & s[1]) ^ (s[0] & s[2]) ^ (s[1] & s[2])); \
            memmove(s + 1, s, 7 * sizeof(T)); \
            s[4] += t1, s[0] = t1 + t2; \
        } \
        for (int i = 0; i < 8; i++) h[i] += s[i]; \
        show(#name, h, sizeof h, sizeof(T)); \
    }
SHA2(sha256, 32, u32, 64)
SHA2(sha512, 64, u64, 80)
#endif

static void sm3(void) {
    u32 h[8] = {0x7380166f, 0x4914b2b9, 0x172442d7, 0xda8a0600, 0xa96f30bc, 0x163138aa, 0xe38dee4d, 0xb0fb0e4e};
    u32 s[8], w[80] = {0x61626380, [15] = 24};
#ifdef VECTOR
    for (int i = 0; i < 16; i++) w[i] = __builtin_bswap32(w[i]);
    for (int i = 0; i < 8; i++) s[i] = __builtin_bswap32(h[i]);
    for (int i = 0; i < 64; i += 8)
        __riscv_vse32(w + i + 16, __riscv_vsm3me(__riscv_vle32_v_u32m2(w + i + 8, 8), __riscv_vle32_v_u32m2(w + i, 8), 8), 8);
    vuint32m2_t state = __riscv_vle32_v_u32m2(s, 8);
#define TWO(n) state = __riscv_vsm3c(state, __riscv_vle32_v_u32m2(w + 2 * (n), 8), n, 8);
#define EIGHT(n) TWO(n) TWO(n + 1) TWO(n + 2) TWO(n + 3)
    EIGHT(0) EIGHT(4) EIGHT(8) EIGHT(12) EIGHT(16) EIGHT(20) EIGHT(24) EIGHT(28)
    __riscv_vse32(s, state, 8);
    for (int i = 0; i < 8; i++) h[i] ^= __builtin_bswap32(s[i]);
#else
    for (int j = 16; j < 68; j++) w[j] = __riscv_sm3p1(w[j - 16] ^ w[j - 9] ^ rotl(w[j - 3], 15)) ^ rotl(w[j - 13], 7) ^ w[j - 6];
    memcpy(s, h, sizeof s);
    for (int j = 0; j < 64; j++) {
        u32 ss1 = rotl(rotl(s[0], 12) + s[4] + rotl(j < 16 ? 0x79cc4519 : 0x7a879d8a, j), 7);
        u32 ff = j < 16 ? s[0] ^ s[1] ^ s[2] : (s[0] & s[1]) | (s[0] & s[2]) | (s[1] & s[2]);
        u32 gg = j < 16 ? s[4] ^ s[5] ^ s[6] : (s[4] & s[5]) | (~s[4] & s[6]);
        u32 tt1 = ff + s[3] + (ss1 ^ rotl(s[0], 12)) + (w[j] ^ w[j + 4]), tt2 = gg + s[7] + ss1 + w[j];
        memmove(s + 1, s, 7 * sizeof *s);
        s[0] = tt1, s[2] = rotl(s[2], 9), s[4] = __riscv_sm3p0(tt2), s[6] = rotl(s[6], 19);
    }
    for (int i = 0; i < 8; i++) h[i] ^= s[i];
#endif
    show("sm3", h, sizeof h, 4);
}

static void sm4(void) {
    u32 x[36] = {0x01234567, 0x89abcdef, 0xfedcba98, 0x76543210};
    u32 k[36] = {x[0] ^ 0xa3b1bac6, x[1] ^ 0x56aa3350, x[2] ^ 0x677d9197, x[3] ^ 0xb27022dc};
#ifdef VECTOR
    vuint32m1_t key = __riscv_vle32_v_u32m1(k, 4), block = __riscv_vle32_v_u32m1(x, 4);
#define FOUR(n, form) key = __riscv_vsm4k(key, n, 4), block = form(block, key, 4);
#define BOTH(n) FOUR(n, __riscv_vsm4r_vv_u32m1) FOUR(n + 1, __riscv_vsm4r_vs_u32m1_u32m1)
    BOTH(0) BOTH(2) BOTH(4) BOTH(6)
    __riscv_vse32(x + 32, block, 4);
#else
#define BYTES(op, a, b) op(op(op(op(a, b, 0), b, 1), b, 2), b, 3)
    for (int i = 0; i < 4; i++) x[i] = __builtin_bswap32(x[i]), k[i] = __builtin_bswap32(k[i]);
    for (u32 i = 0; i < 32; i++) {
        u32 constant = 0;
        for (u32 j = 0; j < 4; j++) constant |= ((4 * i + j) * 7 & 255) << 8 * j;
        k[i + 4] = BYTES(__builtin_riscv_sm4ks, k[i], k[i + 1] ^ k[i + 2] ^ k[i + 3] ^ constant);
        x[i + 4] = BYTES(__builtin_riscv_sm4ed, x[i], x[i + 1] ^ x[i + 2] ^ x[i + 3] ^ k[i + 4]);
    }
    for (int i = 32; i < 36; i++) x[i] = __builtin_bswap32(x[i]);
#endif
    show("sm4", (u32[]){x[35], x[34], x[33], x[32]}, 16, 4);
}

#ifdef VECTOR
// The second example of the GCM paper: its subkey, and its one block of ciphertext.
static void ghash(void) {
    u32 h[4] = {0xd44be966, 0x3b2c8aef, 0x59fa4c88, 0x2e2b34ca}, c[4] = {0xceda8803, 0x92a3b660, 0xb9c228f3, 0x78feb271};
    vuint32m1_t key = __riscv_vle32_v_u32m1(h, 4), hash = __riscv_vgmul(__riscv_vle32_v_u32m1(c, 4), key, 4);
    __riscv_vse32(c, __riscv_vghsh(hash, key, __riscv_vle32_v_u32m1((u32[]){0, 0, 0, 0x80000000}, 4), 4), 4);
    show("ghash", c, 16, 1);

    vuint64m1_t a = __riscv_vmv_v_x_u64m1(0x8000000000000003, 1);
    show("clmul", (u64[]){__riscv_vmv_x(__riscv_vclmulh(a, a, 1)), __riscv_vmv_x(__riscv_vclmul(a, 7, 1))}, 16, 8);
}
#elif __riscv_xlen == 32
#define COLUMN(op, key, s, c, step) op(op(op(op(key, s[c], 0), s[(c + step) & 3], 1), s[(c + 2 * step) & 3], 2), s[(c + 3 * step) & 3], 3)
static u32 substitute(u32 key, u32 w) { return COLUMN(__riscv_aes32esi, key, ((u32[]){w, w, w, w}), 0, 0); }

static void aes(void) {
    u32 k[44] = {0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c}, s[4] = {0x33221100, 0x77665544, 0xbbaa9988, 0xffeeddcc}, t[4];
    for (u32 i = 4, constant = 1; i < 44; i++) {
        k[i] = i % 4 ? k[i - 4] ^ k[i - 1] : substitute(k[i - 4] ^ constant, rotl(k[i - 1], 24));
        if (i % 4 == 0) constant = constant << 1 ^ (constant >> 7) * 0x11b;
    }
    for (int round = 0; round <= 10; round++, memcpy(s, t, 16))
        for (int c = 0; c < 4; c++) {
            u32 key = k[4 * round + c];
            t[c] = round == 0 ? s[c] ^ key : round < 10 ? COLUMN(__riscv_aes32esmi, key, s, c, 1) : COLUMN(__riscv_aes32esi, key, s, c, 1);
        }
    show("aes", s, 16, 1);
    for (int round = 10; round >= 0; round--, memcpy(s, t, 16))
        for (int c = 0; c < 4; c++) {
            u32 key = k[4 * round + c], w = substitute(0, key), unmixed = COLUMN(__riscv_aes32dsmi, 0, ((u32[]){w, w, w, w}), 0, 0);
            t[c] = round == 10 ? s[c] ^ key : round > 0 ? COLUMN(__riscv_aes32dsmi, unmixed, s, c, 3) : COLUMN(__riscv_aes32dsi, key, s, c, 3);
        }
    show("inverse", s, 16, 1);
}
#else
static void aes(void) {
    u64 k[22] = {0x0706050403020100, 0x0f0e0d0c0b0a0908}, s[2] = {0x7766554433221100 ^ k[0], 0xffeeddccbbaa9988 ^ k[1]};
#define KEY(n) k[2 * n + 2] = __riscv_aes64ks2(__riscv_aes64ks1i(k[2 * n + 1], n), k[2 * n]), k[2 * n + 3] = __riscv_aes64ks2(k[2 * n + 2], k[2 * n + 1]);
    KEY(0) KEY(1) KEY(2) KEY(3) KEY(4) KEY(5) KEY(6) KEY(7) KEY(8) KEY(9)
#define ROUND(op, low, high) memcpy(s, (u64[]){op(s[0], s[1]) ^ low, op(s[1], s[0]) ^ high}, 16)
    for (int i = 2; i < 20; i += 2) ROUND(__riscv_aes64esm, k[i], k[i + 1]);
    ROUND(__riscv_aes64es, k[20], k[21]);
    show("aes", s, 16, 1);
    s[0] ^= k[20], s[1] ^= k[21];
    for (int i = 18; i > 0; i -= 2) ROUND(__riscv_aes64dsm, __riscv_aes64im(k[i]), __riscv_aes64im(k[i + 1]));
    ROUND(__riscv_aes64ds, k[0], k[1]);
    show("inverse", s, 16, 1);
}
#endif

int main(void) {
    sha256();
    sha512();
    sm3();
    sm4();
#ifdef VECTOR
    ghash();
#else
    aes();
#endif
}
