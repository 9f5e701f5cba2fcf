#pragma once

#include "neighbors/walk.hpp"

namespace clusterkit {

/// The queries of a search: items of another space or, if that is null, positions in the index itself.
template <class T>
class Queries {
  public:
    /// The given ones, of which neighbours should be alike.
    Queries(const Space<T>* space, Selection chosen) : space(space), chosen(chosen) {}

    /// All of them, in a good order.
    Queries(const SearchIndex<T>& index, const Space<T>* space, const Context& context)
        : space(space), chosen(Range{0, space ? space->size() : index.size()}), whole(!space) {
        if (space && (order_ = index.arrange(*space, context))) chosen = {order_->ids(), space->size()};
    }

    /// The row of a query that a packet names.
    Id row(const SearchIndex<T>& index, Id query) const { return space ? query : index.tree().ids()[query]; }

    const Space<T>* space;
    Selection chosen;
    bool whole = false;  ///< Whether they are all the index's own items, in order.

  private:
    std::optional<Tree> order_;
};

/// Runs a collector over some queries, in parallel.
///
/// A few packets go first and count what the boxes save. Where that is less than the boxes cost, the others scan every
/// leaf, and a join of the index with itself then compares each pair of leaves only once. The choice rests on counts
/// alone, so it is the same on any number of threads.
template <class T, class C>
class Searcher {
  public:
    Searcher(const SearchIndex<T>& index, const Queries<T>& queries, C& collector, const Context& context)
        : index_(index),
          queries_(queries),
          collector_(collector),
          context_(context),
          width_(std::min(packet_width(index, queries), collector.most_queries())),
          packets_(ceil_div(queries.chosen.size(), width_)),
          by_leaf_(queries.whole && width_ == index.tree().leaf_size()),
          walkers_(context, [&] { return Walker<T>(index, context); }) {}

    /// Returns whether boxes were used.
    bool run() {
        const auto [box_cost, scan_cost] = index_.costs();
        const bool mirrors = by_leaf_ && collector_.mirrors() && !index_.is_graph();
        collector_.prepare(context_.threads());
        pruning_ = box_cost > 0 && (index_.tree().leaf_size() < kTile || index_.tree().leaf_count() > 2);
        if (pruning_ && index_.tree().leaf_size() == kTile && packets_ >= 8) {
            const Index stride = std::max<Index>(packets_ / 32, std::min<Index>(packets_ / 2, 48));
            std::vector<typename Walker<T>::Counts> counts(packets_ / stride);
            parallel_for(context_, counts.size(), [&](Index i, int worker) {
                walkers_[worker].counts = {};
                walk(i * stride + stride / 2, worker);
                counts[i] = walkers_[worker].counts;
            });
            pilot_stride_ = stride;
            double with = 0, without = 0;
            for (const auto& [tests, scans, pruned] : counts)
                with += tests * box_cost + scans * scan_cost, without += (scans + pruned) * scan_cost;
            pruning_ = with < without * (mirrors ? 0.6 : 1);
        }
        if (mirrors && !pruning_) {
            join_all();
        } else {
            const Index leaves = index_.tree().leaf_count();
            const Index grain =
                grain_for(width_ * scan_cost * (pruning_ || index_.is_graph() ? std::min<Index>(leaves, 3) : leaves));
            parallel_ranges(context_, packets_, grain, [&](Range range, int worker) {
                for (Index packet = range.begin; packet < range.end; ++packet) {
                    if (!piloted(packet)) walk(packet, worker);
                }
            });
        }
        return pruning_;
    }

  private:
    /// Where boxes prune well, queries that are far apart share no leaves, and would only lead each other astray.
    static Index packet_width(const SearchIndex<T>& index, const Queries<T>& queries) {
        const Tree& tree = index.tree();
        if (tree.leaf_size() == kTile || !queries.space) return tree.leaf_size();
        return std::clamp<Index>(queries.chosen.size() * 64 / tree.leaf_count(), 1, tree.leaf_size());
    }

