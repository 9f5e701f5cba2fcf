#pragma once

#include <cmath>
#include <queue>

#include "core/edge.hpp"
#include "neighbors/neighbor_lists.hpp"

namespace clusterkit {

/// The unvisited items of a best-first traversal such as Prim's, each with the best offer it has had. Of equal offers
/// the earliest source's counts.
///
/// A visited item makes its offers as late as it can: at once to its listed neighbours, and in a wider ball whenever
/// the best offer grows to the radius it has covered. So far items are not updated at every step, and the searches go
/// in packets. The tree doubles as the priority queue, and each node knows the greatest key that could improve an offer
/// in it. O(n^2) distances at worst, and about O(n log n) in low dimension.
///
/// `rule.offer(from, to, key)` makes the Edge by which positions are ranked, which weighs at least `rule.floor(from)`.
/// `Rule::kTiesMatter` tells whether a later offer of equal weight can be better.
template <class T, class Rule>
class Frontier : public Collector<T> {
  public:
    /// Items farther apart than `limit` make no offers. Those without an offer come last, by id.
    Frontier(const SearchIndex<T>& index, const NeighborLists<T>& lists, Rule rule, T limit, const Context& context)
        : tree_(index.tree()),
          lists_(lists),
          rule_(rule),
          context_(context),
          walker_(index, context),
          offers_(index.size()),
          sources_(index.size(), -1),
          turns_(index.size()),
          limits_(index.size() + kTile, -1),
          parents_(tree_.node_count(), -1),
          summaries_(tree_.node_count()),
          limit_(limit) {
        packet_.pruning = lists.pruning;
        for (Index position = 0; position < index.size(); ++position) {
            offers_[position] = {INFINITY, tree_.ids()[position], 0}, limits_[position] = limit;
            if (lists.floors[position] > 0) least_reach_ = std::min(least_reach_, lists.floors[position]);
        }
        for (Index node = tree_.node_count() - 1; node >= 0; --node) {
            if (!tree_[node].leaf()) parents_[node + 1] = parents_[tree_[node].right] = node;
            summaries_[node] = summarize(node);
        }
    }

    /// Visits the best position, and returns it. Its offer and source stay readable.
    Id next() {
        while (!waiting_.empty() && waiting_.top().first <= summaries_[0].offer.weight) widen();
        const Id position = summaries_[0].best;
        limits_[position] = -1, turns_[position] = turn_++;
        refresh(leaf_of(position));
        if (turn_ % 1024 == 0) context_.check();
        if (rule_.floor(position) == INFINITY) return position;
        for (Index i = position * lists_.width, end = i + lists_.counts[position]; i < end; ++i) {
            const Id other = lists_.positions[i];
            if (lists_.keys[i] > limits_[other] || !improve(position, other, lists_.keys[i])) continue;
            // The leaf's limit stays a little too high until its next refresh.
            Summary summary = summaries_[leaf_of(other)];
            if (offers_[other] < summary.offer) summary.offer = offers_[other], summary.best = other;
            summary.last_turn = turns_[position];
            update(leaf_of(other), summary);
        }
        if (lists_.floors[position] <= limit_)
            waiting_.emplace(std::max(lists_.floors[position], rule_.floor(position)), position);
        return position;
    }

    const Edge& offer(Id position) const { return offers_[position]; }
    /// The position that made the offer, or -1.
    Id source(Id position) const { return sources_[position]; }

    // As a collector.

    void start(Packet<T>&) {}

    TileMask enter(Packet<T>& packet, Index node, TileMask queries) {
        const Summary& summary = summaries_[node];
        const bool ties = Rule::kTiesMatter || first_turn_ < summary.last_turn || summary.limit == limit_;
        const T limit = std::min(reach_, ties ? summary.limit : std::nextafter(summary.limit, T(-1)));
        if (limit < floor_) return 0;
        std::fill_n(packet.limits, packet.size, limit);
        return queries;
    }

    const T* item_limits(const Node& leaf) {
        for (Index i = 0; i < kTile; ++i) leaf_limits_[i] = std::min(limits_[leaf.begin + i], reach_);
        return leaf_limits_;
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        bool changed = false;
        for_bits(hits.queries, [&, first = tree_[leaf].begin](int q) {
            for_bits(hits.items[q], [&](int item) {
                if (hits.keys[q][item] <= limits_[first + item])
                    changed |= improve(packet.queries[q], first + item, hits.keys[q][item]);
            });
        });
        if (changed) refresh(leaf);
    }

