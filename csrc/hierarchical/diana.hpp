#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/edge.hpp"
#include "space/space.hpp"

namespace clusterkit {

/// DIANA (Kaufman and Rousseeuw, 1990): the splits, as merges by rising diameter. Distances must be finite. Ties go to
/// the lowest item.
///
/// Each item keeps its sum of distances within its cluster and a bound on its farthest fellow, and a moved item is
/// measured against its cluster once. That takes O(n) memory, and about O(n^2) distances.
template <class T>
std::vector<Edge> diana(const Space<T>& space, const Context& context);

}  // namespace clusterkit
