#pragma once

#include "assign/points.hpp"

namespace clusterkit {

/// The rows of a borrowed matrix, each times its scale if there are any. Scaling on the fly spares a copy.
template <class T>
std::unique_ptr<Points<T>> dense_points(Matrix<const T> rows, double magnitude, const double* scales = nullptr);

}  // namespace clusterkit
