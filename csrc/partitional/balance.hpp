#pragma once

#include "assign/points.hpp"

namespace clusterkit {

/// How many rows each cluster may have.
struct SizeBounds {
    const Index *least, *most;
};

/// The assignment of the chosen rows that has the least squared error within feasible bounds; labels[i] is for rows[i].
///
/// A minimum-cost flow, by shortest paths between the clusters. Each row ends at the centre of least squared distance
/// plus price. `prices` may start anywhere; those of a similar problem save most of the work. Memory is O(n + k^2) and
/// a few entries for each row that moves.
template <class T>
void assign_within_bounds(const Points<T>& points, Selection rows, Matrix<const T> centers, SizeBounds bounds,
                          double* prices, Id* labels, const Context& context);

}  // namespace clusterkit
