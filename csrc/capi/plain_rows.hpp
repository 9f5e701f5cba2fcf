#pragma once

#include "clusterkit_api.h"
#include "core/buffer.hpp"
#include "core/context.hpp"
#include "space/dense.hpp"

namespace clusterkit {

/// Why an input cannot be taken.
struct Refusal {
    ck_status status;
};

inline void insist(bool condition, ck_status status = CK_BAD_ARGUMENT) {
    if (!condition) throw Refusal{status};
}

/// Checked rows under a ck_metric, for callers that bypass Python's checks. It has the distances that Python's route
/// gives, and refuses the rows for which that would raise an error or change to a wider precision.
template <class T>
class PlainRows {
  public:
    /// Borrows the rows. They will be compared with `others`, or if that is null, with each other.
    PlainRows(Matrix<const T> rows, int metric, const DenseSpace<T>* others, const Context& context);

    const DenseSpace<T>& space() const { return space_; }

  private:
    DenseSpace<T> read(Matrix<const T> rows, int metric, const DenseSpace<T>* others, const Context& context);

    Buffer<T> units_;
    DenseSpace<T> space_;
};

}  // namespace clusterkit
