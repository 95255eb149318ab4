// <rivet_far.h>: memory at 64-bit addresses, for RV32 cores whose description reaches `far`.
//
// clang gives every pointer 32 bits on RV32, so a far pointer here is a byte address in a 64-bit
// integer. The compiler turns each access into instructions; nothing is called. To the optimiser a
// load only reads memory, so repeated and unused loads go, and a store may change any memory.
#ifndef RIVET_FAR_H
#define RIVET_FAR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t far_ptr;

// The low 4 GiB of the far space are ordinary memory.
static inline far_ptr far_from(const volatile void *near) { return (uintptr_t)near; }

// far_load_NAME(at) and far_store_NAME(at, value) need an address that is a multiple of the size.
#define RIVET_FAR_ACCESS(name, type)                                                                     \
    type __rivet_far_load_##name(far_ptr) __attribute__((pure, nothrow));                                \
    void __rivet_far_store_##name(far_ptr, type) __attribute__((nothrow));                               \
    __attribute__((always_inline)) static inline type far_load_##name(far_ptr at) {                      \
        return __rivet_far_load_##name(at);                                                              \
    }                                                                                                    \
    __attribute__((always_inline)) static inline void far_store_##name(far_ptr at, type value) {         \
        __rivet_far_store_##name(at, value);                                                             \
    }

RIVET_FAR_ACCESS(u8, uint8_t)
RIVET_FAR_ACCESS(u16, uint16_t)
RIVET_FAR_ACCESS(u32, uint32_t)
RIVET_FAR_ACCESS(u64, uint64_t)
RIVET_FAR_ACCESS(s8, int8_t)
RIVET_FAR_ACCESS(s16, int16_t)
RIVET_FAR_ACCESS(s32, int32_t)
RIVET_FAR_ACCESS(s64, int64_t)
RIVET_FAR_ACCESS(f32, float)
RIVET_FAR_ACCESS(f64, double)
#undef RIVET_FAR_ACCESS

void __rivet_far_move(far_ptr, far_ptr, uint64_t) __attribute__((nothrow));
void __rivet_far_fill(far_ptr, int, uint64_t) __attribute__((nothrow));

// These take any alignment, and the areas of far_memmove may overlap.
static inline void far_memmove(far_ptr to, far_ptr from, uint64_t size) { __rivet_far_move(to, from, size); }
static inline void far_memset(far_ptr to, int byte, uint64_t size) { __rivet_far_fill(to, byte, size); }

#ifdef __cplusplus
}
#endif

#endif
