#pragma once

#include "core/edge.hpp"

namespace clusterkit {

/// One row of SciPy's linkage matrix. Leaves are nodes 0 to n - 1, and row i makes node n + i.
struct Merge {
    double left, right, height, size;
};

/// Fills the n - 1 merges that the edges make when taken in their given order; those that close a cycle are skipped.
/// Parts that stay apart join last, at infinite height, in order of their lowest leaves.
void merge_along(Span<const Edge> edges, Span<Merge> merges);

/// The first row that does not join two earlier, unused nodes at a height that is a number; or -1.
Index find_malformed(Span<const Merge> merges);

/// Labels the leaves by first appearance after the first `count` merges, leaving out any merge that is higher than
/// `height` or builds on one left out.
void cut(Span<const Merge> merges, Index count, double height, Span<Index> labels);

/// Labels the items by first appearance with their components, given the two ends of each edge in turn.
void label_components(Span<const Index> ends, Span<Index> labels);

/// Spreads labels along a spanning tree's edges in their order, never across two labelled parts: the growth from
/// labelled items, nearest pair first. Negative labels are unknown, and stay so where no edge leads to a known one.
void spread_labels(Span<const Edge> edges, Span<Index> labels);

}  // namespace clusterkit
