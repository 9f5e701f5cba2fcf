#include "space/scaling.hpp"

#include <cmath>

#include "core/parallel.hpp"

namespace clusterkit {
namespace {

/// The mean of `term(value, column)` in each column.
template <class T, class Term>
std::vector<double> column_means(Matrix<const T> rows, const Context& context, Term term) {
    const Index d = rows.columns, grain = std::max<Index>(grain_for(d), 64), parts = ceil_div(rows.rows, grain);
    std::vector<std::vector<double>> sums(parts);
    parallel_ranges(context, rows.rows, grain, [&](Range range, int) {
        std::vector<double> own(d);
        for (Index i = range.begin; i < range.end; ++i) {
            for (Index f = 0; f < d; ++f) own[f] += term(rows[i][f], f);
        }
        sums[range.begin / grain] = std::move(own);
    });
    std::vector<double> means(d);
    for (const std::vector<double>& part : sums) std::ranges::transform(means, part, means.begin(), std::plus());
    for (double& sum : means) sum /= rows.rows;
    return means;
}

}  // namespace

// Offsets from the first row keep the digits of data far from the origin, and make a constant column exactly 0.
template <class T>
void standardize(Matrix<const T> rows, Matrix<T> out, const Context& context) {
    const std::vector<double> first(rows[0], rows[1]);
    const std::vector<double> means =
        column_means(rows, context, [&](double value, Index f) { return value - first[f]; });
    const auto offset = [&](double value, Index f) { return value - first[f] - means[f]; };
    std::vector<double> spreads =
        column_means(rows, context, [&](double value, Index f) { return std::abs(offset(value, f)); });
    std::ranges::replace(spreads, 0, 1);
    parallel_ranges(context, rows.rows, grain_for(2 * rows.columns), [&](Range range, int) {
        for (Index i = range.begin, d = rows.columns; i < range.end; ++i) {
            for (Index f = 0; f < d; ++f) out[i][f] = offset(rows[i][f], f) / spreads[f];
        }
    });
}

template void standardize(Matrix<const float>, Matrix<float>, const Context&);
template void standardize(Matrix<const double>, Matrix<double>, const Context&);

}  // namespace clusterkit
