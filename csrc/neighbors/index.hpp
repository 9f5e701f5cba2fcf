#pragma once

#include <bit>
#include <memory>
#include <optional>

#include "neighbors/tree.hpp"
#include "simd/kernels.hpp"
#include "space/space.hpp"

namespace clusterkit {

using simd::Hits;
using simd::kTile;
using simd::TileMask;

/// The first `count` bits, of 1 to 64.
inline TileMask first_bits(Index count) { return ~TileMask{} >> (kTile - count); }

template <class Visit>
void for_bits(TileMask mask, Visit visit) {
    for (; mask; mask &= mask - 1) visit(std::countr_zero(mask));
}

/// Up to kTile queries that go through the tree together, one to a lane.
///
/// Searches compare *keys*: distances, or a rising function of them that is quicker to compute.
template <class T>
struct Packet {
    alignas(64) T limits[kTile] = {};  ///< Each query wants the items whose key is at most this.
    Id queries[kTile];                 ///< Rows of `space`, or if that is null, positions in the index.
    const Space<T>* space = nullptr;
    Index size = 0;
    TileMask active = 0;  ///< The queries that still want anything.
    Index own_leaf = -1;  ///< The node whose items are exactly the queries, if there is one.
    Index slot = 0;       ///< No two packets that are under way share it.
    bool pruning = true;  ///< Whether boxes are tested.
};

/// One thread's means of comparing a packet with the nodes of an index. See simd::TypedKernels for the limits.
template <class T>
class Scanner {
  public:
    virtual ~Scanner() = default;

    /// Borrows the packet until the next call.
    virtual void load(const Packet<T>& packet) = 0;

    /// Finds at least the hits in a leaf. Their keys need not be known until `confirm`.
    virtual void scan(const Node& leaf, TileMask queries, const T* limits, const T* item_limits, Hits<T>& hits) = 0;
    /// Gives those hits that are left their keys, and drops the false ones.
    virtual void confirm(const Node&, const T* /*limits*/, const T* /*item_limits*/, Hits<T>&) {}

    /// Whether a query should try a node's right child first.
    virtual bool leans_right(const Node&, int /*lane*/) const { return false; }

    // For an index that has boxes.

    /// The queries that may have a hit in the node, if no key counts as less than `floor`.
    virtual simd::Reach near(Index /*node*/, TileMask queries, T /*floor*/) { return {queries, 0}; }
    /// Some queries for which every item of the node is a hit.
    virtual TileMask around(Index /*node*/, TileMask /*queries*/) { return 0; }

    /// For an index that is a graph: a query's first neighbour at `position` or beyond, or -1.
    virtual Index next_neighbor(int /*lane*/, Index /*position*/) const { return -1; }
};

/// A space made ready for neighbour searches: a tree over its items, and scanners for it. It borrows the space, and
/// never changes, so any number of threads may search it.
template <class T>
class SearchIndex {
  public:
    /// Rough cycles, for deciding whether boxes pay.
    struct Costs {
        double box = 0;   ///< To test a packet against a box; 0 if there are none.
        double scan = 0;  ///< To scan a leaf for one query.
    };

    SearchIndex(const Space<T>& space, Tree tree) : space_(space), tree_(std::move(tree)) {}
    virtual ~SearchIndex() = default;

    const Space<T>& space() const { return space_; }
    const Tree& tree() const { return tree_; }
    Index size() const { return tree_.size(); }

    virtual std::unique_ptr<Scanner<T>> scanner() const = 0;
    virtual Costs costs() const = 0;
    /// Whether its scanners work out keys only in `confirm`.
    virtual bool confirms() const { return false; }
    /// Whether each query lists its only possible neighbours.
    virtual bool is_graph() const { return false; }

    /// Turns keys into distances, in place.
    virtual void to_distances(Span<T>) const {}
    T to_distance(T key) const { return to_distances({&key, 1}), key; }
    /// The key of `factor` times the distance.
    virtual T stretch(T key, double factor) const { return key * factor; }
    /// The greatest finite key whose distance is at most `radius`.
    T to_key(double radius) const;

    /// A tree whose order puts like queries in the same packet, if that helps.
    virtual std::optional<Tree> arrange(const Space<T>& /*queries*/, const Context&) const { return {}; }

  private:
    const Space<T>& space_;
    Tree tree_;
};

/// The index that suits a space of at least one item.
template <class T>
std::unique_ptr<SearchIndex<T>> make_index(const Space<T>& space, const Context& context);

}  // namespace clusterkit
