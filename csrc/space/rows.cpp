#include "space/rows.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/buffer.hpp"
#include "core/parallel.hpp"

namespace clusterkit {

template <class T>
simd::Extent extent(Span<const T> values, const Context& context) {
    constexpr Index kGrain = 1 << 16;
    std::vector<simd::Extent> parts(ceil_div(values.size(), kGrain));
    parallel_ranges(context, values.size(), kGrain, [&](Range range, int) {
        parts[range.begin / kGrain] = simd::typed<T>().extent(&values[range.begin], range.size());
    });
    simd::Extent whole{0, INFINITY};
    for (const simd::Extent& part : parts) {
        if (!std::isfinite(part.largest)) return part;
        whole = {std::max(whole.largest, part.largest), std::min(whole.smallest, part.smallest)};
    }
    return whole;
}

template <class T>
double typical_gap(Matrix<const T> a, Matrix<const T> b) {
    constexpr Index kPairs = 257;
    if (a.rows == 0 || b.rows == 0) return INFINITY;
    const auto sample = [](Matrix<const T> rows, Index i) {
        const Index count = std::min(rows.rows, Index{kPairs});
        return rows[i % count * rows.rows / count];
    };
    std::vector<double> gaps;
    for (Index i = 0; i < kPairs; ++i) {
        const T *const left = sample(a, i), *const right = sample(b, i + 1);
        double gap = 0;
        for (Index f = 0; f < a.columns; ++f) gap = std::max(gap, std::abs(double{left[f]} - right[f]));
        if (gap > 0) gaps.push_back(gap);
    }
    if (gaps.empty()) {
        const auto largest = [](Matrix<const T> rows) {
            return simd::typed<T>().extent(rows.data, rows.rows * rows.columns).largest;
        };
        const double size = std::max(largest(a), largest(b));
        return size > 0 ? size : INFINITY;
    }
    std::ranges::nth_element(gaps, gaps.begin() + gaps.size() / 2);
    return gaps[gaps.size() / 2];
}

template <class T>
void transpose(Matrix<const T> columns, Matrix<T> out, const Context& context) {
    constexpr Index kHeight = 256, kWidth = 8;
    parallel_ranges(context, out.rows, round_up(grain_for(out.columns), kHeight), [=](Range rows, int) {
        for (Index top = rows.begin; top < rows.end; top += kHeight) {
            const Index bottom = std::min(rows.end, top + kHeight);
            Index f = 0;
            for (; f + kWidth <= out.columns; f += kWidth) {
                for (Index i = top; i < bottom; ++i) {
                    for (Index j = f; j < f + kWidth; ++j) out[i][j] = columns[j][i];
                }
            }
            for (; f < out.columns; ++f) {
                for (Index i = top; i < bottom; ++i) out[i][f] = columns[f][i];
            }
        }
    });
}

template void transpose(Matrix<const float>, Matrix<float>, const Context&);
template void transpose(Matrix<const double>, Matrix<double>, const Context&);
template double typical_gap(Matrix<const float>, Matrix<const float>);
template double typical_gap(Matrix<const double>, Matrix<const double>);

template <class T>
double inverse_norm(const T* row, Index d) {
    const double square = simd::typed<T>().squared_norm(row, d);
    if (square > 1e-280 && square < 1e280) return 1 / std::sqrt(square);
    const double largest = simd::typed<T>().extent(row, d).largest;
    if (largest == 0) return INFINITY;
    double sum = 0;
    for (Index f = 0; f < d; ++f) sum += (row[f] / largest) * (row[f] / largest);
    return 1 / std::sqrt(sum) / largest;
}

template <class T>
void inverse_norms(Matrix<const T> rows, double* out, const Context& context) {
    parallel_ranges(context, rows.rows, grain_for(rows.columns / 2 + 20), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) out[i] = inverse_norm(rows[i], rows.columns);
    });
}

