#pragma once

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
};

}  // namespace clusterkit
