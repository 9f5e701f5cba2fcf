#pragma once

// Kernels that take the rows of a matrix as one run of values, whose columns repeat with a period.

#include "simd/math.hpp"
#include "simd/rows.hpp"

namespace clusterkit::simd {
namespace {

template <class T>
void widen_bounds(const T* values, Index count, Index period, double* lows, double* highs) {
    for (const T* const end = values + count; values < end; values += period) {
        for (Index i = 0; i < period; i += kLanes<double>) {
            const Doubles some = load_doubles(values + i);
            store(lows + i, min(some, load(lows + i)));
            store(highs + i, some == some ? max(some, load(highs + i)) : splat<double>(kInfinity));
        }
    }
}

template <class T>
bool estimate_bins(const T* values, Index count, const Ruler& ruler, Id* bins) {
    constexpr int W = kLanes<double>;
    constexpr double kRounder = Encoding<double>::kRounder;
    const auto [period, origins, scales, margins, lasts] = ruler;
    Doubles lowest{};
    for (const T* const end = values + count; values < end; values += period, bins += period) {
        for (Index i = 0; i < period; i += W) {
            const Doubles place = (load_doubles(values + i) - load(origins + i)) * load(scales + i) - 0.5;
            const Doubles bin = min(max(place + kRounder - kRounder, Doubles{}), load(lasts + i));
            const Doubles sure = abs(place - bin) < load(margins + i) ? bin : -2 - bin;
            store(bins + i, __builtin_convertvector(sure, Vec<Id, W>));
            lowest = min(lowest, sure);
        }
    }
    return least(lowest) < 0;
}

}  // namespace
}  // namespace clusterkit::simd
