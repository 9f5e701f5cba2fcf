#pragma once

#include "neighbors/index.hpp"
#include "space/dense.hpp"

namespace clusterkit {

/// Moves each seed to the mean of the rows within `bandwidth` until it shifts by at most a thousandth of that, or has
/// been moved `max_iterations` times after the first (Comaniciu and Meer, 2002). `counts` gets the number of rows in
/// each seed's last ball. Returns the most iterations that a seed took. The index must be of a Euclidean DenseSpace.
Index shift_to_modes(const SearchIndex<double>& index, double bandwidth, Index max_iterations, Matrix<double> seeds,
                     Index* counts, const Context& context);

/// Goes through the indexed items in order, and keeps each that is not within `radius` of one kept before.
void thin_out(const SearchIndex<double>& index, double radius, bool* kept, const Context& context);

}  // namespace clusterkit
