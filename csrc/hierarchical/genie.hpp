#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/edge.hpp"

namespace clusterkit {

/// The order in which Genie (Gagolewski, Bartoszuk and Cena, 2016) merges along a sorted spanning forest of n items.
///
/// It takes the lightest edge left, except while the Gini index of the clusters' sizes is above `threshold`: then the
/// lightest that touches a smallest cluster. O(n log n).
std::vector<Edge> genie_order(Span<const Edge> edges, Index n, double threshold, const Context& context);

}  // namespace clusterkit
