#pragma once

// Scores that need all pairs. Each takes O(n^2) distances in O(n) memory, and has the same bits at any thread count.

#include "hierarchy/dendrogram.hpp"
#include "space/groups.hpp"

namespace clusterkit {

/// By place, each item's mean distance to the others of its cluster, 0 if there are none, and its least mean distance
/// to another cluster (Rousseeuw, 1987). No cluster is empty. Each pair is measured about once.
template <class T>
void silhouette_means(const Space<T>& space, const Grouping& clusters, double* own, double* nearest,
                      const Context& context);

/// Each cluster's density sparseness, and its least density separation from another (Moulavi et al., 2014).
///
/// Distances of 0 add nothing to a density. Among edges of equal mutual reachability, that with the densest end is
/// taken and then the shorter, so the order of the items does not matter. A tree without inner edges, or inner
/// vertices, has all of them count.
template <class T>
void density_validity(const Space<T>& space, const Grouping& clusters, Index dimension, double* sparseness,
                      double* separation, const Context& context);

/// Pearson's correlation of the items' distances with the heights at which they merge; NaN if either is constant.
template <class T>
double cophenetic_correlation(const Space<T>& space, Span<const Merge> merges, const Context& context);

}  // namespace clusterkit
