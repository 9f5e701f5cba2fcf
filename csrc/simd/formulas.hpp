#pragma once

// Each formula is a running state that takes one column at a time, in every lane at once.

#include "simd/math.hpp"

namespace clusterkit::simd {
namespace {

/// The weight of a column when there are none.
struct Unweighted {};

template <class V>
CK_INLINE V operator*(V term, Unweighted) {
    return term;
}

template <class T>
struct Sum {
    static constexpr bool kOfDifference = false;  ///< Whether add(a - b, 0) equals add(a, b).
    static constexpr bool kLight = true;          ///< Whether many states at once fit in the registers.
    Vec<T> sum{};
    CK_INLINE void merge(const Sum& other, T) { sum += other.sum; }
    CK_INLINE Vec<T> value(T) const { return sum; }
};

template <class T>
struct Squared : Sum<T> {
    static constexpr bool kOfDifference = true;
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T) { this->sum = fma((a - b) * weight, a - b, this->sum); }
};

template <class T>
struct Cityblock : Sum<T> {
    static constexpr bool kOfDifference = true;
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T) { this->sum += abs(a - b) * weight; }
};

template <class T>
struct Canberra : Sum<T> {
    static constexpr bool kLight = false;
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T) {
        this->sum += abs(a - b) / (a == b ? splat(T(1)) : abs(a) + abs(b)) * weight;
    }
};

template <class T>
struct Hamming : Sum<T> {
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T) {
        this->sum = a != b ? this->sum + splat(T(1)) * weight : this->sum;
    }
};

template <class T>
struct Dot : Sum<T> {
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T) { this->sum = fma(a * weight, b, this->sum); }
};

template <class T>
struct Chebyshev {
    static constexpr bool kOfDifference = true, kLight = true;
    Vec<T> largest{};
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T) { largest = max(largest, abs(a - b) * weight); }
    CK_INLINE void merge(const Chebyshev& other, T) { largest = max(largest, other.largest); }
    CK_INLINE Vec<T> value(T) const { return largest; }
};

template <class T>
struct BrayCurtis {
    static constexpr bool kOfDifference = false, kLight = false;
    Vec<T> differences{}, sums{};
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T) {
        differences += abs(a - b) * weight;
        sums += abs(a + b) * weight;
    }
    CK_INLINE void merge(const BrayCurtis& other, T) { differences += other.differences, sums += other.sums; }
    CK_INLINE Vec<T> value(T) const { return differences > 0 ? differences / sums : Vec<T>{}; }
};

/// The weighted mean of the absolute differences that are numbers. A negative weight marks a column of categories,
/// whose differences count as at most 1. So NaN is a missing cell, and infinity an absence that two rows cannot agree
/// on.
template <class T>
struct Gower {
    static constexpr bool kOfDifference = true, kLight = false;
    Vec<T> sum{}, weights{};
    CK_INLINE void add(Vec<T> a, Vec<T> b, Vec<T> weight, T) {
        const Vec<T> gap = abs(a - b), cap = weight < 0 ? splat(T(1)) : splat(T(sizeof(T) == 4 ? 1e30 : 1e300));
        const Vec<T> counted = gap == gap ? abs(weight) : Vec<T>{};
        sum = fma(min(gap, cap), counted, sum), weights += counted;
    }
    CK_INLINE void merge(const Gower& other, T) { sum += other.sum, weights += other.weights; }
    CK_INLINE Vec<T> value(T) const { return sum / weights; }
};

/// Sums powers relative to the largest term so far, so that no exponent overflows or underflows.
template <class T>
struct Minkowski {
    static constexpr bool kOfDifference = true, kLight = false;
    Vec<T> largest{}, sum{};
    CK_INLINE void add(Vec<T> a, Vec<T> b, auto weight, T p) { merge({abs(a - b) * weight, splat(T(1))}, p); }
    CK_INLINE void merge(const Minkowski& other, T p) {
        const Vec<T> larger = max(largest, other.largest);
        const Vec<T> ratio = power<T>(min(largest, other.largest) / (larger > 0 ? larger : splat(T(1))), p);
        sum = other.largest > largest ? fma(sum, ratio, other.sum) : fma(other.sum, ratio, sum);
        largest = larger;
    }
    CK_INLINE Vec<T> value(T p) const { return largest * power<T>(sum, 1 / p); }
};

/// Calls `action(state, weight_of)` with a fresh state of the measure's formula, and its weights by column.
template <class T, class Action>
CK_INLINE void with_formula(const Measure<T>& measure, Action action) {
    const auto with_weights = [&](auto state) {
        if (const T* const weights = measure.weights) return action(state, [=](Index f) { return splat(weights[f]); });
        action(state, [](Index) { return Unweighted{}; });
    };
    switch (measure.formula) {
        case Formula::kSquared:
            return with_weights(Squared<T>{});
        case Formula::kCityblock:
            return with_weights(Cityblock<T>{});
        case Formula::kChebyshev:
            return with_weights(Chebyshev<T>{});
        case Formula::kMinkowski:
            return with_weights(Minkowski<T>{});
        case Formula::kCanberra:
            return with_weights(Canberra<T>{});
        case Formula::kBrayCurtis:
            return with_weights(BrayCurtis<T>{});
        case Formula::kHamming:
            return with_weights(Hamming<T>{});
        case Formula::kDot:
            return action(Dot<T>{}, [](Index) { return Unweighted{}; });
        case Formula::kGower:
            return action(Gower<T>{}, [weights = measure.weights](Index f) { return splat(weights[f]); });
    }
}

template <class T, class State>
CK_INLINE Vec<T> finish(const Measure<T>& measure, const State& state) {
    const Vec<T> value = state.value(measure.power);
    return measure.root ? sqrt(value) : measure.divisor == 1 ? value : value / measure.divisor;
}

}  // namespace
}  // namespace clusterkit::simd
