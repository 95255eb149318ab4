// The types and built-in functions of the description language, in C that is defined for all inputs.
typedef __UINT8_TYPE__ u8;
typedef __INT8_TYPE__ s8;
typedef __UINT16_TYPE__ u16;
typedef __INT16_TYPE__ s16;
typedef __UINT32_TYPE__ u32;
typedef __INT32_TYPE__ s32;
typedef __UINT64_TYPE__ u64;
typedef __INT64_TYPE__ s64;
#if XLEN == 32
typedef u32 word;
#else
typedef u64 word;
#endif

#define FUNCTIONS(T, U, S, N, W, L) \
    static inline T min_##T(T a, T b) { return a < b ? a : b; } \
    static inline T max_##T(T a, T b) { return a > b ? a : b; } \
    static inline T abs_##T(T a) { return (S)a < 0 ? -(U)a : a; } \
    static inline T rotl_##T(U a, U n) { return a << (n & (N - 1)) | a >> (-n & (N - 1)); } \
    static inline T rotr_##T(U a, U n) { return a >> (n & (N - 1)) | a << (-n & (N - 1)); } \
    static inline T clz_##T(U a) { return a ? __builtin_clz##L(a) - (W - N) : N; } \
    static inline T ctz_##T(U a) { return a ? __builtin_ctz##L(a) : N; } \
    static inline T popcount_##T(U a) { return __builtin_popcount##L(a); } \
    static inline T reverse_bytes_##T(U a) { return __builtin_bswap##W(a) >> (W - N); } \
    static inline T div_##T(T a, T b) { return !b ? (T)-1 : (T)-1 < 0 && b == -1 ? (T)-(U)a : a / b; } \
    static inline T rem_##T(T a, T b) { return !b ? a : (T)-1 < 0 && b == -1 ? 0 : a % b; }
#define BOTH(N, W, L) FUNCTIONS(u##N, u##N, s##N, N, W, L) FUNCTIONS(s##N, u##N, s##N, N, W, L)
BOTH(8, 32, )
BOTH(16, 32, )
BOTH(32, 32, )
BOTH(64, 64, ll)

// A test reaches at most 512 bytes from p, which is aligned.
typedef word test(word a, word b, word c, word d, u8 *p);
// The harness mixes this into the checksum.
void note(word);
