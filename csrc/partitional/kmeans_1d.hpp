#pragma once

#include <vector>

#include "core/context.hpp"

namespace clusterkit {

struct Runs {
    std::vector<Index> ends;  ///< Among the values.
    std::vector<double> means;
    double squared_error = 0;
};

/// The split of sorted values into k runs of least squared error; into fewer if fewer values differ. Weights are
/// above 0. It searches for the penalty on each run that makes k of them best, in O(n log n) a try and O(n) memory.
Runs kmeans_1d(Span<const double> values, Weights weights, Index k, const Context& context);

/// How many of the rising `breaks` lie below each value.
template <class T>
void count_below(Span<const double> breaks, Span<const T> values, Id* counts, const Context& context);

}  // namespace clusterkit
