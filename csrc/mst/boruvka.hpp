#pragma once

#include <vector>

#include "core/edge.hpp"
#include "neighbors/neighbor_lists.hpp"

namespace clusterkit {

/// Boruvka's algorithm: in each round every component takes its lightest outgoing edge. Most of these are in the
/// lists, and a position searches the index only if its floor is below its component's best so far.
///
/// Weights are keys, at least the `cores` at both ends. If `strict`, ties follow Edge's order.
template <class T>
std::vector<Edge> boruvka(const SearchIndex<T>& index, NeighborLists<T> lists, const T* cores, bool strict,
                          const Context& context);

}  // namespace clusterkit
