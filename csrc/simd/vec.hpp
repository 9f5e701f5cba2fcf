#pragma once

// Vec<T>: one register of T, on the compiler's vector extensions. All intrinsics are here.

#ifdef __x86_64__
// GCC 12 takes the deliberately undefined operands in its own headers for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include "simd/kernels.hpp"

#define CK_INLINE [[gnu::always_inline]] inline
#define CK_UNROLL _Pragma("GCC unroll 16")
#define CK_EACH(name, count) CK_UNROLL for (int name = 0; name < count; ++name)

#if CLUSTERKIT_VECTOR_BYTES == 64
#define CK_X86(name) _mm512_##name
#elif CLUSTERKIT_VECTOR_BYTES == 32
#define CK_X86(name) _mm256_##name
#elif defined(__x86_64__)
#define CK_X86(name) _mm_##name
#endif

namespace clusterkit::simd {
namespace {

constexpr int kBytes = CLUSTERKIT_VECTOR_BYTES;
constexpr bool kManyRegisters = kBytes == 64;  ///< 32 of them, not 16.

template <class T>
constexpr int kLanes = kBytes / sizeof(T);

template <class T, int N>
struct VectorOf {
    typedef T Type __attribute__((vector_size(N * sizeof(T))));
};

template <class T, int N = kLanes<T>>
using Vec = typename VectorOf<T, N>::Type;

using Floats = Vec<float>;
using Doubles = Vec<double>;
using Ints = Vec<std::int32_t>;

/// The signed integers as wide as the lanes of V: what a comparison gives.
template <class V>
using BitsOf = decltype(V{} < V{});

template <class V>
constexpr int kLanesOf = sizeof(V) / sizeof(V{}[0]);

constexpr float kInfinity = __builtin_inff();

// These three serve scalars too.
template <class V>
CK_INLINE V min(V a, V b) {
    return a < b ? a : b;
}

template <class V>
CK_INLINE V max(V a, V b) {
    return a > b ? a : b;
}

template <class V>
CK_INLINE void store(void* to, V values) {
    __builtin_memcpy(to, &values, sizeof values);
}

template <class T>
CK_INLINE Vec<T> splat(T value) {
    return value - Vec<T>{};
}

template <class T, int N = kLanes<T>>
CK_INLINE Vec<T, N> load(const T* from) {
    Vec<T, N> values;
    __builtin_memcpy(&values, from, sizeof values);
    return values;
}

template <class V>
CK_INLINE V abs(V values) {
    return (V)((BitsOf<V>)values & ~(BitsOf<V>)-V{});
}

/// 0, 1, 2, ... in the integers as wide as T.
template <class T>
CK_INLINE auto lane_numbers() {
    BitsOf<Vec<T>> numbers{};
    CK_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) numbers[i] = i;
    return numbers;
}

/// The first `count` values, at most a vector's worth, then zeros. Touches no memory beyond them.
template <class T>
CK_INLINE Vec<T> load_first(const T* from, int count) {
#if CLUSTERKIT_VECTOR_BYTES == 64
    return (Vec<T>)_mm512_maskz_loadu_ps((1u << count * (sizeof(T) / 4)) - 1, from);
#elif CLUSTERKIT_VECTOR_BYTES == 32
    return (Vec<T>)_mm256_maskload_ps((const float*)from, (__m256i)(lane_numbers<T>() < count));
#else
    Vec<T> values{};
    CK_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) values[i] = i < count ? from[i] : 0;
    return values;
#endif
}

template <class T>
CK_INLINE void store_first(T* to, Vec<T> values, int count) {
#if CLUSTERKIT_VECTOR_BYTES == 64
    _mm512_mask_storeu_ps(to, (1u << count * (sizeof(T) / 4)) - 1, (__m512)values);
#else
    CK_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) {
        if (i < count) to[i] = values[i];
    }
#endif
}

/// a * b + c, rounded once where the instruction set can.
template <class V>
CK_INLINE V fma(V a, V b, V c) {
#if CLUSTERKIT_VECTOR_BYTES > 16
    if constexpr (sizeof a[0] == 4) {
        return CK_X86(fmadd_ps)(a, b, c);
    } else {
        return CK_X86(fmadd_pd)(a, b, c);
    }
#else
    return a * b + c;
#endif
}

template <class V>
CK_INLINE V sqrt(V values) {
#ifdef __x86_64__
    if constexpr (sizeof values[0] == 4) {
        return CK_X86(sqrt_ps)(values);
    } else {
        return CK_X86(sqrt_pd)(values);
    }
#else
    CK_UNROLL
    for (int i = 0; i < kLanesOf<V>; ++i) values[i] = __builtin_sqrt(values[i]);
    return values;
#endif
}

