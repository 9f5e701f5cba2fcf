#pragma once

#include <algorithm>

#include "core/views.hpp"

namespace clusterkit {

/// A sparse matrix by rows that someone else owns. Columns rise within a row.
template <class T>
struct Csr {
    const T* values;
    const Id* indices;
    const std::int64_t* starts;
    Index rows, columns;

    Range entries(Index row) const { return {starts[row], starts[row + 1]}; }

    /// The row's first entry in `column` or beyond; the row's end if there is none.
    Index first_from(Index row, Index column) const {
        return std::lower_bound(indices + starts[row], indices + starts[row + 1], column) - indices;
    }
};

}  // namespace clusterkit
