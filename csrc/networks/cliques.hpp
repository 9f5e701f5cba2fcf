#pragma once

#include <optional>

#include "core/context.hpp"
#include "networks/graph.hpp"

namespace clusterkit {

/// All maximal cliques, each in rising order; none if there are more than `most`, or 100 times that many members.
///
/// Bron and Kerbosch's search with pivots, on bit sets, in order of degeneracy g (Eppstein, Loeffler and Strash, 2010):
/// O(g n 3^(g/3)).
std::optional<Lists> maximal_cliques(const Graph& graph, Index most, const Context& context);

/// Labels the groups of cliques that are chained by sharing at least `overlap` of the n vertices.
void percolate(const Lists& cliques, Index n, Index overlap, Id* labels, const Context& context);

}  // namespace clusterkit
