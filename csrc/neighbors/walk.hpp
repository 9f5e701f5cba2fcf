#pragma once

#include "neighbors/index.hpp"

namespace clusterkit {

/// What a search is for. A collector hides the members that it needs to, and must define these two:
///
///     void start(Packet<T>&)                               sets the limits
///     void take(Packet<T>&, Index leaf, const Hits<T>&)    uses hits; may lower limits and retire queries
///
/// All threads share one collector, so it keeps a packet's state by `packet.slot`.
template <class T>
struct Collector {
    /// Whether it can take the hits of a join of the index with itself in any order, with many packets under way.
    bool mirrors() const { return false; }
    Index most_queries() const { return kTile; }
    /// Makes room for the state of this many packets.
    void prepare(Index /*slots*/) {}

    /// Which of the queries have any use for a node.
    TileMask enter(Packet<T>&, Index /*node*/, TileMask queries) { return queries; }
    /// No hit in the node is worth more than one of this key.
    T floor(Index /*node*/) const { return 0; }
    /// Which of the queries still want a node that can at best tie with their limit.
    TileMask break_ties(const Packet<T>&, Index /*node*/, TileMask ties) const { return ties; }

    /// Whether a node that lies wholly within a query's limit should go to `absorb` instead of being scanned.
    bool absorbs() const { return false; }
    void absorb(Packet<T>&, Index /*node*/, TileMask /*queries*/) {}

    /// Limits by item that replace the queries' when a leaf is scanned, or null.
    const T* item_limits(const Node& /*leaf*/) const { return nullptr; }
    /// Strikes out unwanted items before their keys are worked out.
    void narrow(const Packet<T>&, const Node& /*leaf*/, Hits<T>&) const {}

    void finish(Packet<T>&) {}
};

/// Keeps of each query's hits those in `wanted(query)`.
template <class T, class Wanted>
void keep_hits(Hits<T>& hits, Wanted wanted) {
    for_bits(hits.queries, [&](int q) { hits.queries ^= TileMask{(hits.items[q] &= wanted(q)) == 0} << q; });
}

/// Takes packets through an index, near nodes first. One for each thread.
template <class T>
class Walker {
  public:
    /// What the walks so far have done: boxes tested, and leaves scanned or pruned, counted for each query.
    struct Counts {
        double tests = 0, scans = 0, pruned = 0;
    };

    Walker(const SearchIndex<T>& index, const Context& context)
        : tree_(index.tree()), context_(context), graph_(index.is_graph()), scanner_(index.scanner()), hits_(2) {
        std::fill_n(no_limits_, kTile, -1);
    }

    Counts counts;

    /// The whole search for one packet, whose queries are set.
    template <class C>
    void run(Packet<T>& packet, C& collector) {
        packet.active = first_bits(packet.size);
        collector.start(packet);
        scanner_->load(packet);
        if (packet.own_leaf >= 0 && packet.active) scan(packet, packet.own_leaf, packet.active, collector);
        graph_ ? follow_edges(packet, collector) : descend(packet, collector);
        collector.finish(packet);
    }

    void load(const Packet<T>& packet) { scanner_->load(packet); }

    /// Compares the loaded packet with another leaf's packet, and gives the hits to both.
    template <class C>
    void join(Packet<T>& packet, Packet<T>& other, C& collector) {
        Hits<T>&hits = hits_[0], &mirrored = hits_[1];
        const Node& leaf = tree_[other.own_leaf];
        const T* const item_limits = &other == &packet || !other.active ? nullptr : other.limits;
        keep_alive();
        scanner_->scan(leaf, packet.active, packet.limits, item_limits, hits);
        if (hits.queries) scanner_->confirm(leaf, packet.limits, item_limits, hits);
        if (!hits.queries) return;
        if (item_limits) {
            mirrored.queries = 0;
            std::fill_n(mirrored.items, kTile, 0);
            keep_hits(hits, [&](int q) {
                TileMask own = 0;
                for_bits(hits.items[q], [&](int item) {
                    const T key = mirrored.keys[item][q] = hits.keys[q][item];
                    const TileMask theirs = key <= item_limits[item];
                    own |= TileMask{key <= packet.limits[q]} << item;
                    mirrored.items[item] |= theirs << q, mirrored.queries |= theirs << item;
                });
                return own;
            });
            collector.take(other, packet.own_leaf, mirrored);
        }
        collector.take(packet, other.own_leaf, hits);
    }

