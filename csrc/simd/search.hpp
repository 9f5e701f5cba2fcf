#pragma once

// Decisions from a tile of estimates: which centres can be a row's nearest, and by how much the others miss.

#include "simd/sketches.hpp"

namespace clusterkit::simd {
namespace {

/// A Tolerance for one panel of a tile.
struct PanelTolerance {
    float stretch;
    Floats linear, quadratic;

    CK_INLINE PanelTolerance(const Tolerance& tolerance, int panel) : stretch(tolerance.stretch) {
        const Floats norms = load(tolerance.norms + panel * kLanes<float>);
        linear = norms * tolerance.linear;
        quadratic = norms * norms * tolerance.quadratic;
    }

    /// No distance with this estimate is greater.
    CK_INLINE Floats most_distance(Floats estimate) const {
        return (sqrt(max(estimate + quadratic, Floats{})) + linear) * stretch;
    }

    /// No estimate of this distance, or of a shorter one, is greater.
    CK_INLINE Floats most_estimate(Floats distance) const {
        const Floats root = fma(distance, splat(stretch), linear);
        return fma(root, root, quadratic);
    }
};

void sift(Search& search, const Tolerance& tolerance, const Id* centers, Index count, float* gaps) {
    constexpr int W = kLanes<float>;
    const float* const fresh = search.estimates + search.count * kTile;
    Floats best[kTilePanels], limits[kTilePanels];
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) best[v] = load(search.best + v * W);
    float* const second = search.second;
    for (Index i = 0; i < count; ++i) {
        CK_UNROLL
        for (int v = 0; v < kTilePanels; ++v) {
            const Floats estimates = load(fresh + i * kTile + v * W);
            if (second) store(second + v * W, min(load(second + v * W), max(best[v], estimates)));
            best[v] = min(best[v], estimates);
        }
    }
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) {
        const PanelTolerance panel(tolerance, v);
        limits[v] = panel.most_estimate(panel.most_distance(best[v]));
        store(search.best + v * W, best[v]);
        store(search.limit + v * W, limits[v]);
    }
    std::uint64_t running = 0;
    for (Index i = 0; i < count; ++i) {
        Floats excess = load(fresh + i * kTile) - limits[0];
        CK_UNROLL
        for (int v = 1; v < kTilePanels; ++v) excess = min(excess, load(fresh + i * kTile + v * W) - limits[v]);
        const float gap = gaps[i] = least(excess);
        running |= std::uint64_t{gap <= 0} << i;
    }
    Index kept = search.count;
    for (; running; running &= running - 1, ++kept) {
        const Index i = __builtin_ctzll(running);
        CK_UNROLL
        for (int v = 0; v < kTilePanels; ++v) {
            store(search.estimates + kept * kTile + v * W, load(fresh + i * kTile + v * W));
        }
        search.centers[kept] = centers[i];
    }
    search.count = kept;
}

TileMask settle(const Search& search, TileMask* rows, Id* labels) {
    constexpr int W = kLanes<float>;
    Floats limits[kTilePanels];
    Ints found[kTilePanels] = {};
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) limits[v] = load(search.limit + v * W);
    TileMask once = 0, twice = 0;
    for (Index i = 0, count = search.count; i < count; ++i) {
        TileMask mask = 0;
        const Ints center = splat(search.centers[i]);
        CK_UNROLL
        for (int v = 0; v < kTilePanels; ++v) {
            const Floats estimates = load(search.estimates + i * kTile + v * W);
            found[v] = estimates <= limits[v] ? center : found[v];
            mask |= TileMask{at_most(estimates, limits[v])} << v * W;
        }
        rows[i] = mask;
        twice |= once & mask;
        once |= mask;
    }
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) store(labels + v * W, found[v]);
    return twice;
}

TileMask differing(const Id* a, const Id* b, Index count) {
    constexpr int W = kLanes<float>;
    TileMask mask = 0;
    for (Index i = 0; i < count; i += W) {
        const int lanes = min<Index>(count - i, W);
        mask |= TileMask{~equal(load_up_to(a + i, lanes), load_up_to(b + i, lanes)) & ((1u << W) - 1)} << i;
    }
    return mask;
}

void gaps_to_slacks(const Search& search, const Tolerance& tolerance, float* gaps, Index count) {
    constexpr int W = kLanes<float>;
    // An estimate g above a limit L puts a centre at least sqrt(L + g) - sqrt(L) behind, which falls as L grows.
    Floats limit = load(search.limit);
    CK_UNROLL
    for (int v = 1; v < kTilePanels; ++v) limit = max(limit, load(search.limit + v * W));
    limit = splat(greatest(limit));
    const Floats root = sqrt(limit);
    for (Index i = 0; i < count; i += W) {
        const Floats gap = max(load(gaps + i), Floats{});
        const Floats slack = gap / ((sqrt(limit + gap) + root) * tolerance.stretch);
        store(gaps + i, gap > 0 ? slack : Floats{});
    }
}

Index spend_slacks(float* slacks, const float* drifts, Index k, Id* spent) {
    constexpr int W = kLanes<float>;
    Index count = 0;
    const auto list = [&](Index first, unsigned bits) {
        for (; bits; bits &= bits - 1) spent[count++] = first + __builtin_ctz(bits);
    };
    // Every row's nearest centre is among those without slack.
    Floats drift{};
    for (Index j = 0; j < k; j += W) {
        const Floats slack = load(slacks + j);
        drift = slack <= 0 ? max(drift, load(drifts + j)) : drift;
        list(j, at_most(slack, Floats{}));
    }
    const float own_drift = greatest(drift);
    for (Index j = 0; j < k; j += W) {
        const Floats before = load(slacks + j), after = before * (1 - 0x1p-22f) - (load(drifts + j) + own_drift);
        store(slacks + j, after);
        list(j, at_most(after, Floats{}) & ~at_most(before, Floats{}));
    }
    return count;
}

void gains(const float* estimates, Index count, const Tolerance& tolerance, const float* nearest, const float* weights,
           Gain* out) {
    constexpr int W = kLanes<float>;
    Floats low[kTilePanels], high[kTilePanels];
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) {
        const Floats square = load(nearest + v * W);
        high[v] = PanelTolerance(tolerance, v).most_estimate(sqrt(square));
        low[v] = square - (high[v] - square);
    }
    for (Index i = 0; i < count; ++i) {
        Floats least_gain{}, most_gain{};
        TileMask rows = 0;
        CK_UNROLL
        for (int v = 0; v < kTilePanels; ++v) {
            const Floats estimate = load(estimates + i * kTile + v * W);
            const Floats weight = weights ? load(weights + v * W) : splat(1.0f);
            least_gain = fma(max(low[v] - estimate, Floats{}), weight, least_gain);
            most_gain = fma(max(high[v] - estimate, Floats{}), weight, most_gain);
            rows |= TileMask{at_most(estimate, high[v])} << v * W;
        }
        out[i] = {total(least_gain), total(most_gain), rows};
    }
}

}  // namespace
}  // namespace clusterkit::simd
