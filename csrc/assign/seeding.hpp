#pragma once

#include "assign/points.hpp"

namespace clusterkit {

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007): fills `chosen` with the rows to start from.
///
/// The first row is drawn by weight, with `first_draw`. For each further one, a row of `draws` picks candidates by
/// weight times squared distance, and the one that lowers the squared error most is kept, the earliest on a tie.
/// Draws are uniform on [0, 1). Rows repeat only once all distinct ones are taken. One pass over a sketch per centre.
template <class T>
void kmeans_plus_plus(const Points<T>& points, Weights weights, double first_draw, Matrix<const double> draws,
                      Span<Id> chosen, const Context& context);

}  // namespace clusterkit
