#pragma once

#include "neighbors/index.hpp"
#include "space/dense.hpp"

namespace clusterkit {

/// A k-d tree with a box around each node. Its leaves hold the rows as panels or, for Euclidean distances in many
/// columns, as sketches whose hits are rechecked. Either way it takes about one copy of the rows, or less.
template <class T>
std::unique_ptr<SearchIndex<T>> dense_index(const DenseSpace<T>& space, const Context& context);

}  // namespace clusterkit
