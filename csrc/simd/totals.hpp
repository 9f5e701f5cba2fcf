#pragma once

// Sums over lines of distances, in double precision.

#include "simd/math.hpp"
#include "simd/rows.hpp"

namespace clusterkit::simd {
namespace {

template <int R = 4, class T>
CK_INLINE void add_margins_by(const T* const* lines, Index count, Index width, double* by_line, double* by_column) {
    constexpr int W = kLanes<double>;
    for (; count >= R; count -= R, lines += R, by_line += R) {
        Doubles sums[R] = {};
        Index j = 0;
        for (; j + W <= width; j += W) {
            Doubles column = load(by_column + j);
            CK_UNROLL
            for (int r = 0; r < R; ++r) {
                const Doubles values = load_doubles(lines[r] + j);
                sums[r] += values, column += values;
            }
            store(by_column + j, column);
        }
        for (int r = 0; r < R; ++r) {
            by_line[r] = total(sums[r]);
            for (Index rest = j; rest < width; ++rest) by_line[r] += lines[r][rest], by_column[rest] += lines[r][rest];
        }
    }
    if constexpr (R > 1) add_margins_by<1>(lines, count, width, by_line, by_column);
}

template <class T>
void add_margins(const T* const* lines, Index count, Index width, double* by_line, double* by_column) {
    add_margins_by(lines, count, width, by_line, by_column);
}

template <class T>
void add_totals(const T* values, Index count, double origin, Totals& totals) {
    constexpr int W = kLanes<double>;
    Index i = 0;
    if (count >= 2 * W) {
        Doubles sums[2] = {}, squares[2] = {}, largest[2] = {};
        for (; i + 2 * W <= count; i += 2 * W) {
            CK_UNROLL
            for (int v = 0; v < 2; ++v) {
                const Doubles gap = load_doubles(values + i + v * W) - origin;
                sums[v] += gap, squares[v] = fma(gap, gap, squares[v]), largest[v] = max(largest[v], gap);
            }
        }
        totals.sum += total(sums[0] + sums[1]), totals.squares += total(squares[0] + squares[1]);
        totals.largest = max(totals.largest, greatest(max(largest[0], largest[1])));
    }
    for (; i < count; ++i) {
        const double gap = values[i] - origin;
        totals.sum += gap, totals.squares += gap * gap, totals.largest = max(totals.largest, gap);
    }
}

template <class T>
double sum_inverse_powers(const T* values, Index count, double unit, Index exponent) {
    constexpr int W = kLanes<double>;
    constexpr double kNegligible = 0x1p-100;  // Dropped before its powers become slow denormals.
    const auto powers = [&](Doubles distances) {
        Doubles base = distances > 0 ? unit / distances : Doubles{}, product = splat(1.0);
        for (Index left = exponent; left; left >>= 1, base *= base) {
            base = base > kNegligible ? base : Doubles{};
            if (left & 1) product *= base;
        }
        return product;
    };
    Doubles sums{}, rest{};
    Index i = 0;
    for (; i + W <= count; i += W) sums += powers(load_doubles(values + i));
    for (int lane = 0; i + lane < count; ++lane) rest[lane] = values[i + lane];
    return total(sums + powers(rest));
}

}  // namespace
}  // namespace clusterkit::simd
