#pragma once

// Agglomerative clustering. Each function returns merges, as edges between members, in the order of SciPy's matrix.
// Weights are positive, and act as that many copies of an item.

#include "core/csr.hpp"
#include "hierarchy/agglomerate.hpp"
#include "neighbors/index.hpp"

namespace clusterkit {

/// Centroid, median or Ward linkage of rows, which it overwrites. O(n) memory, and about O(n log n) time in low
/// dimension.
std::vector<Edge> link_centers(Matrix<double> rows, Weights weights, Linkage method, const Context& context);

/// Items in clusters, and the merges that made those.
struct Groups {
    std::vector<Edge> merges;
    std::vector<std::vector<Id>> members;  ///< Each cluster is named by its first.
    std::vector<double> shares;            ///< Of each item in its cluster's mean distances.
};

/// Each item alone.
Groups single_items(Index n);

/// The merges of complete, average or weighted linkage that the items' nearest few settle, which commonly leave a third
/// of the clusters or fewer. Unless null, no distance is less than the `cores` at its ends.
template <class T>
Groups link_neighbors(const SearchIndex<T>& index, Weights weights, const double* cores, Linkage method,
                      const Context& context);

/// The rest of the merges of any linkage, in a square matrix over the groups. O(n^2) time.
template <class T>
std::vector<Edge> link_in_matrix(const Space<T>& space, Groups groups, Weights weights, const double* cores,
                                 Linkage method, const Context& context);

/// Merges only along the edges of a symmetric graph of distances, and measures only those edges. Methods that have
/// centres use `rows` instead, and overwrite them.
std::vector<Edge> link_along(Csr<double> graph, Matrix<double> rows, Weights weights, Linkage method,
                             const Context& context);

}  // namespace clusterkit
