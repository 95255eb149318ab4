// <rivet_far.h>: memory at 64-bit addresses, for RV32 cores whose description reaches `far`.
//
// clang gives every pointer 32 bits on RV32, so a far pointer here is a byte address in a 64-bit
// integer. The compiler turns each access into instructions; nothing is called. To the optimiser a
// load only reads memory, so repeated and unused loads go, and a store may change any memory.
// C++ also gets rivet::far<T>, which wraps such an address in the operators of a pointer.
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

// A store that is narrower than any described one, on a core with no far compare-and-swap, rewrites the word around it
// between these two calls. Firmware defines them, to keep out its interrupts and other harts. Unlock gets what lock gave.
uintptr_t __rivet_far_lock(void);
void __rivet_far_unlock(uintptr_t);

// far_atomic_OPERATION_NAME is sequentially consistent, and all but the store return what memory held. They are
// built from the far atomics that are described; a compare-and-swap of at least their width is enough for all.
#define RIVET_FAR_UPDATE(operation, kind, name, type)                                                    \
    type __rivet_far_atomic_##kind##_##name(far_ptr, type) __attribute__((nothrow));                     \
    __attribute__((always_inline)) static inline type far_atomic_##operation##_##name(far_ptr at, type value) { \
        return __rivet_far_atomic_##kind##_##name(at, value);                                            \
    }

#define RIVET_FAR_ATOMICS(name, type, least, greatest)                                                   \
    type __rivet_far_atomic_load_##name(far_ptr) __attribute__((nothrow));                               \
    void __rivet_far_atomic_store_##name(far_ptr, type) __attribute__((nothrow));                        \
    type __rivet_far_atomic_cas_##name(far_ptr, type, type) __attribute__((nothrow));                    \
    __attribute__((always_inline)) static inline type far_atomic_load_##name(far_ptr at) {               \
        return __rivet_far_atomic_load_##name(at);                                                       \
    }                                                                                                    \
    __attribute__((always_inline)) static inline void far_atomic_store_##name(far_ptr at, type value) {  \
        __rivet_far_atomic_store_##name(at, value);                                                      \
    }                                                                                                    \
    __attribute__((always_inline)) static inline type far_atomic_cas_##name(far_ptr at, type expected, type value) { \
        return __rivet_far_atomic_cas_##name(at, expected, value);                                       \
    }                                                                                                    \
    RIVET_FAR_UPDATE(exchange, exchange, name, type)                                                     \
    RIVET_FAR_UPDATE(add, add, name, type)                                                               \
    RIVET_FAR_UPDATE(sub, sub, name, type)                                                               \
    RIVET_FAR_UPDATE(and, and, name, type)                                                               \
    RIVET_FAR_UPDATE(or, or, name, type)                                                                 \
    RIVET_FAR_UPDATE(xor, xor, name, type)                                                               \
    RIVET_FAR_UPDATE(min, least, name, type)                                                             \
    RIVET_FAR_UPDATE(max, greatest, name, type)

RIVET_FAR_ATOMICS(u8, uint8_t, umin, umax)
RIVET_FAR_ATOMICS(u16, uint16_t, umin, umax)
RIVET_FAR_ATOMICS(u32, uint32_t, umin, umax)
RIVET_FAR_ATOMICS(u64, uint64_t, umin, umax)
RIVET_FAR_ATOMICS(s8, int8_t, min, max)
RIVET_FAR_ATOMICS(s16, int16_t, min, max)
RIVET_FAR_ATOMICS(s32, int32_t, min, max)
RIVET_FAR_ATOMICS(s64, int64_t, min, max)
#undef RIVET_FAR_ATOMICS
#undef RIVET_FAR_UPDATE

#ifdef __cplusplus
#define RIVET_FAR_VOLATILE(bits)                                                                         \
    uint##bits##_t __rivet_far_vload_u##bits(far_ptr) __attribute__((nothrow));                          \
    void __rivet_far_vstore_u##bits(far_ptr, uint##bits##_t) __attribute__((nothrow));
