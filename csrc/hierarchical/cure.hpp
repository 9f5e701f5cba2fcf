#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/edge.hpp"

namespace clusterkit {

/// CURE (Guha, Rastogi and Shim, 1998): the merges in order. A cluster is up to `count` scattered members, each moved
/// the share `shrink` of the way to its mean, and the clusters with the closest two such points merge.
std::vector<Edge> cure(Matrix<const double> rows, Index count, double shrink, const Context& context);

/// Writes such points for some rows, and returns how many. The first is the farthest from the mean, and each next the
/// farthest from those before; the earliest on a tie.
Index scatter(Matrix<const double> rows, Span<const Id> members, Index count, double shrink, double* out);

}  // namespace clusterkit
