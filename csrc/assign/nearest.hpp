#pragma once

#include "assign/points.hpp"
#include "space/space.hpp"

namespace clusterkit {

/// The nearest centre of each chosen row and, unless `squares` is null, its squared distance.
///
/// O(rows k d) time, and memory for the centres alone. Ties go to the lowest centre, and no row's answer depends on
/// the other rows.
template <class T>
void nearest_centers(const Points<T>& points, Selection rows, Matrix<const T> centers, Id* labels, T* squares,
                     const Context& context);

/// Each row's squared distance to the centre that labels it.
template <class T>
void squares_to_centers(const Points<T>& points, Matrix<const T> centers, const Id* labels, T* squares,
                        const Context& context);

/// For any space: the nearest item of `centers` to each item of `queries`, and its distance.
template <class T>
void nearest_items(const Space<T>& queries, const Space<T>& centers, Id* labels, T* distances, const Context& context);

}  // namespace clusterkit
