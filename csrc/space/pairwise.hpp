#pragma once

#include "core/context.hpp"
#include "space/space.hpp"

namespace clusterkit {

/// out[i][j] = the distance from item i of `a` to item j of `b`. Needs one batch of memory for each thread.
template <class T>
void cdist(const Space<T>& a, const Space<T>& b, Matrix<T> out, const Context& context);

/// The distances of the pairs i < j, in order of i and then j: SciPy's condensed form.
template <class T>
void pdist(const Space<T>& space, T* out, const Context& context);

/// How many rows to set against a batch of `columns` items in one go: enough to pay for loading it, and few
/// enough to share out the work and to notice a cancellation.
template <class T>
Index band_size(const Space<T>& space, Index rows, Index columns, const Context& context);

}  // namespace clusterkit
