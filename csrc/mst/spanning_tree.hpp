#pragma once

#include <vector>

#include "core/edge.hpp"
#include "neighbors/index.hpp"

namespace clusterkit {

enum class MstAlgorithm { kBoruvka, kPrim, kKruskal };

/// An edge weighs max(core(a), core(b), distance(a, b) / alpha), where core(a) is the distance at which a's neighbours,
/// itself among them, weigh `min_samples`. The defaults give the plain distance.
struct Reachability {
    Index min_samples = 1;
    Weights weights = {};
    double alpha = 1;

    bool plain() const { return min_samples == 1 && !weights.values && alpha == 1; }
};

/// A minimum spanning forest, in Edge's order. Infinite distances are no edges, and distances of 0 are.
///
/// With plain distances it is the one tree that Edge's order defines. Under mutual reachability, where ties abound,
/// each algorithm breaks them in a fixed way of its own. Unless null, `cores` gets each item's core distance.
///
/// Boruvka's takes about O(n log n) in low dimension; Prim's O(n^2) at worst; both in O(n) memory. Kruskal's lists
/// every edge.
template <class T>
std::vector<Edge> spanning_tree(const SearchIndex<T>& index, MstAlgorithm algorithm, const Reachability& reachability,
                                double* cores, const Context& context);

}  // namespace clusterkit
