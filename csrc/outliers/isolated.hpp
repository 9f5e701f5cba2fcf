#pragma once

#include <vector>

#include "neighbors/index.hpp"

namespace clusterkit {

/// Marks the items that have fewer than `enough` within `radius`, themselves included. Each stops counting there.
template <class T>
void mark_isolated(const SearchIndex<T>& index, double radius, Index enough, bool* isolated, const Context& context);

struct Scored {
    std::vector<Index> rows;
    std::vector<double> scores;
};

/// The `count` items with the greatest distance to their k-th nearest other, or `mean` distance to those k; greatest
/// first, and the lowest on a tie. A sample suggests a cutoff, and only the items that are isolated at it are searched.
template <class T>
Scored most_isolated(const SearchIndex<T>& index, Index k, bool mean, Index count, const Context& context);

}  // namespace clusterkit
