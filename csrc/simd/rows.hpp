#pragma once

// Kernels that run along an array or a row.

#include "simd/vec.hpp"

namespace clusterkit::simd {
namespace {

template <class T>
Extent extent(const T* values, Index count) {
    // As integers, magnitudes keep their order, NaN is the greatest, and so is zero after subtracting one.
    using Bits = BitsOf<Vec<T>>;
    constexpr int W = kLanes<T>;
    const Bits magnitude = ~(Bits)-Vec<T>{};
    Bits largest{}, smallest = (Bits)splat(T(kInfinity)) - 1;
    const auto take = [&](Vec<T> some) {
        largest = max(largest, (Bits)some & magnitude);
        smallest = min(smallest, (((Bits)some & magnitude) - 1) & magnitude);
    };
    Index i = 0;
    for (; i + W <= count; i += W) take(load(values + i));
    take(load_first(values + i, count - i));
    return {__builtin_bit_cast(T, greatest(largest)), __builtin_bit_cast(T, least(smallest) + 1)};
}

template <class T>
void bound(const T* const* rows, Index count, Index d, T* box) {
    for (Index f = 0; f < d; f += kLanes<T>) {
        const int lanes = min<Index>(d - f, kLanes<T>);
        Vec<T> low = splat(T(kInfinity)), high = -low;
        for (Index i = 0; i < count; ++i) {
            const Vec<T> values = load_first(rows[i] + f, lanes);
            low = min(low, values), high = max(high, values);
        }
        store_first(box + f, low, lanes), store_first(box + d + f, high, lanes);
    }
}

template <class T>
Index argmin(const T* values, Index count) {
    constexpr int W = kLanes<T>;
    const Index whole = count / W * W;
    const Vec<T> rest =
        lane_numbers<T>() < int(count - whole) ? load_first(values + whole, count - whole) : splat(T(kInfinity));
    Vec<T> lowest = rest;
    for (Index i = 0; i < whole; i += W) lowest = min(lowest, load(values + i));
    lowest = splat(least(lowest));
    for (Index i = 0; i < whole; i += W) {
        if (const unsigned hits = at_most(load(values + i), lowest)) return i + __builtin_ctz(hits);
    }
    return min<Index>(whole + __builtin_ctz(at_most(rest, lowest) | 1u << W), count - 1);
}

template <class T>
CK_INLINE Doubles load_doubles(const T* from) {
    return __builtin_convertvector((load<T, kLanes<double>>(from)), Doubles);
}

template <class T>
double squared_norm(const T* row, Index d) {
    constexpr int W = kLanes<double>;
    Doubles even{}, odd{};
    Index f = 0;
    for (; f + 2 * W <= d; f += 2 * W) {
        const Doubles a = load_doubles(row + f), b = load_doubles(row + f + W);
        even = fma(a, a, even), odd = fma(b, b, odd);
    }
    double sum = f ? total(even + odd) : 0;
    for (; f < d; ++f) sum += double{row[f]} * row[f];
    return sum;
}

template <class T>
double weighted_sum(const T* values, const double* weights, Index count) {
    constexpr int W = kLanes<double>;
    Doubles lanes{};
    Index i = 0;
    for (; i + W <= count; i += W) lanes += load_doubles(values + i) * (weights ? load(weights + i) : splat(1.0));
    double sum = total(lanes);
    for (; i < count; ++i) sum += values[i] * (weights ? weights[i] : 1.0);
    return sum;
}

void add_offsets(const double* rows, TileMask chosen, const double* base, Index d, double* sum) {
    for (Index f = 0; f < d; f += kLanes<double>) {
        const int lanes = min<Index>(d - f, kLanes<double>);
        const Doubles origin = load_first(base + f, lanes);
        Doubles offsets{};
        for (TileMask left = chosen; left; left &= left - 1)
            offsets += load_first(rows + __builtin_ctzll(left) * d + f, lanes) - origin;
        for (int i = 0; i < lanes; ++i) sum[f + i] += offsets[i];
    }
}

CK_INLINE void add_tallies(double* tallies, double weight, double square) {
    tallies[kCount] += __builtin_copysign(1.0, weight);
    tallies[kWeight] += weight, tallies[kSquares] += weight * square;
    tallies[kWeightTraffic] += __builtin_fabs(weight), tallies[kSquaresTraffic] += __builtin_fabs(weight * square);
}

template <class T>
void add_rows(const T* const* rows, const Transfer* transfers, Index count, Index d, const T* anchors, double* sums,
              Index stride) {
    constexpr int W = kLanes<double>;
    for (Index i = 0; i < count; ++i) {
        const T *row = rows[i], *anchor = anchors + transfers[i].cluster * d, *coming = rows[min(i + 4, count - 1)];
        double* const sum = sums + transfers[i].cluster * stride;
        const double weight = transfers[i].weight;
        Doubles lanes{};
        Index f = 0;
        for (; f + W <= d; f += W) {
            __builtin_prefetch(coming + f);
            const Doubles difference = load_doubles(row + f) - load_doubles(anchor + f);
            store(sum + f, fma(difference, splat(weight), load(sum + f)));
            lanes = fma(difference, difference, lanes);
        }
        double square = f ? total(lanes) : 0;
        // The bound on j keeps the compiler from vectorising so short a loop.
        for (int j = 0; j < W - 1 && f < d; ++j, ++f) {
            const double difference = double{row[f]} - anchor[f];
            sum[f] += weight * difference;
            square += difference * difference;
        }
        add_tallies(sum + d, weight, square);
    }
}

template <class T, class S>
void sparse_dots(const T* values, const Id* columns, Index count, T unit, const S* panel, S* out) {
    Vec<S> sums[4] = {};
    const auto add = [&](Index i, Vec<S>& sum) {
        sum = fma(splat(S(values[i] * unit)), load(panel + Index{columns[i]} * kLanes<S>), sum);
    };
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
        CK_UNROLL
        for (int j = 0; j < 4; ++j) add(i + j, sums[j]);
    }
    for (; i < count; ++i) add(i, sums[0]);
    store(out, (sums[0] + sums[1]) + (sums[2] + sums[3]));
}

}  // namespace
}  // namespace clusterkit::simd