template <class T>
Index normalize_rows(Matrix<const T> rows, Weights weights, bool center, Matrix<T> out, const Context& context) {
    const Index d = rows.columns, grain = grain_for(d + 20);
    std::vector<double> roots(weights.values ? d : 0), shares(center ? d : 0);
    double total = 0;
    Index heaviest = 0;
    for (Index f = 0; f < d; ++f) total += weights[f], heaviest = weights[f] > weights[heaviest] ? f : heaviest;
    for (Index f = 0; f < std::ssize(roots); ++f) roots[f] = std::sqrt(weights[f]);
    for (Index f = 0; f < std::ssize(shares); ++f) shares[f] = weights[f] / total;

    std::vector<Index> failures(ceil_div(rows.rows, grain), -1);
    const auto write = [&](Index i, const auto* row) {
        const double scale = inverse_norm(row, d);
        if (!std::isfinite(scale) && failures[i / grain] < 0) failures[i / grain] = i;
        for (Index f = 0; f < d; ++f) out[i][f] = row[f] * scale;
    };
    PerWorker<std::vector<double>> copies(context, [&] { return std::vector<double>(d); });
    parallel_ranges(context, rows.rows, grain, [&](Range range, int worker) {
        for (Index i = range.begin; i < range.end; ++i) {
            if (!center && roots.empty()) {
                write(i, rows[i]);
                continue;
            }
            double* const row = copies[worker].data();
            // Taking off one of its own values first turns a constant row into exact zeros.
            const double level = center ? rows[i][heaviest] : 0;
            for (Index f = 0; f < d; ++f) row[f] = rows[i][f] - level;
            if (center) {
                const double mean = std::transform_reduce(shares.begin(), shares.end(), row, 0.0);
                for (Index f = 0; f < d; ++f) row[f] -= mean;
            }
            for (Index f = 0; f < std::ssize(roots); ++f) row[f] *= roots[f];
            write(i, row);
        }
    });
    const auto first = std::ranges::find_if(failures, [](Index row) { return row >= 0; });
    return first == failures.end() ? -1 : *first;
}

void to_unit_vectors(Matrix<const double> places, bool degrees, Matrix<double> out, const Context& context) {
    const auto cosine_and_sine = [=](double angle) {
        const int quarters = degrees ? int(angle / 90 + 8.5) - 8 : 0;
        const double rest = degrees ? (angle - 90 * quarters) * (std::numbers::pi / 180) : angle;
        const double cycle[] = {std::cos(rest), -std::sin(rest), -std::cos(rest), std::sin(rest)};
        return std::pair(cycle[quarters & 3], cycle[(quarters + 3) & 3]);
    };
    parallel_ranges(context, places.rows, grain_for(100), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) {
            const auto [radius, z] = cosine_and_sine(places[i][0]);
            const auto [x, y] = cosine_and_sine(places[i][1]);
            out[i][0] = radius * x, out[i][1] = radius * y, out[i][2] = z;
        }
    });
}

template <class T>
std::vector<Index> group_equal_rows(Matrix<const T> rows, Index* groups, const Context& context) {
    const int bits = std::bit_width(std::size_t(rows.rows + rows.rows / 2) | 1);
    parallel_ranges(context, rows.rows, grain_for(4 * rows.columns), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) {
            std::uint64_t hash = 0;
            for (Index f = 0; f < rows.columns; ++f) {
                hash ^= std::bit_cast<std::uint64_t>(rows[i][f] + 0.0);
                hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
            }
            groups[i] = hash >> (64 - bits);
        }
    });
    const Buffer<Id> slots(Index{1} << bits, -1);
    std::vector<Index> firsts;
    for (Index i = 0; i < rows.rows; ++i) {
        if (i % 65536 == 0) context.check();
        __builtin_prefetch(&slots[groups[std::min(i + 16, rows.rows - 1)]]);
        Index slot = groups[i];
        while (slots[slot] >= 0 && !std::equal(rows[i], rows[i + 1], rows[firsts[slots[slot]]]))
            slot = (slot + 1) & (slots.size() - 1);
        if (slots[slot] < 0) slots[slot] = firsts.size(), firsts.push_back(i);
        groups[i] = slots[slot];
    }
    return firsts;
}

#define INSTANTIATE(T)                                                                     \
    template std::vector<Index> group_equal_rows(Matrix<const T>, Index*, const Context&); \
    template simd::Extent extent(Span<const T>, const Context&);                           \
    template double inverse_norm(const T*, Index);                                         \
    template void inverse_norms(Matrix<const T>, double*, const Context&);                 \
    template Index normalize_rows(Matrix<const T>, Weights, bool, Matrix<T>, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
