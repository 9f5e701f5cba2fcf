#pragma once

#include <cmath>
#include <numeric>

#include "core/sort.hpp"
#include "neighbors/search.hpp"

namespace clusterkit {

/// An item found by a search. Neighbours are ordered by key and then by id.
struct Neighbor {
    std::int64_t bits;  ///< Of the key as a double.
    std::int64_t tag;   ///< The id above the position.

    /// What stands for a neighbour that was not found.
    static constexpr std::int64_t kNoTag = INT64_MAX;

    bool found() const { return tag != kNoTag; }
    double key() const { return found() ? std::bit_cast<double>(bits) : INFINITY; }
    Id id() const { return tag >> 32; }
    Id position() const { return Id(tag); }

    bool operator<(const Neighbor& other) const { return bits - (tag < other.tag) < other.bits; }
};

/// Each query's k nearest within a limit, in vector registers. Gives them to `emit(query, neighbours)` in order.
template <class T, class Emit>
class FewNearest : public Collector<T> {
  public:
    FewNearest(const Tree& tree, Index k, T limit, Emit emit)
        : tree_(tree), k_(k), stride_(round_up(k, 8)), limit_(limit), emit_(emit) {}

    bool mirrors() const { return true; }
    void prepare(Index slots) { words_ = Buffer<std::int64_t>(slots * 2 * kTile * stride_); }

    void start(Packet<T>& packet) {
        const simd::Shortlists lists = lists_of(packet);
        std::fill_n(lists.keys, packet.size * stride_, std::bit_cast<std::int64_t>(double{limit_}));
        std::fill_n(lists.tags, packet.size * stride_, Neighbor::kNoTag);
        std::fill_n(packet.limits, packet.size, limit_);
    }

    TileMask break_ties(const Packet<T>& packet, Index node, TileMask ties) const {
        const std::int64_t* const last = lists_of(packet).tags + k_ - 1;
        for_bits(ties, [&](int q) { ties ^= TileMask{last[q * stride_] >> 32 <= tree_[node].least_id} << q; });
        return ties;
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        const Id first = tree_[leaf].begin;
        simd::typed<T>().shortlist(hits, tree_.ids() + first, first, lists_of(packet), packet.limits);
    }

    void finish(Packet<T>& packet) {
        const simd::Shortlists lists = lists_of(packet);
        for (Index q = 0; q < packet.size; ++q) {
            emit_(packet.queries[q], [keys = lists.keys + q * stride_, tags = lists.tags + q * stride_](Index i) {
                return Neighbor{keys[i], tags[i]};
            });
        }
    }

  private:
    simd::Shortlists lists_of(const Packet<T>& packet) const {
        std::int64_t* const words = &words_[packet.slot * 2 * kTile * stride_];
        return {words, words + kTile * stride_, k_, stride_};
    }

    const Tree& tree_;
    const Index k_, stride_;
    const T limit_;
    Emit emit_;
    Buffer<std::int64_t> words_;
};

/// The same for large k: hits pile up, and each full pile is cut back to its k nearest. Only the first `sorted`
/// neighbours and the last are in their places.
template <class T, class Emit>
class ManyNearest : public Collector<T> {
  public:
    ManyNearest(const Tree& tree, Index k, Index sorted, T limit, Emit emit)
        : tree_(tree), k_(k), sorted_(sorted), room_(k + k / 2 + kTile), limit_(limit), emit_(emit) {}

    Index most_queries() const { return std::max<Index>(1, (1 << 20) / room_); }

    void prepare(Index slots) {
        piles_ = Buffer<Neighbor>(slots * std::min(kTile, most_queries()) * room_);
        states_.resize(slots);
    }

    void start(Packet<T>& packet) {
        State& state = states_[packet.slot];
        std::fill_n(state.sizes, packet.size, 0), std::fill_n(state.last_ids, packet.size, INT32_MAX);
        std::fill_n(packet.limits, packet.size, limit_);
    }

