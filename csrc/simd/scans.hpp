#pragma once

// One item against many, with one of the many in each lane: units of a map, starts of a run, intervals.

#include "simd/components.hpp"
#include "simd/single_queries.hpp"

namespace clusterkit::simd {
namespace {

/// The running least of values that come a vector at a time, and its first place.
struct Argmin {
    Doubles best = splat<double>(kInfinity), places{};

    CK_INLINE void take(Doubles values, Index first) {
        places = values < best ? __builtin_convertvector(lane_numbers<double>(), Doubles) + double(first) : places;
        best = min(values, best);
    }
    CK_INLINE Index place() const { return least(best == least(best) ? places : splat<double>(kInfinity)); }
};

Index winner(const double* row, const double* panels, Index count, Index d, const double* handicaps) {
    Argmin nearest;
    Index first = 0;
    const auto take = [&]<int V>() __attribute__((always_inline)) {
        for (; first + V * kWidth <= count; first += V * kWidth) {
            Doubles sums[V] = {};
            panel_squares(row, panels + first * d, d, sums);
            CK_EACH (v, V) nearest.take(sums[v] * load(handicaps + first + v * kWidth), first + v * kWidth);
        }
    };
    take.operator()<8>(), take.operator()<4>(), take.operator()<2>(), take.operator()<1>();
    return nearest.place();
}

void pull(const double* row, double* panels, Index count, Index d, const double* across, const double* down,
          Index winner, double rate, double sharpness, double times) {
    constexpr double kNegligible = -60;
    for (Index first = 0; first < count; first += kWidth, panels += d * kWidth) {
        const Doubles x = load(across + first) - across[winner], y = load(down + first) - down[winner];
        const Doubles bits = fma(x, x, y * y) * (-sharpness / kLn2);
        if (!at_most(splat(kNegligible), bits)) continue;
        Doubles step = bits < kNegligible ? Doubles{} : exp2<double>(bits) * rate;
        if (times != 1) step = 1 - power<double>(1 - step, times);
        for (Index f = 0; f < d; ++f) {
            const Doubles unit = load(panels + f * kWidth);
            store(panels + f * kWidth, fma(row[f] - unit, step, unit));
        }
    }
}

Index best_start(const Prefixes& prefixes, Index first, Index last, Index end, double* cost) {
    Argmin best;
    for (Index i = first; i <= last; i += kWidth) {
        const Doubles sum = prefixes.sums[end] - load(prefixes.sums + i);
        const Doubles costs =
            load(prefixes.costs + i) - sum * (sum / (prefixes.weights[end] - load(prefixes.weights + i)));
        best.take(lane_numbers<double>() <= last - i ? costs : splat<double>(kInfinity), i);
    }
    *cost = least(best.best);
    return max(best.place(), first);
}

void add_interval_gaps(double low, double high, const double* lows, const double* highs, Index count,
                       double inverse_range, double* totals) {
    for (Index i = 0; i < count; i += kWidth) {
        const Doubles a = load(lows + i), b = load(highs + i), length = b - a;
        const Doubles span = max(b, splat(high)) - min(a, splat(low));
        const Doubles overlap = max(min(b, splat(high)) - max(a, splat(low)), Doubles{});
        // Span and content add up to twice the longer length less the overlap, over the joint span.
        const Doubles both = span > 0 ? 2 * (max(length, splat(high - low)) - overlap) / span : Doubles{};
        store(totals + i, load(totals + i) + (both + abs(a - low) * inverse_range));
    }
}

}  // namespace
}  // namespace clusterkit::simd