  private:
    static constexpr double kGrowth = 4;  ///< Of keys.

    struct Summary {
        Edge offer{INFINITY, INT32_MAX, 0};
        Id best = -1;
        Id last_turn = -1;  ///< No source of an offer here was visited later.
        T limit = -1;
    };
    using Waiting = std::pair<T, Id>;  ///< A source, and the least weight of the offers that it has yet to make.

    Index leaf_of(Id position) const { return tree_.leaf(tree_.leaf_number(position)); }

    bool improve(Id from, Id to, T key) {
        const Edge offer = rule_.offer(from, to, key);
        if (offer.weight == INFINITY || offers_[to] < offer ||
            (!(offer < offers_[to]) && turns_[sources_[to]] <= turns_[from]))
            return false;
        offers_[to] = offer, sources_[to] = from, limits_[to] = std::min<T>(limit_, offer.weight);
        return true;
    }

    void widen() {
        const T level = std::min<double>(summaries_[0].offer.weight, kGrowth * waiting_.top().first);
        // Without boxes a search of any reach costs the same, and a full packet little more than one query.
        const Index least = packet_.pruning ? 1 : kTile;
        due_.clear();
        for (; !waiting_.empty() && (waiting_.top().first <= level || due_.size() % least); waiting_.pop())
            due_.push_back(waiting_.top().second);
        reach_ =
            packet_.pruning ? std::min<double>(limit_, kGrowth * kGrowth * (level > 0 ? level : least_reach_)) : limit_;
        std::ranges::sort(due_);
        // Like sources share a packet, and the packets go in a scattered order, so that few offers are soon outdone.
        const Index width = packet_.pruning ? 16 : kTile, packets = ceil_div(due_.size(), width);
        for (Index i = 0, slots = std::bit_ceil(std::size_t(packets)); i < slots; ++i) {
            const Index first = (i * (Index(slots * 0.618) | 1) & (slots - 1)) * width;
            if ((packet_.size = std::min(width, std::ssize(due_) - first)) <= 0) continue;
            floor_ = INFINITY, first_turn_ = turn_;
            for (Index q = 0; q < packet_.size; ++q) {
                const Id source = packet_.queries[q] = due_[first + q];
                floor_ = std::min(floor_, rule_.floor(source)), first_turn_ = std::min(first_turn_, turns_[source]);
            }
            walker_.run(packet_, *this);
        }
        for (const Id source : due_) {
            if (reach_ < limit_) waiting_.emplace(std::nextafter(reach_, limit_), source);
        }
    }

    Summary summarize(Index number) const {
        const Node& node = tree_[number];
        if (!node.leaf()) {
            const Summary &left = summaries_[number + 1], &right = summaries_[node.right];
            const Summary& better = right.offer < left.offer ? right : left;
            return {better.offer, better.best, std::max(left.last_turn, right.last_turn),
                    std::max(left.limit, right.limit)};
        }
        Summary summary;
        for (Id position = node.begin; position < node.end; ++position) {
            if (limits_[position] < 0) continue;
            if (offers_[position] < summary.offer) summary.offer = offers_[position], summary.best = position;
            if (sources_[position] >= 0) summary.last_turn = std::max(summary.last_turn, turns_[sources_[position]]);
            summary.limit = std::max(summary.limit, limits_[position]);
        }
        return summary;
    }

    void refresh(Index leaf) { update(leaf, summarize(leaf)); }

    void update(Index node, Summary summary) {
        for (;; summary = summarize(node)) {
            const Summary old = std::exchange(summaries_[node], summary);
            const bool same = old.best == summary.best && old.limit == summary.limit &&
                              old.last_turn == summary.last_turn && !(summary.offer < old.offer);
            if (same || (node = parents_[node]) < 0) return;
        }
    }

    const Tree& tree_;
    const NeighborLists<T>& lists_;
    Rule rule_;
    const Context& context_;
    Walker<T> walker_;
    Buffer<Edge> offers_;
    Buffer<Id> sources_, turns_;
    Buffer<T> limits_;  ///< The greatest key that could improve each offer; -1 once visited.
    Buffer<Id> parents_;
    Buffer<Summary> summaries_;
    std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> waiting_;
    const T limit_;
    T least_reach_ = limit_;
    Id turn_ = 0;

    // The search under way.
    std::vector<Id> due_;
    Packet<T> packet_;
    T reach_ = 0, floor_ = 0, leaf_limits_[kTile];
    Id first_turn_ = 0;
};

}  // namespace clusterkit
