#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/edge.hpp"

namespace clusterkit {

/// ROCK's merges (Guha, Rastogi and Shim, 1999), best first, until no links are left. Their weights are 1 / goodness.
///
/// `neighbors` is a symmetric matrix of bits with an empty diagonal. The links of each group of c linked rows take
/// 4 c^2 bytes, and the groups are merged side by side.
std::vector<Edge> rock(Matrix<const std::uint64_t> neighbors, double exponent, const Context& context);

}  // namespace clusterkit
