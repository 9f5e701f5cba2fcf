#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/edge.hpp"

namespace clusterkit {

/// The pairs whose mutual neighbourhood distance (Gowda and Krishna, 1978), the sum of each one's rank among the
/// other's neighbours, is at most `most`. They are weighed by it, and ordered by it and then by distance. O(n k^2).
///
/// Takes each item's k nearest, with -1 for missing ones. An item at distance 0 from an earlier one is tied to the
/// first such at weight 0, since their ranks are arbitrary.
std::vector<Edge> mutual_neighbor_edges(Matrix<const Index> ids, Matrix<const double> distances, Index most,
                                        const Context& context);

}  // namespace clusterkit
