#pragma once

#include "core/context.hpp"

namespace clusterkit {

/// Distinct rows of levels, which are numbered across all columns. A gap is negative, and fits any condition.
struct Levels {
    Matrix<const Id> rows;
    Span<const Index> starts;  ///< Of each column's levels, and the end of the last.
    const bool* ordered;       ///< The columns whose conditions are intervals rather than sets.
};

/// Widens disjoint conjunctions, each a line of flags by level, until no more rows can be covered. Each step takes in
/// the row that adds the fewest cells and keeps them disjoint. O(n d) a step, and at most one step for each flag.
void grow_conjunctions(const Levels& levels, Matrix<bool> conjunctions, const Context& context);

/// The first conjunction that covers each row, or -1.
void match_conjunctions(Matrix<const Id> rows, Matrix<const bool> conjunctions, Id* labels, const Context& context);

}  // namespace clusterkit
