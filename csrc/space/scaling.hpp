#pragma once

#include "core/context.hpp"

namespace clusterkit {

/// Each column less its mean, over its mean absolute deviation if that is not 0. Three passes in double precision.
template <class T>
void standardize(Matrix<const T> rows, Matrix<T> out, const Context& context);

}  // namespace clusterkit
