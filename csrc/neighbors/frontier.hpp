#pragma once

#include <cmath>

#include "core/edge.hpp"
#include "neighbors/search.hpp"

namespace clusterkit {

/// The unvisited items of a best-first traversal such as Prim's, each with the best offer it has had.
///
/// The tree doubles as the priority queue. Each node also knows the greatest key that could improve an offer in it,
/// so an expansion visits only the nodes where it can matter: O(n) distances at worst, and far fewer in low dimension.
///
/// `rule.offer(from, to, key)` makes the Edge by which positions are ranked; `rule.floor(from)` is a key that no offer
/// is below; and `Rule::kTiesMatter` tells whether an offer of equal weight can be better.
template <class T, class Rule>
class Frontier : public Collector<T> {
  public:
    /// Items farther apart than `limit` make no offers. Those without an offer come last, by id.
    Frontier(const SearchIndex<T>& index, Rule rule, T limit, const Context& context)
        : tree_(index.tree()),
          rule_(rule),
          walker_(index, context),
          offers_(index.size()),
          sources_(index.size(), -1),
          limits_(index.size() + kTile, -1),
          visited_(index.size(), false),
          parents_(tree_.node_count(), -1),
          summaries_(tree_.node_count()),
          limit_(limit) {
        packet_.size = 1, packet_.pruning = index.costs().box > 0;
        for (Index position = 0; position < index.size(); ++position)
            offers_[position] = {INFINITY, tree_.ids()[position], 0}, limits_[position] = limit;
        for (Index node = tree_.node_count() - 1; node >= 0; --node) {
            if (!tree_[node].leaf()) parents_[node + 1] = parents_[tree_[node].right] = node;
            summaries_[node] = summarize(node);
        }
    }

    /// Removes the best position, and returns it. Its offer and source stay readable.
    Id pop() {
        const Id position = summaries_[0].best;
        visited_[position] = true, limits_[position] = -1;
        const Index leaf = tree_.leaf(tree_.leaf_number(position));
        update(leaf, summarize(leaf));
        return position;
    }

    const Edge& offer(Id position) const { return offers_[position]; }
    /// The position that made the offer, or -1.
    Id source(Id position) const { return sources_[position]; }

    /// Lets a position make its offers.
    void expand(Id position) {
        packet_.queries[0] = position, floor_ = rule_.floor(position);
        walker_.run(packet_, *this);
    }

    // As a collector.

    void start(Packet<T>&) {}
    TileMask enter(Packet<T>& packet, Index node, TileMask) {
        return (packet.limits[0] = summaries_[node].limit) >= floor_;
    }
    const T* item_limits(const Node& leaf) const { return &limits_[leaf.begin]; }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        Summary summary = summaries_[leaf];
        bool changed = false;
        for_bits(hits.items[0], [&](int item) {
            const Id position = tree_[leaf].begin + item;
            const Edge offer = rule_.offer(packet.queries[0], position, hits.keys[0][item]);
            if (offer.weight == INFINITY || !(offer < offers_[position])) return;
            offers_[position] = offer, sources_[position] = packet.queries[0], changed = true;
            limits_[position] = std::min(limit_, Rule::kTiesMatter ? T(offer.weight) : just_below(offer.weight));
            if (offer < summary.offer) summary.offer = offer, summary.best = position;
        });
        if (!changed) return;
        summary.limit = greatest_limit(tree_[leaf]);
        update(leaf, summary);
    }

  private:
    struct Summary {
        Edge offer{INFINITY, INT32_MAX, 0};
        Id best = -1;
        T limit = -1;
    };

    static T just_below(T key) {
        using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
        return key > 0 ? std::bit_cast<T>(Bits(std::bit_cast<Bits>(key) - 1)) : -1;
    }

    T greatest_limit(const Node& leaf) const {
        T most[4] = {-1, -1, -1, -1};
        for (Index i = leaf.begin; i < leaf.end; i += 4) {
            for (int j = 0; j < 4; ++j) most[j] = std::max(most[j], limits_[i + j]);
        }
        return *std::max_element(most, most + 4);
    }

    Summary summarize(Index number) const {
        const Node& node = tree_[number];
        if (!node.leaf()) {
            const Summary &left = summaries_[number + 1], &right = summaries_[node.right];
            const Summary& better = right.offer < left.offer ? right : left;
            return {better.offer, better.best, std::max(left.limit, right.limit)};
        }
        Summary summary{.limit = greatest_limit(node)};
        for (Id position = node.begin; position < node.end; ++position) {
            if (!visited_[position] && offers_[position] < summary.offer)
                summary.offer = offers_[position], summary.best = position;
        }
        return summary;
    }

    void update(Index node, Summary summary) {
        for (;; summary = summarize(node)) {
            const Summary old = std::exchange(summaries_[node], summary);
            const bool same = old.best == summary.best && old.limit == summary.limit && !(summary.offer < old.offer);
            if (same || (node = parents_[node]) < 0) return;
        }
    }

    const Tree& tree_;
    Rule rule_;
    Walker<T> walker_;
    Packet<T> packet_;
    Buffer<Edge> offers_;
    Buffer<Id> sources_;
    Buffer<T> limits_;  ///< The greatest key that could improve each offer; -1 if none can.
    Buffer<bool> visited_;
    Buffer<Id> parents_;
    Buffer<Summary> summaries_;
    T limit_, floor_ = 0;
};

}  // namespace clusterkit
