#pragma once

#include "assign/points.hpp"
#include "core/csr.hpp"

namespace clusterkit {

/// The rows of a borrowed sparse matrix. A row's work is proportional to its stored values.
template <class T>
std::unique_ptr<Points<T>> sparse_points(Csr<T> rows, double magnitude);

/// out[i][j] = the squared distance between sparse row i and dense centre j, good to 1e-11 before rounding to T.
template <class T>
void squared_distances(Csr<T> rows, Matrix<const T> centers, Matrix<T> out, const Context& context);

}  // namespace clusterkit
