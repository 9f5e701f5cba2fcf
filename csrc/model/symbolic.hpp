#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/edge.hpp"

namespace clusterkit {

/// Objects whose features are intervals or sets. Each array has a line for each feature or word, and an object to a
/// column.
struct SymbolicObjects {
    Matrix<const double> lows, highs;
    const double* ranges;               ///< Of each interval feature over the fitted objects.
    Matrix<const std::uint64_t> words;  ///< The sets, as bits.
    Span<const Index> word_ends;        ///< Of each set feature.
};

/// Merges the closest two objects into their join until one is left (after Gowda and Diday, 1991). About O(n^2 d) time
/// and O(n d) memory.
std::vector<Edge> merge_symbolic(const SymbolicObjects& objects, const Context& context);

/// The least dissimilar of the objects to each query; the first on a tie.
void nearest_symbolic(const SymbolicObjects& objects, const SymbolicObjects& queries, Id* nearest,
                      const Context& context);

}  // namespace clusterkit