    TileMask break_ties(const Packet<T>& packet, Index node, TileMask ties) const {
        for_bits(ties, [&](int q) { ties ^= TileMask{states_[packet.slot].last_ids[q] <= tree_[node].least_id} << q; });
        return ties;
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        const Id first = tree_[leaf].begin;
        for_bits(hits.queries, [&](int q) {
            Neighbor* const pile = pile_of(packet, q);
            Index size = states_[packet.slot].sizes[q];
            for_bits(hits.items[q], [&](int item) {
                pile[size++] = {std::bit_cast<std::int64_t>(double{hits.keys[q][item]}),
                                (std::int64_t{tree_.ids()[first + item]} << 32) + first + item};
            });
            if (size > room_ - kTile) {
                select_least(pile, size, k_);
                size = k_;
                packet.limits[q] = pile[k_ - 1].key(), states_[packet.slot].last_ids[q] = pile[k_ - 1].id();
            }
            states_[packet.slot].sizes[q] = size;
        });
    }

    void finish(Packet<T>& packet) {
        for (Index q = 0; q < packet.size; ++q) {
            Neighbor* const pile = pile_of(packet, q);
            const Index size = states_[packet.slot].sizes[q], found = std::min(size, k_),
                        sorted = std::min(found, sorted_);
            if (found > 0) select_least(pile, size, found);
            if (sorted > 0 && sorted < found) select_least(pile, found - 1, sorted);
            std::sort(pile, pile + sorted);
            emit_(packet.queries[q], [=](Index i) { return i < found ? pile[i] : Neighbor{0, Neighbor::kNoTag}; });
        }
    }

  private:
    struct State {
        Index sizes[kTile];
        Id last_ids[kTile];
    };

    Neighbor* pile_of(const Packet<T>& packet, Index q) const {
        return &piles_[(packet.slot * std::min(kTile, most_queries()) + q) * room_];
    }

    const Tree& tree_;
    const Index k_, sorted_, room_;
    const T limit_;
    Emit emit_;
    Buffer<Neighbor> piles_;
    std::vector<Apart<State>> states_;
};

/// Calls `emit(query, neighbor)` for each query, on any thread, where `neighbor(i)` is its i-th nearest item with a key
/// of at most `limit`. That holds for i below `sorted` and for i = k - 1. Returns whether boxes were of use.
template <class T, class Emit>
bool nearest_k(const SearchIndex<T>& index, const Queries<T>& queries, Index k, Index sorted, T limit,
               const Context& context, Emit emit) {
    if (k <= simd::kLongestShortlist) return search(index, queries, FewNearest(index.tree(), k, limit, emit), context);
    return search(index, queries, ManyNearest(index.tree(), k, sorted, limit, emit), context);
}

/// Whether a sum of weights reaches a threshold, whatever order it was summed in.
inline bool reaches(double sum, double threshold) { return sum >= threshold * (1 - 1e-12); }

/// By position, the key at which each item's neighbours, itself among them, weigh `min_samples`; infinite beyond
/// `limit` and for an item of weight 0. Weights are by id. On the way, `emit(position, neighbor)` sees each item's
/// `listed` nearest.
template <class T, class Emit>
Buffer<T> core_keys(const SearchIndex<T>& index, Index min_samples, Weights weights, T limit, Index listed,
                    const Context& context, Emit emit, bool* pruning = nullptr) {
    const Index n = index.size();
    Buffer<T> cores(n);
    Index k = min_samples;
    if (weights.values)
        k = std::min<double>(2 * min_samples,
                             1.5 * min_samples * n / std::reduce(weights.values, weights.values + n) + 1);
    std::vector<Id> unsettled;
    for (bool first = true; first || !unsettled.empty(); first = false, k *= 4) {
        k = std::max(std::min(k, n), listed);
        const auto settle = [&](Id position, auto neighbor) {
            if (first) emit(position, neighbor);
            if (!weights.values)
                return void(cores[position] = min_samples <= n ? neighbor(min_samples - 1).key() : INFINITY);
            if (weights[index.tree().ids()[position]] == 0) return void(cores[position] = INFINITY);
            double weight = 0;
            Index i = 0;
            while (i < k && neighbor(i).found() && !reaches(weight += weights[neighbor(i).id()], min_samples)) ++i;
            cores[position] = i < k ? neighbor(i).key() : k < n ? -1 : INFINITY;
        };
        const Queries<T> queries = first ? Queries<T>(index, nullptr, context)
                                         : Queries<T>(nullptr, {unsettled.data(), std::ssize(unsettled)});
        context.begin("neighbours", queries.chosen.size());
        const bool pruned = nearest_k(index, queries, k, weights.values ? k : listed, limit, context, settle);
        if (first && pruning) *pruning = pruned;
        if (weights.values)
            unsettled = parallel_filter(context, n, [&](Index position) { return cores[position] < 0; });
    }
    return cores;
}

}  // namespace clusterkit