RIVET_FAR_VOLATILE(8)
RIVET_FAR_VOLATILE(16)
RIVET_FAR_VOLATILE(32)
RIVET_FAR_VOLATILE(64)
#undef RIVET_FAR_VOLATILE
}

#if __cplusplus >= 201103L
extern "C++" {
namespace rivet {

template <class T> class far;

namespace far_detail {

template <bool> struct when {};
template <> struct when<true> { typedef int type; };

// unit<N> accesses N bytes at an address that is a multiple of N.
template <unsigned Bytes> struct unit;
#define RIVET_FAR_UNIT(bits)                                                                             \
    template <> struct unit<bits / 8> {                                                                  \
        typedef uint##bits##_t type;                                                                     \
        template <bool is_volatile> __attribute__((always_inline)) static type load(far_ptr at) {        \
            return is_volatile ? __rivet_far_vload_u##bits(at) : __rivet_far_load_u##bits(at);           \
        }                                                                                                \
        template <bool is_volatile> __attribute__((always_inline)) static void store(far_ptr at, type value) { \
            is_volatile ? __rivet_far_vstore_u##bits(at, value) : __rivet_far_store_u##bits(at, value);  \
        }                                                                                                \
    };
RIVET_FAR_UNIT(8)
RIVET_FAR_UNIT(16)
RIVET_FAR_UNIT(32)
RIVET_FAR_UNIT(64)
#undef RIVET_FAR_UNIT

// object<T> moves a T in the widest units that its alignment allows.
template <class T> struct object {
    typedef __remove_cv(T) value;
    typedef unit<(alignof(T) < 8 ? alignof(T) : 8)> piece;
    struct pieces { typename piece::type at[sizeof(T) / sizeof(typename piece::type)]; };

    static value load(far_ptr address) {
        static_assert(__is_trivially_copyable(value), "a far object is copied as its bytes");
        pieces all;
        for (auto &one : all.at) one = piece::template load<__is_volatile(T)>(address), address += sizeof one;
        return __builtin_bit_cast(value, all);
    }
    static void store(far_ptr address, const value &from) {
        static_assert(!__is_const(T), "this far pointer points to a constant");
        static_assert(__is_trivially_copyable(value), "a far object is copied as its bytes");
        pieces all;
        __builtin_memcpy(&all, __builtin_addressof(from), sizeof all);
        for (auto one : all.at) piece::template store<__is_volatile(T)>(address, one), address += sizeof one;
    }
};

// reference<T> is what * and [] give. It reads when it is converted to a T, and writes when it is assigned to.
template <class T> class reference {
    typedef __remove_cv(T) value;
    far_ptr at;

public:
    explicit reference(far_ptr at) : at(at) {}
    reference(const reference &) = default;
    operator value() const { return object<T>::load(at); }
    far<T> operator&() const { return far<T>(at); }
    const reference &operator=(const value &from) const { return object<T>::store(at, from), *this; }
    const reference &operator=(const reference &from) const { return *this = value(from); }

#define RIVET_FAR_ASSIGN(op)                                                                             \
    template <class U> const reference &operator op(const U &other) const {                              \
        value changed = *this;                                                                           \
        changed op other;                                                                                \
        return *this = changed;                                                                          \
    }
    RIVET_FAR_ASSIGN(+=) RIVET_FAR_ASSIGN(-=) RIVET_FAR_ASSIGN(*=) RIVET_FAR_ASSIGN(/=) RIVET_FAR_ASSIGN(%=)
    RIVET_FAR_ASSIGN(&=) RIVET_FAR_ASSIGN(|=) RIVET_FAR_ASSIGN(^=) RIVET_FAR_ASSIGN(<<=) RIVET_FAR_ASSIGN(>>=)
#undef RIVET_FAR_ASSIGN

    const reference &operator++() const { return *this += 1; }
    const reference &operator--() const { return *this -= 1; }
    value operator++(int) const { value old = *this, next = old; return *this = ++next, old; }
    value operator--(int) const { value old = *this, next = old; return *this = --next, old; }
};

// An array is reached through its elements.
template <class T, decltype(sizeof 0) N> class reference<T[N]> {
    far_ptr at;

public:
    explicit reference(far_ptr at) : at(at) {}
    operator far<T>() const { return far<T>(at); }
    reference<T> operator[](int64_t index) const { return far<T>(at)[index]; }
};

// copy<T> is what -> goes through. It is constant, since a write to it would be lost.
template <class T> struct copy {
    __remove_cv(T) held;
    const T *operator->() const { return __builtin_addressof(held); }
};

// like<T, M> is M with the qualifiers of T.
template <class T, class M> struct like { typedef M type; };
template <class T, class M> struct like<const T, M> { typedef const M type; };
template <class T, class M> struct like<volatile T, M> { typedef volatile M type; };
template <class T, class M> struct like<const volatile T, M> { typedef const volatile M type; };

} // namespace far_detail

// far<T> is a pointer to a T at a 64-bit address.
template <class T> class far {
    far_ptr at;

    // Adding qualifiers, or forgetting the type, needs no cast. A base class might lie at an offset, so it does.
    template <class U> struct converts {
        static const bool value = __is_convertible(U *, T *) && (__is_same(__remove_cv(U), __remove_cv(T)) || __is_void(T));
    };

public:
    typedef T element_type;
    typedef int64_t difference_type;

    constexpr far() : at(0) {}
    constexpr explicit far(far_ptr address) : at(address) {}
    template <class N, typename far_detail::when<__is_same(N, decltype(nullptr))>::type = 0> constexpr far(N) : at(0) {}
    template <class U, typename far_detail::when<__is_convertible(U *, T *)>::type = 0> far(U *near) : at(far_from(static_cast<T *>(near))) {}
    template <class U, typename far_detail::when<converts<U>::value>::type = 0> constexpr far(far<U> other) : at(other.address()) {}
    template <class U, typename far_detail::when<!converts<U>::value>::type = 0> constexpr explicit far(far<U> other) : at(other.address()) {}

    constexpr far_ptr address() const { return at; }
    constexpr explicit operator far_ptr() const { return at; }
    constexpr explicit operator bool() const { return at != 0; }

    far_detail::reference<T> operator*() const { return far_detail::reference<T>(at); }
    far_detail::reference<T> operator[](int64_t index) const { return *(*this + index); }
    template <class U = T> far_detail::copy<U> operator->() const { return {far_detail::object<U>::load(at)}; }

    // p.member(&S::x) points to one member, which can then be read or written without the rest.
    template <class M, class S, class Whole = __remove_cv(T)> far<typename far_detail::like<T, M>::type> member(M S::*which) const {
        M Whole::*own = which;
        __PTRDIFF_TYPE__ offset; // which is how the C++ ABI holds a pointer to a member
        __builtin_memcpy(&offset, &own, sizeof offset);
        return far<typename far_detail::like<T, M>::type>(at + offset);
    }

    far &operator+=(int64_t count) { return at += uint64_t(count) * sizeof(T), *this; }
    far &operator-=(int64_t count) { return at -= uint64_t(count) * sizeof(T), *this; }
    far &operator++() { return *this += 1; }
    far &operator--() { return *this -= 1; }
    far operator++(int) { far old = *this; return ++*this, old; }
    far operator--(int) { far old = *this; return --*this, old; }
    friend far operator+(far p, int64_t count) { return p += count; }
    friend far operator+(int64_t count, far p) { return p += count; }
    friend far operator-(far p, int64_t count) { return p -= count; }
    friend int64_t operator-(far p, far q) { return int64_t(p.at - q.at) / int64_t(sizeof(T)); }

    friend constexpr bool operator==(far p, far q) { return p.at == q.at; }
    friend constexpr bool operator!=(far p, far q) { return p.at != q.at; }
    friend constexpr bool operator<(far p, far q) { return p.at < q.at; }
    friend constexpr bool operator<=(far p, far q) { return p.at <= q.at; }
    friend constexpr bool operator>(far p, far q) { return p.at > q.at; }
    friend constexpr bool operator>=(far p, far q) { return p.at >= q.at; }
};

} // namespace rivet
}
#endif
#endif

#endif
