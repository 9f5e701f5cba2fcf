#pragma once

// Logarithm, exponential and arcsine of vectors, good to a few units in the last place.

#include "simd/vec.hpp"

namespace clusterkit::simd {
namespace {

template <class T>
struct Encoding {
    static constexpr int kFraction = sizeof(T) == 4 ? 23 : 52;
    static constexpr int kBias = sizeof(T) == 4 ? 127 : 1023;
    /// Adding this rounds to an integer and leaves it in the low bits.
    static constexpr T kRounder = T(3ll << (kFraction - 1));
};

constexpr double kLn2 = 0.693147180559945309417;

/// For positive normal numbers.
template <class T>
CK_INLINE Vec<T> log2(Vec<T> x) {
    using V = Vec<T>;
    using Bits = BitsOf<V>;
    using E = Encoding<T>;
    // x = m 2^e with m between sqrt(1/2) and sqrt(2); then ln m = 2 atanh((m - 1) / (m + 1)).
    const Bits e = ((Bits)x - (Bits)splat(T(0.707106781186547524))) >> E::kFraction;
    const V m = (V)((Bits)x - (e << E::kFraction));
    const V z = (m - 1) / (m + 1), z2 = z * z;
    V series{};
    CK_UNROLL
    for (int i = sizeof(T) == 4 ? 4 : 10; i >= 0; --i) series = fma(series, z2, splat(T(2 / kLn2 / (2 * i + 1))));
    return fma(series, z, (V)((Bits)splat(E::kRounder) + e) - E::kRounder);
}

/// For x within the range of exponents.
template <class T>
CK_INLINE Vec<T> exp2_in_range(Vec<T> x) {
    using V = Vec<T>;
    using E = Encoding<T>;
    const V rounded = x + E::kRounder;
    const V rest = (x - (rounded - E::kRounder)) * T(kLn2);
    // The odd and the even terms of Taylor's series are two chains, which run side by side.
    double factorial = sizeof(T) == 4 ? 5040 : 6227020800;
    V odd{}, even{};
    CK_UNROLL
    for (int i = sizeof(T) == 4 ? 7 : 13; i > 0; i -= 2) {
        const V high = splat(T(1 / factorial)), low = splat(T(i / factorial));
        const bool first = i == (sizeof(T) == 4 ? 7 : 13);
        odd = first ? high : fma(odd, rest * rest, high), even = first ? low : fma(even, rest * rest, low);
        if (i > 1) factorial /= i * (i - 1);
    }
    const V series = fma(odd, rest, even);
    return series * (V)(((BitsOf<V>)rounded + E::kBias) << E::kFraction);
}

/// Gives 0 below the normal numbers, and infinity from half the largest number on.
template <class T>
CK_INLINE Vec<T> exp2(Vec<T> x) {
    return exp2_in_range<T>(min(max(x, splat(T(-Encoding<T>::kBias))), splat(T(Encoding<T>::kBias + 1))));
}

/// For a base of 0 or more and a positive exponent.
template <class T>
CK_INLINE Vec<T> power(Vec<T> base, T exponent) {
    if (exponent <= 16 && exponent == T(int(exponent))) {
        Vec<T> product = base;
        for (int i = int(exponent); i > 1; --i) product *= base;
        return product;
    }
    return base > 0 ? exp2<T>(log2<T>(base) * exponent) : Vec<T>{};
}

/// Of x from 0 to 1.
template <class T>
CK_INLINE Vec<T> arcsine(Vec<T> x) {
    // A Chebyshev fit of (asin(x) / x - 1) / x^2 in x^2, for x up to 1/2. Above that, the half angle is taken.
    constexpr double kSeries[] = {
        0.028757851367421566, -0.014851887071247204, 0.01740087944269402,  0.005457506718640358, 0.01032281435018578,
        0.011479177415184906, 0.013971212973552933,  0.017352392720869973, 0.02237217294214989,  0.030381944138531247,
        0.04464285714635543,  0.07499999999998433,   0.16666666666666669};
    const Vec<T> z = x > T(0.5) ? (1 - x) * T(0.5) : x * x;
    const Vec<T> base = at_most(x, splat(T(0.5))) == (1u << kLanes<T>)-1 ? x : x > T(0.5) ? sqrt(z) : x;
    Vec<T> series{};
    CK_UNROLL
    for (const double coefficient : kSeries) series = fma(series, z, splat(T(coefficient)));
    const Vec<T> angle = fma(base * z, series, base);
    return x > T(0.5) ? T(1.57079632679489661923) - 2 * angle : angle;
}

}  // namespace
}  // namespace clusterkit::simd
