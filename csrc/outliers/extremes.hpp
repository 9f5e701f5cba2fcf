#pragma once

#include <cmath>
#include <vector>

#include "core/views.hpp"

namespace clusterkit {

/// Takes from sorted values, `count` times, the one farthest from the mean of those left. Writes Grubbs's statistic
/// for it, and how many have then gone from the low end. Three or more must be left before each step.
inline void peel_extremes(Span<const double> values, Index count, double* statistics, Index* from_below) {
    // Sums run outwards from the median, so an outlier that has gone leaves no rounding error behind.
    const Index n = values.size(), middle = n / 2;
    std::vector<double> sums(n + 1), squares(n + 1);
    for (Index i = middle; i < n; ++i) {
        const double gap = values[i] - values[middle];
        sums[i + 1] = sums[i] + gap, squares[i + 1] = squares[i] + gap * gap;
    }
    for (Index i = middle; i-- > 0;) {
        const double gap = values[i] - values[middle];
        sums[i] = sums[i + 1] - gap, squares[i] = squares[i + 1] - gap * gap;
    }
    for (Index step = 0, low = 0, high = n; step < count; ++step) {
        const double size = high - low, mean = (sums[high] - sums[low]) / size;
        const double variance = (squares[high] - squares[low] - size * mean * mean) / (size - 1);
        const double below = mean - (values[low] - values[middle]), above = values[high - 1] - values[middle] - mean;
        statistics[step] = variance > 0 ? std::max(below, above) / std::sqrt(variance) : 0;
        below > above ? ++low : --high;
        from_below[step] = low;
    }
}

}  // namespace clusterkit