    bool piloted(Index packet) const {
        return pilot_stride_ && packet % pilot_stride_ == pilot_stride_ / 2 &&
               packet / pilot_stride_ < packets_ / pilot_stride_;
    }

    void fill(Packet<T>& packet, Index number, Index slot) const {
        packet.size = std::min(width_, queries_.chosen.size() - number * width_);
        for (Index q = 0; q < packet.size; ++q) packet.queries[q] = queries_.chosen[number * width_ + q];
        packet.space = queries_.space, packet.slot = slot, packet.pruning = pruning_;
        packet.own_leaf = by_leaf_ ? index_.tree().leaf(number) : -1;
    }

    void walk(Index number, int worker) {
        Packet<T> packet;
        fill(packet, number, worker);
        walkers_[worker].run(packet, collector_);
        context_.advance(packet.size);
    }

    // Leaves go in blocks. In each round of a tournament every block meets one other, so no two threads touch the
    // same packet. Near blocks meet first, which brings the limits down soonest.
    void join_all() {
        std::vector<Packet<T>> packets(packets_);
        collector_.prepare(packets_);
        parallel_ranges(context_, packets_, 16, [&](Range range, int) {
            for (Index i = range.begin; i < range.end; ++i) {
                fill(packets[i], i, i);
                if (!piloted(i)) packets[i].active = first_bits(packets[i].size), collector_.start(packets[i]);
            }
        });
        const Index blocks =
            std::bit_floor(std::size_t(std::clamp<Index>(packets_ / 16, std::min<Index>(packets_, 4), 512)));
        const auto block = [&](Index number) {
            return Range{packets_ * number / blocks, packets_ * (number + 1) / blocks};
        };
        for (Index round = 0; round < blocks; ++round) {
            std::vector<Index> firsts;
            for (Index a = 0; a < blocks; ++a) {
                if (a <= (a ^ round)) firsts.push_back(a);
            }
            parallel_for(context_, firsts.size(), [&](Index task, int worker) {
                join_blocks(packets, block(firsts[task]), block(firsts[task] ^ round), walkers_[worker]);
            });
            context_.advance(queries_.chosen.size() / blocks);
        }
        parallel_for(context_, packets_, [&](Index i, int) {
            if (!piloted(i)) collector_.finish(packets[i]);
        });
    }

    void join_blocks(std::vector<Packet<T>>& packets, Range left, Range right, Walker<T>& walker) {
        const bool same = left.begin == right.begin;
        for (Index a = left.begin; a < left.end; ++a) {
            if (piloted(a)) continue;
            walker.load(packets[a]);
            // Leaves before this one have met their own, so their limits are already of some use.
            for (Index b = same ? a : right.end - 1; b >= right.begin; --b)
                walker.join(packets[a], packets[b], collector_);
        }
        // A leaf that is done has sought nothing above, so those that it was to meet come to it.
        for (Index a = left.begin; a < left.end; ++a) {
            for (Index b = right.begin; piloted(a) && b < (same ? a : right.end); ++b) {
                if (!piloted(b)) walker.load(packets[b]), walker.join(packets[b], packets[a], collector_);
            }
        }
    }

    const SearchIndex<T>& index_;
    const Queries<T>& queries_;
    C& collector_;
    const Context& context_;
    const Index width_, packets_;
    const bool by_leaf_;
    PerWorker<Walker<T>> walkers_;
    bool pruning_ = false;
    Index pilot_stride_ = 0;
};

template <class T, class C>
bool search(const SearchIndex<T>& index, const Queries<T>& queries, C&& collector, const Context& context) {
    return Searcher<T, std::remove_reference_t<C>>(index, queries, collector, context).run();
}

/// Keeps the states of two packets off each other's cache lines.
template <class State>
struct alignas(64) Apart : State {};

}  // namespace clusterkit
