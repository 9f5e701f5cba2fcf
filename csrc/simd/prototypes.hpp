#pragma once

// The inner loops of the methods whose centres are medoids or modes.

#include "simd/vec.hpp"

namespace clusterkit::simd {
namespace {

template <class T>
void add_swap_costs(const T* distances, const Served* items, Index count, double* table) {
    constexpr int W = kLanes<double>, V = 4;
    for (int first = 0; first < kTile; first += V * W) {
        Doubles shared[V] = {};
        for (Index i = 0; i < count; ++i) {
            const Doubles nearest = splat(items[i].nearest), second = splat(items[i].second),
                          weight = splat(items[i].weight);
            double* const own = table + (items[i].medoid + 1) * kTile + first;
            CK_UNROLL
            for (int v = 0; v < V; ++v) {
                const Doubles distance =
                    __builtin_convertvector(load<T, W>(distances + i * kTile + first + v * W), Doubles);
                const Doubles change = min(distance, second) - nearest;
                shared[v] = fma(min(change, Doubles{}), weight, shared[v]);
                store(own + v * W, fma(max(change, Doubles{}), weight, load(own + v * W)));
            }
        }
        CK_UNROLL
        for (int v = 0; v < V; ++v) store(table + first + v * W, load(table + first + v * W) + shared[v]);
    }
}

void offer_prototype(const MixedRows& tile, const MixedRows& center, double gamma, Id label, double* costs,
                     Id* labels) {
    constexpr int S = kLanes<std::int16_t>, W = kLanes<double>, V = 4;
    Vec<std::int16_t> sums[kTile / S] = {};
    for (Index f = 0; f < tile.categorical; ++f) {
        CK_UNROLL
        for (int v = 0; v < kTile / S; ++v) {
            const Vec<std::int16_t> codes = load(tile.codes + f * kTile + v * S);
            sums[v] -= (codes >= 0) & ~(codes == center.codes[f]);
        }
    }
    alignas(64) Id mismatches[kTile];
    for (int i = 0; i < kTile; ++i) mismatches[i] = sums[i / S][i % S];
    for (int first = 0; first < kTile; first += V * W) {
        Doubles totals[V];
        CK_UNROLL
        for (int v = 0; v < V; ++v)
            totals[v] = __builtin_convertvector(load<Id, W>(mismatches + first + v * W), Doubles) * gamma;
        for (Index f = 0; f < tile.numeric; ++f) {
            CK_UNROLL
            for (int v = 0; v < V; ++v) {
                const Doubles gap = load(tile.numbers + f * kTile + first + v * W) - center.numbers[f];
                totals[v] += max(gap * gap, Doubles{});  // NaN gives 0.
            }
        }
        CK_UNROLL
        for (int v = 0; v < V; ++v) {
            const Index i = first + v * W;
            const auto better = __builtin_convertvector(totals[v] < load(costs + i), Vec<Id, W>);
            store(labels + i, better ? label : load<Id, W>(labels + i));
            store(costs + i, min(totals[v], load(costs + i)));
        }
    }
}

}  // namespace
}  // namespace clusterkit::simd
