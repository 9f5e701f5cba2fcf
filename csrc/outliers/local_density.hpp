#pragma once

#include "core/parallel.hpp"

namespace clusterkit {

/// For each line of neighbours, the mean of their `values`. Given `distances`, each value is at least its distance.
/// Columns before `first` are left out.
template <class T>
void mean_over_neighbors(Matrix<const Index> ids, const T* distances, Index first, const double* values, double* out,
                         const Context& context) {
    parallel_ranges(context, ids.rows, grain_for(2 * ids.columns), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) {
            double sum = 0;
            for (Index at = i * ids.columns + first; at < (i + 1) * ids.columns; ++at)
                sum += distances ? std::max<double>(values[ids.data[at]], distances[at]) : values[ids.data[at]];
            out[i] = sum / (ids.columns - first);
        }
    });
}

}  // namespace clusterkit