/// Bit i tells whether a[i] <= b[i].
template <class V>
CK_INLINE unsigned at_most(V a, V b) {
#if CLUSTERKIT_VECTOR_BYTES == 64
    if constexpr (sizeof a[0] == 4) {
        return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
    } else {
        return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
    }
#elif defined(__x86_64__)
    if constexpr (sizeof a[0] == 4) {
        return CK_X86(movemask_ps)((V)(a <= b));
    } else {
        return CK_X86(movemask_pd)((V)(a <= b));
    }
#else
    unsigned bits = 0;
    CK_UNROLL
    for (int i = 0; i < kLanesOf<V>; ++i) bits |= unsigned{a[i] <= b[i]} << i;
    return bits;
#endif
}

/// Bit i tells whether a[i] == b[i].
CK_INLINE unsigned equal(Ints a, Ints b) {
#if CLUSTERKIT_VECTOR_BYTES == 64
    return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
#else
    return at_most(__builtin_convertvector(a == b, Floats), splat(-1.0f));
#endif
}

/// Keeps GCC from loading a value again for each use.
template <class V>
CK_INLINE V in_register(V values) {
#if CLUSTERKIT_VECTOR_BYTES == 32
    asm("" : "+x"(values));
#endif
    return values;
}

/// a & ~b in one instruction; left to itself, GCC rearranges it into two.
template <class V>
CK_INLINE V and_not(V a, V b) {
#if CLUSTERKIT_VECTOR_BYTES == 32
    asm("vpandn %2, %1, %0" : "=x"(a) : "x"(b), "x"(a));
    return a;
#else
    return a & ~b;
#endif
}

/// Bit i tells whether byte i is negative.
template <class V>
CK_INLINE TileMask byte_signs(V bytes) {
#if CLUSTERKIT_VECTOR_BYTES == 64
    return _mm512_movepi8_mask((__m512i)bytes);
#elif defined(__x86_64__)
    return unsigned(CK_X86(movemask_epi8)((Vec<long long>)bytes));
#else
    TileMask bits = 0;
    for (int i = 0; i < kBytes; ++i) bits |= TileMask{bytes[i] < 0} << i;
    return bits;
#endif
}

/// Adds to each lane of `sum` the two products of the 16-bit halves of a and b.
CK_INLINE Ints add_pair_products(Ints sum, Ints a, Ints b) {
#if CLUSTERKIT_VECTOR_BYTES == 64
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));  // With the intrinsic, GCC 12 copies every accumulator.
    return sum;
#elif defined(__x86_64__)
    return sum + (Ints)CK_X86(madd_epi16)((Vec<long long>)a, (Vec<long long>)b);
#else
    return sum + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

/// The lanes `Pick::lane(0)`, `Pick::lane(1)`, ... of a followed by b.
template <class Pick, int... I, class V>
CK_INLINE V shuffle(V a, V b) {
    if constexpr (sizeof...(I) < kLanesOf<V>) {
        return shuffle<Pick, I..., sizeof...(I)>(a, b);
    } else {
#ifdef __clang__
        return __builtin_shufflevector(a, b, Pick::lane(I)...);
#else
        return __builtin_shuffle(a, b, BitsOf<V>{Pick::lane(I)...});
#endif
    }
}

template <int Step>
struct SwapBlocks {
    static constexpr int lane(int i) { return i ^ Step; }
};

/// The even (Odd = 0) or odd blocks of `Step` lanes from two vectors of N lanes, in turn.
template <int N, int Step, int Odd>
struct ZipBlocks {
    static constexpr int lane(int i) { return (i & Step ? N + i - Step : i) + Odd * Step; }
};

/// Folds the lanes with `combine`.
template <int Step = 1, class V, class Combine>
CK_INLINE auto fold(V values, Combine combine) {
    if constexpr (Step == kLanesOf<V>) {
        return values[0];
    } else {
        return fold<2 * Step>(combine(values, shuffle<SwapBlocks<Step>>(values, values)), combine);
    }
}

template <class V>
CK_INLINE auto least(V values) {
    return fold(values, [](V a, V b) { return min(a, b); });
}

template <class V>
CK_INLINE auto greatest(V values) {
    return fold(values, [](V a, V b) { return max(a, b); });
}

template <class V>
CK_INLINE auto total(V values) {
    return fold(values, [](V a, V b) { return a + b; });
}

template <int Step = 1, class V, int N>
CK_INLINE void transpose(V (&square)[N]) {
    if constexpr (Step < N) {
        CK_UNROLL
        for (int i = 0; i < N; ++i) {
            if (i & Step) continue;
            const V a = square[i], b = square[i + Step];
            square[i] = shuffle<ZipBlocks<N, Step, 0>>(a, b);
            square[i + Step] = shuffle<ZipBlocks<N, Step, 1>>(a, b);
        }
        transpose<2 * Step>(square);
    }
}

}  // namespace
}  // namespace clusterkit::simd
