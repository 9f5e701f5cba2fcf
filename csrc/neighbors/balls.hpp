#pragma once

#include <numeric>

#include "neighbors/nearest_k.hpp"

namespace clusterkit {

/// Sums the weights of the items within a limit of each query, and gives `emit(query, weight)` the result. A query may
/// stop once it has reached `enough`. Weights are by id.
template <class T, class Emit>
class BallWeights : public Collector<T> {
  public:
    BallWeights(const Tree& tree, Weights weights, T limit, double enough, const Context& context, Emit emit)
        : tree_(tree), limit_(limit), enough_(enough), emit_(emit) {
        if (!weights.values) return;
        weights_ = Buffer<double>(tree.size());
        parallel_each(context, tree.size(),
                      [&](Index position) { weights_[position] = weights[tree.ids()[position]]; });
        node_weights_ = tree.summarize<double>(
            context, [&](const Node& leaf) { return std::reduce(&weights_[leaf.begin], &weights_[leaf.end]); },
            std::plus());
    }

    bool mirrors() const { return enough_ == INFINITY; }
    /// Where a few leaves are enough, a second test of each box would not pay.
    bool absorbs() const { return enough_ > 200 || weights_.size(); }
    void prepare(Index slots) { states_.resize(slots); }

    void start(Packet<T>& packet) {
        std::fill_n(states_[packet.slot].sums, packet.size, 0);
        std::fill_n(packet.limits, packet.size, limit_);
    }

    TileMask enter(Packet<T>&, Index node, TileMask queries) const {
        return weights_.size() && node_weights_[node] == 0 ? 0 : queries;
    }

    void absorb(Packet<T>& packet, Index node, TileMask queries) {
        for_bits(queries, [&](int q) { add(packet, q, weights_.size() ? node_weights_[node] : tree_[node].size()); });
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        if (!weights_.size())
            return for_bits(hits.queries, [&](int q) { add(packet, q, std::popcount(hits.items[q])); });
        for_bits(hits.queries, [&, weights = &weights_[tree_[leaf].begin]](int q) {
            double sum = 0;
            for_bits(hits.items[q], [&](int item) { sum += weights[item]; });
            add(packet, q, sum);
        });
    }

    void finish(Packet<T>& packet) {
        for (Index q = 0; q < packet.size; ++q) emit_(packet.queries[q], states_[packet.slot].sums[q]);
    }

  private:
    struct State {
        double sums[kTile];
    };

    void add(Packet<T>& packet, int q, double weight) {
        packet.active &= ~(TileMask{reaches(states_[packet.slot].sums[q] += weight, enough_)} << q);
    }

    const Tree& tree_;
    const T limit_;
    const double enough_;
    Emit emit_;
    Buffer<double> weights_, node_weights_;
    std::vector<Apart<State>> states_;
};

/// Gives `visit(packet, query's lane, position, key)` every item within a limit.
template <class T, class Visit>
class EveryHit : public Collector<T> {
  public:
    EveryHit(const Tree& tree, T limit, Visit visit) : tree_(tree), limit_(limit), visit_(visit) {}

    void start(Packet<T>& packet) { std::fill_n(packet.limits, packet.size, limit_); }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        for_bits(hits.queries, [&, first = tree_[leaf].begin](int q) {
            for_bits(hits.items[q], [&](int item) { visit_(packet, q, first + item, hits.keys[q][item]); });
        });
    }

  private:
    const Tree& tree_;
    const T limit_;
    Visit visit_;
};

}  // namespace clusterkit
