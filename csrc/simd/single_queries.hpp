#pragma once

// For methods that must take one row at a time.

#include "simd/vec.hpp"

namespace clusterkit::simd {
namespace {

/// The squared distances from a row to V panels.
template <int V, class T>
CK_INLINE void panel_squares(const T* row, const T* panels, Index d, Vec<T> (&sums)[V]) {
    for (Index f = 0; f < d; ++f) {
        CK_UNROLL
        for (int v = 0; v < V; ++v) {
            const Vec<T> gap = load(panels + (v * d + f) * kLanes<T>) - row[f];
            sums[v] = fma(gap, gap, sums[v]);
        }
    }
}

template <class T>
TileMask squares_below(const T* row, const T* panels, Index count, Index d, T limit, T* out) {
    constexpr int W = kLanes<T>, V = 32 / W > 8 ? 8 : 32 / W;
    TileMask beyond = 0;
    for (Index first = 0; first < count; first += V * W) {
        Vec<T> sums[V] = {};
        panel_squares(row, panels + first * d, d, sums);
        CK_UNROLL
        for (int v = 0; v < V; ++v)
            store(out + first + v * W, sums[v]), beyond |= TileMask{at_most(splat(limit), sums[v])} << (first + v * W);
    }
    return ~beyond & ~TileMask{} >> (kTile - count);
}

template <class T>
Index nearest_row(const T* row, const T* panels, Index count, Index d, T* square) {
    constexpr int W = kLanes<T>;
    const Vec<T> lanes = __builtin_convertvector(lane_numbers<T>(), Vec<T>);
    Vec<T> best = splat(T(kInfinity)), places{};
    const auto take = [&]<int V>(Index first) __attribute__((always_inline)) {
        Vec<T> sums[V] = {};
        panel_squares(row, panels + first * d, d, sums);
        CK_UNROLL
        for (int v = 0; v < V; ++v)
            places = sums[v] < best ? lanes + T(first + v * W) : places, best = min(sums[v], best);
    };
    Index first = 0;
    for (; first + 2 * W < count; first += 4 * W) take.template operator()<4>(first);
    if (first < count) take.template operator()<2>(first);
    *square = least(best);
    return least(best == *square ? places : splat(T(count)));
}

template <class T>
T square_to_box(const T* row, Box<T> box, Index d) {
    T sum = 0;
    Index f = 0;
    if (d >= kLanes<T>) {
        Vec<T> sums{};
        for (; f + kLanes<T> <= d; f += kLanes<T>) {
            const Vec<T> values = load(row + f), gap = values - min(max(values, load(box.low + f)), load(box.high + f));
            sums = fma(gap, gap, sums);
        }
        sum = total(sums);
    }
    for (; f < d; ++f) {
        const T gap = row[f] - min(max(row[f], box.low[f]), box.high[f]);
        sum += gap * gap;
    }
    return sum;
}

template <class T>
void fold_line(const T* __restrict line, Index count, double share, bool greatest, double* __restrict totals) {
    if (greatest) {
        for (Index i = 0; i < count; ++i) totals[i] = max<double>(totals[i], line[i]);
    } else {
        for (Index i = 0; i < count; ++i) totals[i] += share * line[i];
    }
}

}  // namespace
}  // namespace clusterkit::simd
