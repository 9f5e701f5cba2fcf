#pragma once

#include <vector>

#include "core/buffer.hpp"
#include "core/parallel.hpp"

namespace clusterkit {

/// A run of positions in a Tree. Nodes are in preorder, so a left child follows its parent.
struct Node {
    Id begin, end;
    Id right;     ///< 0 for a leaf.
    Id least_id;  ///< The lowest item here, which settles ties without a visit.
    Id axis;      ///< Rows beyond `split` on this axis are nearer to the right child.
    double split;

    bool leaf() const { return right == 0; }
    Index size() const { return end - begin; }
};

/// A balanced binary partition of items into leaves, all full but the last. An item's *position* is its place in
/// the order of the leaves, and its *id* is its row.
class Tree {
  public:
    /// The items in their own order.
    Tree(Index size, Index leaf_size);

    /// A k-d tree: each node is halved along its most varied column, equal values by id. O(n log n).
    template <class T>
    Tree(Matrix<const T> rows, Index leaf_size, const Context& context);

    Index size() const { return size_; }
    Index leaf_size() const { return leaf_size_; }
    Index node_count() const { return nodes_.size(); }
    Index leaf_count() const { return leaves_.size(); }

    const Node& operator[](Index node) const { return nodes_[node]; }
    /// The node of the leaf with this number, counted from the left.
    Index leaf(Index number) const { return leaves_[number]; }
    /// The number of the leaf that holds a position.
    Index leaf_number(Index position) const { return position >> leaf_shift_; }

    /// By position. Safe to read up to 64 beyond the end.
    const Id* ids() const { return ids_.data(); }

    /// A value for each node: `of_leaf(node)` for the leaves, in parallel, and `combine(left, right)` above them.
    template <class Value, class OfLeaf, class Combine>
    Buffer<Value> summarize(const Context& context, OfLeaf of_leaf, Combine combine) const;

  private:
    void lay_out(Index node, Range positions);
    void find_least_ids(const Context& context);

    Index size_, leaf_size_, leaf_shift_;
    Buffer<Id> ids_, leaves_;
    Buffer<Node> nodes_;
};

template <class Value, class OfLeaf, class Combine>
Buffer<Value> Tree::summarize(const Context& context, OfLeaf of_leaf, Combine combine) const {
    Buffer<Value> values(node_count());
    parallel_ranges(context, leaf_count(), 256, [&](Range numbers, int) {
        for (Index i = numbers.begin; i < numbers.end; ++i) values[leaves_[i]] = of_leaf(nodes_[leaves_[i]]);
    });
    for (Index node = node_count() - 1; node >= 0; --node) {
        if (!nodes_[node].leaf()) values[node] = combine(values[node + 1], values[nodes_[node].right]);
    }
    return values;
}

}  // namespace clusterkit
