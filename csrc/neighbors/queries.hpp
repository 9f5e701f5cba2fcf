#pragma once

// The searches that users call. `queries` is another space of the same metric, or null for the indexed items
// themselves. Results are by row, radii are inclusive, and ties go to the lowest id.

#include "neighbors/index.hpp"

namespace clusterkit {

/// The nearest items to each query within `radius`, nearest first. Missing ones are at infinity, with id -1.
template <class T>
void knn(const SearchIndex<T>& index, const Space<T>* queries, double radius, Matrix<T> distances, Matrix<Index> ids,
         const Context& context);

/// How many items are within `radius` of each query. Only every `step`th is counted, and the rest left as they are.
template <class T>
void count_within(const SearchIndex<T>& index, const Space<T>* queries, double radius, Index step, Index* counts,
                  const Context& context);

/// Lists those items in CSR form by rising id, given where each query's list starts.
template <class T, class Column>
void list_within(const SearchIndex<T>& index, const Space<T>* queries, double radius, const Index* starts, Column* ids,
                 T* distances, const Context& context);

/// The distance from each item to its `min_samples`th nearest, itself included, without listing the others.
template <class T>
void core_distances(const SearchIndex<T>& index, Index min_samples, T* distances, const Context& context);

/// For each item, the nearest with a lower id within `radius` and its distance; or -1 and infinity.
template <class T>
void nearest_earlier(const SearchIndex<T>& index, double radius, Index* ids, T* distances, const Context& context);

}  // namespace clusterkit
