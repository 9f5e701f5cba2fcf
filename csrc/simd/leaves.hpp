#pragma once

// The steps of a neighbour search: testing boxes, scanning leaves, and keeping the nearest hits.

#include "simd/search.hpp"

namespace clusterkit::simd {
namespace {

/// Calls `visit(first lane, keys)` for each panel that has a chosen query, with the key from each query to the point
/// that `corner(query, low, high)` picks in a box. Rounding is monotonic, so the nearest point's key bounds all others.
template <class T, class Corner, class Visit>
CK_INLINE void box_keys(const Measure<T>& measure, const T* queries, TileMask chosen, Box<T> box, Corner corner,
                        Visit visit) {
    constexpr int W = kLanes<T>;
    with_formula(measure, [&]<class State>(State, auto weight_of) __attribute__((always_inline)) {
        // Two panels at a time hide the latency of the sums.
        const Index d = measure.dimension;
        for (int first = 0; first < kTile && chosen >> first; first += 2 * W) {
            if (!(chosen >> first & ((1ull << 2 * W) - 1))) continue;
            const T* const panels = queries + first * d;
            const auto run = [&](State(&states)[2], Index f) __attribute__((always_inline)) {
                for (const Index end = min(d, f + kRun); f < end; ++f) {
                    CK_UNROLL
                    for (int v = 0; v < 2; ++v) {
                        const Vec<T> query = load(panels + (v * d + f) * W);
                        states[v].add(query, corner(query, splat(box.low[f]), splat(box.high[f])), weight_of(f),
                                      measure.power);
                    }
                }
            };
            State states[2];
            run(states, 0);
            for (Index f = kRun; __builtin_expect(f < d, false); f += kRun) {
                State more[2];
                run(more, f);
                states[0].merge(more[0], measure.power), states[1].merge(more[1], measure.power);
            }
            visit(first, finish(measure, states[0])), visit(first + W, finish(measure, states[1]));
        }
    });
}

template <class T>
Reach near_box(const Measure<T>& measure, const T* queries, TileMask chosen, Box<T> box, T factor, T floor,
               const T* limits) {
    TileMask within = 0, reached = 0;
    box_keys(
        measure, queries, chosen, box, [](Vec<T> query, Vec<T> low, Vec<T> high) { return min(max(query, low), high); },
        [&](int first, Vec<T> keys) __attribute__((always_inline)) {
            const Vec<T> bounds = max(keys * factor, splat(floor)), limit = load(limits + first);
            within |= TileMask{at_most(bounds, limit)} << first;
            reached |= TileMask{at_most(limit, bounds)} << first;
        });
    return {within & chosen, within & reached & chosen};
}

template <class T>
TileMask around_box(const Measure<T>& measure, const T* queries, TileMask chosen, Box<T> box, T factor,
                    const T* limits) {
    TileMask within = 0;
    box_keys(
        measure, queries, chosen, box,
        [](Vec<T> query, Vec<T> low, Vec<T> high) { return query - low > high - query ? low : high; },
        [&](int first, Vec<T> keys) __attribute__((always_inline)) {
            within |= TileMask{at_most(keys * factor, load(limits + first))} << first;
        });
    return within & chosen;
}

template <class T>
void scan_leaf(const Measure<T>& given, const T* queries, TileMask chosen, const T* leaf, Index size, const T* limits,
               const T* item_limits, Hits<T>& hits) {
    with_formula(given, [=, &hits]<class State>(State, auto weight_of) __attribute__((noinline)) {
        constexpr int W = kLanes<T>, V = W > 8 ? 2 : 4;
        const Measure<T> measure = given;
        const Index d = measure.dimension;
        const TileMask real = ~TileMask{} >> (kTile - size);
        TileMask found = 0;
        for (TileMask left = chosen; left; left &= left - 1) {
            const unsigned q = __builtin_ctzll(left);
            const T* const query = queries + q / W * d * W + q % W;
            const Vec<T> limit = splat(limits[q]);
            TileMask items = 0;
            for (Index first = 0; first < size; first += V * W) {
                State states[1][V];
                cross_states<Layout::kLanesAndPanels>(states, measure, weight_of, &query, leaf + first * d);
                TileMask part = 0;
                CK_UNROLL
                for (int v = 0; v < V; ++v) {
                    const Vec<T> keys = finish(measure, states[0][v]);
                    store(hits.keys[q] + first + v * W, keys);
                    part |= TileMask{at_most(keys, item_limits ? max(limit, load(item_limits + first + v * W)) : limit)}
                            << v * W;
                }
                items |= part << first;
            }
            hits.items[q] = items & real;
            found |= TileMask{(items & real) != 0} << q;
        }
        hits.queries = found;
    });
}

template <class T>
void mark_hits(TileMask queries, Index size, const T* limits, const T* item_limits, Hits<T>& hits) {
    TileMask found = 0;
    for (; queries; queries &= queries - 1) {
        const int q = __builtin_ctzll(queries);
        const Vec<T> limit = splat(limits[q]);
        TileMask items = 0;
        CK_UNROLL
        for (int i = 0; i < kTile; i += kLanes<T>) {
            items |= TileMask{at_most(load(hits.keys[q] + i), item_limits ? max(limit, load(item_limits + i)) : limit)}
                     << i;
        }
        hits.items[q] = items &= ~TileMask{} >> (kTile - size);
        found |= TileMask{items != 0} << q;
    }
    hits.queries = found;
}

template <class T>
void limit_estimates(const T* limits, T unit, const Tolerance& tolerance, float* out) {
    constexpr int W = kLanes<float>, N = kLanes<T>;
    for (int v = 0; v < kTilePanels; ++v) {
        Vec<float, N> parts[W / N];
        CK_UNROLL
        for (int i = 0; i < W / N; ++i) {
            const Vec<T> limit = load(limits + v * W + i * N);
            parts[i] = __builtin_convertvector(limit < 0 ? splat(T(-1)) : limit * unit * unit, Vec<float, N>);
        }
        const Floats squares = __builtin_bit_cast(Floats, parts);
        const Floats most = PanelTolerance(tolerance, v).most_estimate(sqrt(max(squares, Floats{})));
        store(out + v * W, squares < 0 ? splat(-kInfinity) : most);
    }
}

TileMask within_limits(const float* estimates, TileMask queries, TileMask real, const float* limits,
                       const float* item_limits, TileMask* items) {
    constexpr int W = kLanes<float>;
    Floats own[kTilePanels];
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) own[v] = item_limits ? load(item_limits + v * W) : splat(-kInfinity);
    TileMask found = 0;
    for (; queries; queries &= queries - 1, estimates += kTile) {
        const int q = __builtin_ctzll(queries);
        TileMask mask = 0;
        CK_UNROLL
        for (int v = 0; v < kTilePanels; ++v) {
            mask |= TileMask{at_most(load(estimates + v * W), max(own[v], splat(limits[q])))} << v * W;
        }
        items[q] = mask & real;
        found |= TileMask{(mask & real) != 0} << q;
    }
    return found;
}

template <int N>
struct ShiftIn {
    static constexpr int lane(int i) { return N - 1 + i; }
};

/// Lists of up to V vectors. Each entry that the new one precedes takes the place of the next, without a branch.
template <int V, class T>
[[gnu::noinline]] void shortlist_in(const Hits<T>& hits, const Id* ids, Index first, const Shortlists lists,
                                    T* limits) {
    using Words = Vec<std::int64_t>;
    constexpr int W = kLanes<std::int64_t>;
    const int vectors = V <= 4 ? V : (lists.length + W - 1) / W;
    for (TileMask queries = hits.queries; queries; queries &= queries - 1) {
        const int q = __builtin_ctzll(queries);
        std::int64_t *const own_keys = lists.keys + q * lists.stride, *const own_tags = lists.tags + q * lists.stride;
        Words keys[V], tags[V];
        for (int v = 0; v < vectors; ++v) keys[v] = load(own_keys + v * W), tags[v] = load(own_tags + v * W);
        for (TileMask items = hits.items[q]; items; items &= items - 1) {
            const int item = __builtin_ctzll(items);
            const Words key = (Words)splat(double{hits.keys[q][item]});
            const Words tag = splat((std::int64_t{ids[item]} << 32) + first + item);
            Words carried_keys = key, carried_tags = tag;
            for (int v = 0; v < vectors; ++v) {
                // Subtracting from the key when the tags would break a tie makes one comparison of the two.
                const Words bar = tags[v] > tag ? key - 1 : key;
                const Words later_keys = keys[v] > bar ? keys[v] : key, later_tags = keys[v] > bar ? tags[v] : tag;
                tags[v] = keys[v] > bar ? shuffle<ShiftIn<W>>(carried_tags, later_tags) : tags[v];
                keys[v] = keys[v] > bar ? shuffle<ShiftIn<W>>(carried_keys, later_keys) : keys[v];
                carried_keys = later_keys, carried_tags = later_tags;
            }
        }
        for (int v = 0; v < vectors; ++v) store(own_keys + v * W, keys[v]), store(own_tags + v * W, tags[v]);
        limits[q] = __builtin_bit_cast(double, own_keys[lists.length - 1]);
    }
}

template <class T>
void shortlist(const Hits<T>& hits, const Id* ids, Index first, const Shortlists& lists, T* limits) {
    constexpr int W = kLanes<std::int64_t>;
    switch ((lists.length + W - 1) / W) {
        case 1:
            return shortlist_in<1>(hits, ids, first, lists, limits);
        case 2:
            return shortlist_in<2>(hits, ids, first, lists, limits);
        case 3:
            return shortlist_in<3>(hits, ids, first, lists, limits);
        case 4:
            return shortlist_in<4>(hits, ids, first, lists, limits);
        default:
            return shortlist_in<kLongestShortlist / W>(hits, ids, first, lists, limits);
    }
}

TileMask matching(const Id* values, Id value) {
    TileMask mask = 0;
    CK_UNROLL
    for (int i = 0; i < kTile; i += kLanes<Id>) mask |= TileMask{equal(load(values + i), splat(value))} << i;
    return mask;
}

void rank(const Id* values, Index count, Id* ranks) {
    for (Index first = 0; first < count; first += kLanes<Id>) {
        const Ints own = load(values + first);
        Ints less{};
        for (Index i = 0; i < count; ++i) less -= values[i] < own;
        store(ranks + first, less);
    }
}

}  // namespace
}  // namespace clusterkit::simd
