#pragma once

// Costs and memberships, with a row in each lane.

#include "simd/math.hpp"

namespace clusterkit::simd {
namespace {

constexpr int kWidth = kLanes<double>, kGroupVectors = 3, kGroup = kGroupVectors * kWidth;
using GroupColumn = Doubles[kGroupVectors];

template <class T>
void pad_rows(const T* rows, Index count, Index d, Index stride, double* out) {
    // A whole vector may be read wherever the next rows follow.
    const T* const end = rows + count * d;
    for (Index i = 0; i < count; ++i, rows += d, out += stride) {
        for (Index f = 0; f < stride; f += kWidth) {
            Doubles values{};
            if (end - rows >= f + kWidth) {
                values = __builtin_convertvector((load<T, kWidth>(rows + f)), Doubles);
            } else {
                for (Index g = f; g < min(d, f + kWidth); ++g) values[g - f] = rows[g];
            }
            store(out + f, lane_numbers<double>() < d - f ? values : Doubles{});
        }
    }
}

void to_groups(const double* rows, Index count, Index stride, double* groups) {
    for (Index i = 0; i < count; i += kWidth) {
        double* const out = groups + i / kGroup * kGroup * stride + i % kGroup;
        for (Index f = 0; f < stride; f += kWidth) {
            Doubles square[kWidth];
            CK_EACH (a, kWidth) square[a] = load(rows + (i + a) * stride + f);
            transpose(square);
            CK_EACH (a, kWidth) store(out + (f + a) * kGroup, square[a]);
        }
    }
}

CK_INLINE void store_costs(const ComponentView& c, Index j, const GroupColumn& squares, double* costs) {
    CK_EACH (v, kGroupVectors) {
        const Doubles gap = c.radii ? sqrt(squares[v]) - c.radii[j] : Doubles{};
        store(costs + j * kBlock + v * kWidth,
              c.radii ? gap * gap : fma(squares[v], splat(c.scales[j]), splat(c.offsets[j])));
    }
}

/// For the components from `first` on, J at a time.
template <Shape S, int J = 3>
CK_INLINE void measure_axes(const ComponentView& c, const double* group, double* costs, Index first = 0) {
    const Index d = c.d;
    for (; first + J <= c.k && (J < 3 || c.k - first != 4); first += J) {
        const double *center = c.centers + first * d, *factor = S == Shape::kRound ? center : c.factors + first * d;
        GroupColumn sums[J] = {};
        for (const double *at = group, *const end = group + d * kGroup; at < end; at += kGroup, ++center, ++factor) {
            GroupColumn column;
            CK_EACH (v, kGroupVectors) column[v] = in_register(load(at + v * kWidth));
            CK_EACH (a, J) {
                const Doubles middle = splat(center[a * d]), scale = splat(factor[a * d]);
                CK_EACH (v, kGroupVectors) {
                    const Doubles gap = S == Shape::kRound      ? column[v] - middle
                                        : S == Shape::kDiagonal ? (column[v] - middle) * scale
                                                                : fma(column[v], scale, middle);
                    sums[a][v] = fma(gap, gap, sums[a][v]);
                }
            }
        }
        CK_EACH (a, J) store_costs(c, first + a, sums[a], costs);
    }
    if constexpr (J > 1) measure_axes<S, J - 1>(c, group, costs, first);
}

/// Adds the squares of the G coordinates from `first` on. Returns the next strip.
template <int G>
CK_INLINE const double* add_strip(const double* group, const double* center, Index first, const double* strip,
                                  double* squares) {
    GroupColumn sums[G] = {};
    const auto take = [&](Index f, int from) __attribute__((always_inline)) {
        GroupColumn column;
        CK_EACH (v, kGroupVectors) column[v] = load(group + f * kGroup + v * kWidth) - center[f];
        CK_EACH (g, G) {
            if (g < from) continue;
            const Doubles factor = splat(*strip++);
            CK_EACH (v, kGroupVectors) sums[g][v] = fma(column[v], factor, sums[g][v]);
        }
    };
    for (Index f = 0; f < first; ++f) take(f, 0);
    CK_EACH (g, G) take(first + g, g);
    CK_EACH (v, kGroupVectors) {
        Doubles sum = load(squares + v * kWidth);
        CK_EACH (g, G) sum = fma(sums[g][v], sums[g][v], sum);
        store(squares + v * kWidth, sum);
    }
    return strip;
}

void measure_triangle(const ComponentView& c, Index j, const double* group, double* costs) {
    const Index d = c.d;
    const double *center = c.centers + j * d, *strip = c.factors + j * (d * (d + 1) / 2);
    double* const line = costs + j * kBlock;
    CK_EACH (v, kGroupVectors) store(line + v * kWidth, Doubles{});
    if (d % kStrip == 1) strip = add_strip<1>(group, center, 0, strip, line);
    if (d % kStrip == 2) strip = add_strip<2>(group, center, 0, strip, line);
    if (d % kStrip == 3) strip = add_strip<3>(group, center, 0, strip, line);
    for (Index first = d % kStrip; first < d; first += kStrip)
        strip = add_strip<kStrip>(group, center, first, strip, line);
    GroupColumn squares;
    CK_EACH (v, kGroupVectors) squares[v] = load(line + v * kWidth);
    store_costs(c, j, squares, costs);
}

void measure_components(const ComponentView& view, const double* groups, Index count, Index stride, double* costs) {
    const ComponentView c = view;  // Stores cannot change a copy.
    for (Index j = 0; c.shape == Shape::kTriangular && j < c.k; ++j) {
        for (Index i = 0; i < count; i += kGroup) measure_triangle(c, j, groups + i * stride, costs + i);
    }
    for (Index i = 0; i < count; i += kGroup) {
        if (c.shape == Shape::kRound) measure_axes<Shape::kRound>(c, groups + i * stride, costs + i);
        if (c.shape == Shape::kDiagonal) measure_axes<Shape::kDiagonal>(c, groups + i * stride, costs + i);
        if (c.shape == Shape::kWhitened) measure_axes<Shape::kWhitened>(c, groups + i * stride, costs + i);
    }
}

void cheapest(const double* costs, Index k, Index count, double* least, Id* labels) {
    for (Index i = 0; i < count; i += kGroup) {
        GroupColumn best, places = {};
        CK_EACH (v, kGroupVectors) best[v] = load(costs + i + v * kWidth);
        Doubles place{};
        for (Index j = 1; j < k; ++j) {
            place += 1;
            CK_EACH (v, kGroupVectors) {
                const Doubles cost = load(costs + j * kBlock + i + v * kWidth);
                places[v] = cost < best[v] ? place : places[v], best[v] = min(cost, best[v]);
            }
        }
        CK_EACH (v, kGroupVectors) {
            store(least + i + v * kWidth, best[v]);
            store(labels + i + v * kWidth, __builtin_convertvector(places[v], Vec<Id, kWidth>));
        }
    }
}

void soften(double* costs, Index k, Index count, double* least, const double* weights, double* shares) {
    // A refit leaves out the memberships below 2^-53, which is less than the rounding error of a row's greatest.
    constexpr double kNegligible = -53;
    const double floor = shares ? kNegligible : -1022;
    for (Index i = 0; i < count; i += kGroup) {
        GroupColumn best, sums = {}, factors;
        CK_EACH (v, kGroupVectors) best[v] = load(least + i + v * kWidth);
        for (Index j = 0; j < k; ++j) {
            double* const line = costs + j * kBlock + i;
            CK_EACH (v, kGroupVectors) {
                const Doubles bits = (best[v] - load(line + v * kWidth)) * (1 / kLn2);
                const Doubles odds = bits < floor ? Doubles{} : exp2_in_range<double>(bits);
                store(line + v * kWidth, odds), sums[v] += odds;
            }
        }
        CK_EACH (v, kGroupVectors) {
            store(least + i + v * kWidth, best[v] - log2<double>(sums[v]) * kLn2);
            factors[v] = (shares ? load(weights + i + v * kWidth) : splat(1.0)) / sums[v];
        }
        for (Index at = i; at < k * kBlock; at += kBlock) {
            CK_EACH (v, kGroupVectors)
                store((shares ? shares : costs) + at + v * kWidth, load(costs + at + v * kWidth) * factors[v]);
        }
    }
}

void fuzzify(double* costs, Index k, Index count, double m, double* least, const double* weights, double* shares) {
    // With ratios r = least / cost and t = r^(1 / (m - 1)), u = t / sum t and u^m = t r / (sum t)^m.
    const double exponent = 1 / (m - 1);
    for (Index i = 0; i < count; i += kGroup) {
        GroupColumn best, sums = {}, factors;
        CK_EACH (v, kGroupVectors) best[v] = load(least + i + v * kWidth);
        for (Index at = i; at < k * kBlock; at += kBlock) {
            CK_EACH (v, kGroupVectors) {
                // 0 / 0 becomes 1: a row shares itself among the centres that it lies on.
                const Doubles ratio = min(best[v] / load(costs + at + v * kWidth), splat(1.0));
                const Doubles odds = m == 2 ? ratio : power<double>(ratio, exponent);
                if (shares != costs) store(costs + at + v * kWidth, odds);
                sums[v] += odds;
                if (shares) store(shares + at + v * kWidth, odds * ratio);
            }
        }
        CK_EACH (v, kGroupVectors) {
            const Doubles divisor = power<double>(sums[v], m);
            store(least + i + v * kWidth, best[v] * sums[v] / divisor);
            factors[v] = load(weights + i + v * kWidth) / divisor, sums[v] = 1 / sums[v];
        }
        for (Index at = i; at < k * kBlock; at += kBlock) {
            CK_EACH (v, kGroupVectors) {
                if (shares != costs) store(costs + at + v * kWidth, load(costs + at + v * kWidth) * sums[v]);
                if (shares) store(shares + at + v * kWidth, load(shares + at + v * kWidth) * factors[v]);
            }
        }
    }
}

}  // namespace
}  // namespace clusterkit::simd
