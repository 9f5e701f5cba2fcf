#pragma once

// Weighted sums over a component's members, with a column in each lane, so that other rows cost nothing. Few
// columns are the exception.

#include "simd/components.hpp"

namespace clusterkit::simd {
namespace {

double list_members(const double* shares, Index count, bool all, Id* places, Members& members) {
    GroupColumn sums = {};
    Id* end = places;
    for (Index first = 0; first < count; first += 48) {
        TileMask idle = 0;
        const Index size = min<Index>(count - first, 48);
        for (Index i = 0; i < size; i += kGroup) {
            CK_EACH (v, kGroupVectors) {
                const Doubles some = load(shares + first + i + v * kWidth);
                sums[v] += some;
                if (!all) idle |= TileMask{at_most(some, Doubles{})} << (i + v * kWidth);
            }
        }
        // Four at a time from a table, since a loop over bits would be mispredicted.
        static constexpr Id kSetBits[16][4] = {{},     {0},       {1},       {0, 1},      {2},    {0, 2},
                                               {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                               {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
        TileMask busy = ~idle & ((TileMask{1} << size) - 1);
        for (Id place = first; !all && place < first + size; place += 4, busy >>= 4)
            store(end, load<Id, 4>(kSetBits[busy & 15]) + place), end += __builtin_popcount(busy & 15);
    }
    members.places = places, members.count = all ? count : end - places, members.shares = shares;
    return total(sums[0] + sums[1] + sums[2]);
}

/// For V vectors of columns, which are all that `rows` has. Few of them take U rows at once, so that no sum waits for
/// its last term.
template <int V, bool Squares>
CK_INLINE void add_columns(const Members& members, const double* rows, const double* anchor, double* sums) {
    constexpr int U = V > 2 ? 1 : 4 / V;
    const Id* const places = members.places;
    const double* const shares = members.shares;
    const Index count = members.count;
    Doubles origin[V], first[U][V] = {}, second[U][V] = {};
    CK_EACH (v, V) origin[v] = load(anchor + v * kWidth);
    const auto take = [&](Index place, int u) __attribute__((always_inline)) {
        const Doubles share = splat(shares[place]);
        const double* const row = rows + place * (V * kWidth);
        CK_EACH (v, V) {
            const Doubles gap = load(row + v * kWidth) - origin[v];
            if constexpr (Squares) {
                const Doubles weighted = gap * share;
                first[u][v] += weighted, second[u][v] = fma(weighted, gap, second[u][v]);
            } else {
                first[u][v] = fma(gap, share, first[u][v]);
            }
        }
    };
    Index i = 0;
    for (; i + U <= count; i += U) {
        CK_EACH (u, U) take(places[i + u], u);
    }
    for (; i < count; ++i) take(places[i], 0);
    CK_EACH (v, V) {
        double *const sum = sums + v * kWidth, *const square = sum + members.stride;
        CK_EACH (u, U - 1) first[0][v] += first[u + 1][v], second[0][v] += second[u + 1][v];
        store(sum, load(sum) + first[0][v]);
        if constexpr (Squares) store(square, load(square) + second[0][v]);
    }
}

/// The same for four vectors from which the anchor is already taken.
[[gnu::noinline]] void add_gaps(const Members& members, const double* gaps, double* sums) {
    Doubles first[4] = {}, second[4] = {};
    const double* const shares = members.shares;
    for (const Id *place = members.places, *const end = place + members.count; place < end; ++place) {
        const double* const row = gaps + Index{*place} * (4 * kWidth);
        const Doubles share = splat(shares[*place]);
        CK_EACH (v, 4) {
            const Doubles gap = in_register(load(row + v * kWidth)), weighted = gap * share;
            first[v] += weighted, second[v] = fma(weighted, gap, second[v]);
        }
    }
    double* const squares = sums + members.stride;
    CK_EACH (v, 4) {
        store(sums + v * kWidth, load(sums + v * kWidth) + first[v]);
        store(squares + v * kWidth, load(squares + v * kWidth) + second[v]);
    }
}

void add_squares(const Members* members, Index k, Index count, Anchors anchors, bool squares, double* scratch,
                 double* sums, Index line) {
    const Index stride = members->stride;
    Index f = 0;
    const double* const rows = members->rows;
    for (; kBytes < 64 && anchors.same && squares && f + 4 * kWidth <= stride; f += 4 * kWidth) {
        for (Index i = 0; i < count; ++i) {
            CK_EACH (v, 4)
                store(scratch + (i * 4 + v) * kWidth,
                      load(rows + i * stride + f + v * kWidth) - load(anchors.values + f + v * kWidth));
        }
        for (Index j = 0; j < k; ++j) add_gaps(members[j], scratch, sums + j * line + f);
    }
    const auto take = [&]<int V>() {
        for (; f + V * kWidth <= stride; f += V * kWidth) {
            // A copy of a few columns stays in the first cache while all components read it.
            for (Index i = 0; i < count; ++i) {
                CK_EACH (v, V) store(scratch + (i * V + v) * kWidth, load(rows + i * stride + f + v * kWidth));
            }
            for (Index j = 0; j < k; ++j) {
                if (members[j].count == 0) continue;
                const double* const anchor = anchors.values + j * stride + f;
                squares ? add_columns<V, true>(members[j], scratch, anchor, sums + j * line + f)
                        : add_columns<V, false>(members[j], scratch, anchor, sums + j * line + f);
            }
        }
    };
    if (kBytes < 64) take.operator()<4>();
    take.operator()<2>(), take.operator()<1>();
}

/// Four rows of products by V vectors of them.
template <int V>
void add_tile(const double* weighted, const double* gaps, Index count, Index stride, double* products) {
    Doubles sums[4][V] = {};
    for (Index at = 0; at < count * stride; at += stride) {
        Doubles row[V];
        CK_EACH (v, V) row[v] = load(gaps + at + v * kWidth);
        CK_EACH (a, 4) {
            const Doubles factor = splat(weighted[at + a]);
            CK_EACH (v, V) sums[a][v] = fma(row[v], factor, sums[a][v]);
        }
    }
    CK_EACH (a, 4) {
        CK_EACH (v, V) store(products + a * stride + v * kWidth, load(products + a * stride + v * kWidth) + sums[a][v]);
    }
}

void add_products(const Members& members, const double* anchor, double* scratch, double* sums, double* products) {
    const auto [rows, stride, places, count, shares] = members;
    const Index run = min(max<Index>(768 / stride, 32), kBlock);  // For the first cache.
    double *const gaps = scratch, *const weighted = scratch + run * stride;
    for (Index first = 0; first < count; first += run) {
        const Index size = min(run, count - first);
        Index f = 0;
        const auto center = [&]<int V>(const double* rows, Index stride, const Id* places, const double* shares) {
            for (; f + V * kWidth <= stride; f += V * kWidth) {
                Doubles origin[V], sum[V];
                CK_EACH (v, V) origin[v] = load(anchor + f + v * kWidth), sum[v] = load(sums + f + v * kWidth);
                for (Index i = 0; i < size; ++i) {
                    const double* const row = rows + places[i] * stride + f;
                    const Doubles share = splat(shares[places[i]]);
                    CK_EACH (v, V) {
                        const Doubles gap = load(row + v * kWidth) - origin[v], part = gap * share;
                        store(gaps + i * stride + f + v * kWidth, gap),
                            store(weighted + i * stride + f + v * kWidth, part);
                        sum[v] += part;
                    }
                }
                CK_EACH (v, V) store(sums + f + v * kWidth, sum[v]);
            }
        };
        center.template operator()<4>(rows, stride, places + first, shares);
        center.template operator()<2>(rows, stride, places + first, shares);
        center.template operator()<1>(rows, stride, places + first, shares);
        for (f = 0; f < stride; f += 4) {
            for (Index g = f / kWidth * kWidth, vectors; g < stride; g += vectors * kWidth) {
                const Index left = (stride - g) / kWidth;
                vectors = left == 4 ? 2 : min<Index>(left, 3);
                const auto add = vectors == 3 ? add_tile<3> : vectors == 2 ? add_tile<2> : add_tile<1>;
                add(weighted + f, gaps + g, size, stride, products + f * stride + g);
            }
        }
    }
}

template <int D, int Order>
double add_lanes(const double* groups, Index count, Index stride, const double* shares, const double* anchor,
                 double* sums) {
    Doubles mass{}, first[D] = {}, second[D][D] = {};
    for (Index group = 0; group < count; group += kGroup, groups += kGroup * stride) {
        for (Index i = 0; i < kGroup; i += kWidth) {
            const Doubles share = load(shares + group + i);
            Doubles gaps[D];
            CK_EACH (f, D) gaps[f] = load(groups + f * kGroup + i) - anchor[f];
            CK_EACH (f, D) {
                const Doubles weighted = gaps[f] * share;
                first[f] += weighted;
                CK_EACH (g, D) {
                    if (Order == 3 ? g >= f : Order == 2 && g == f) second[f][g] = fma(weighted, gaps[g], second[f][g]);
                }
            }
            mass += share;
        }
    }
    CK_EACH (f, D) {
        sums[f] += total(first[f]);
        CK_EACH (g, D) {
            if (Order == 3 ? g >= f : Order == 2 && g == f)
                sums[(Order == 3 ? f + 1 : 1) * stride + g] += total(second[f][g]);
        }
    }
    return total(mass);
}

double add_few_columns(const double* groups, Index count, Index d, Index stride, const double* shares,
                       const double* anchor, int order, double* sums) {
    const auto of = [&]<int D>() {
        return order == 1 ? add_lanes<D, 1> : order == 2 ? add_lanes<D, 2> : add_lanes<D, 3>;
    };
    const auto add = d == 1   ? of.operator()<1>()
                     : d == 2 ? of.operator()<2>()
                     : d == 3 ? of.operator()<3>()
                              : of.operator()<4>();
    return add(groups, count, stride, shares, anchor, sums);
}

}  // namespace
}  // namespace clusterkit::simd