  private:
    template <class C>
    void descend(Packet<T>& packet, C& collector) {
        struct Visit {
            Index node;
            TileMask queries;
        } stack[40] = {{0, packet.active}};
        for (Index depth = 1; depth > 0 && packet.active;) {
            const Index number = stack[--depth].node;
            TileMask queries = stack[depth].queries & packet.active;
            if (!queries || number == packet.own_leaf || !(queries = collector.enter(packet, number, queries)))
                continue;
            const Node& node = tree_[number];
            if (packet.pruning && !holds_own_leaf(packet, node) &&
                !(queries = test_box(packet, number, queries, collector)))
                continue;
            if (node.leaf()) {
                scan(packet, number, queries, collector);
                continue;
            }
            const bool right_first = scanner_->leans_right(node, std::countr_zero(queries));
            stack[depth++] = {right_first ? number + 1 : node.right, queries};
            stack[depth++] = {right_first ? node.right : number + 1, queries};
        }
    }

    template <class C>
    TileMask test_box(Packet<T>& packet, Index node, TileMask queries, C& collector) {
        auto [within, ties] = scanner_->near(node, queries, collector.floor(node));
        if (ties) within &= ~ties | collector.break_ties(packet, node, ties);
        if (within && collector.absorbs()) {
            const TileMask around = scanner_->around(node, within);
            if (around) collector.absorb(packet, node, around), within &= ~around;
        }
        counts.tests += 1;
        counts.pruned += std::popcount(queries & ~within) * (tree_.leaf_number(tree_[node].size() - 1) + 1);
        return within;
    }

    static bool holds_own_leaf(const Packet<T>& packet, const Node& node) {
        return packet.own_leaf >= 0 && packet.queries[0] >= node.begin && packet.queries[0] < node.end;
    }

    template <class C>
    void follow_edges(Packet<T>& packet, C& collector) {
        for_bits(packet.active, [&](int q) {
            const TileMask query = TileMask{1} << q;
            for (Index position = 0; packet.active & query && (position = scanner_->next_neighbor(q, position)) >= 0;) {
                const Index leaf = tree_.leaf(tree_.leaf_number(position));
                if (leaf != packet.own_leaf && collector.enter(packet, leaf, query))
                    scan(packet, leaf, query, collector);
                position = tree_[leaf].end;
            }
        });
    }

    template <class C>
    void scan(Packet<T>& packet, Index number, TileMask queries, C& collector) {
        Hits<T>& hits = hits_[0];
        const Node& leaf = tree_[number];
        const T* const item_limits = collector.item_limits(leaf);
        const T* const limits = item_limits ? no_limits_ : packet.limits;
        keep_alive();
        counts.scans += std::popcount(queries);
        scanner_->scan(leaf, queries, limits, item_limits, hits);
        collector.narrow(packet, leaf, hits);
        if (hits.queries) scanner_->confirm(leaf, limits, item_limits, hits);
        if (hits.queries) collector.take(packet, number, hits);
    }

    void keep_alive() {
        if (++scans_ % 64 == 0) context_.check();
    }

    const Tree& tree_;
    const Context& context_;
    bool graph_;
    std::unique_ptr<Scanner<T>> scanner_;
    Buffer<Hits<T>> hits_;
    T no_limits_[kTile];
    Index scans_ = 0;
};

}  // namespace clusterkit
