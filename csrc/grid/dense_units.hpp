#pragma once

// A *unit* is a bin on each of some axes. It is written as rising *items*, axis * bins + bin, and padded with -1.

#include <vector>

#include "core/context.hpp"

namespace clusterkit {

struct DenseUnits {
    Index width = 0;
    std::vector<Id> items;  ///< `width` for each unit, in lexicographic order.
    std::vector<double> counts;
    bool complete = true;  ///< If not, there are too many, and none is listed.
};

struct UnitSearch {
    Index bins;
    double threshold;  ///< A dense unit weighs more.
    Index most_axes, most_units;
};

/// Extends dense units by one axis at a time, depth first, reading only each unit's own rows. `located` has the bin of
/// each value, or -1.
DenseUnits find_dense_units(Matrix<const Id> located, Weights weights, const UnitSearch& search,
                            const Context& context);

/// The rows in each of some clusters, in order. Units are in lexicographic order, and those of a cluster are disjoint.
std::vector<std::vector<Index>> rows_of_clusters(Matrix<const Id> located, Index bins, Matrix<const Id> units,
                                                 const Id* clusters, Index count, const Context& context);

}  // namespace clusterkit
