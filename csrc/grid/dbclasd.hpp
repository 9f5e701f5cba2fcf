#pragma once

#include <vector>

#include "core/context.hpp"

namespace clusterkit {

/// Distinct rows, each with its nearest others in order.
struct Neighborhoods {
    Matrix<const double> rows, distances;
    Matrix<const Index> ids;
    Index dimension;  ///< Of the shapes that the rows fill.
};

/// Grows clusters whose nearest-neighbour distances fit uniform scatter, after Xu, Ester, Kriegel and Sander (1998).
///
/// `limits[b]` is the greatest chi-square statistic that passes with b bins, for b up to 10. Returns how far each
/// cluster reaches from its rows. A test takes O(log n) on average.
std::vector<double> dbclasd(const Neighborhoods& data, const double* limits, Id* labels, const Context& context);

}  // namespace clusterkit
