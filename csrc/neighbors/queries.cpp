#include "neighbors/queries.hpp"

#include "neighbors/balls.hpp"

namespace clusterkit {
namespace {

/// Writes each query's hits straight into its place in the result, and sorts them there.
template <class T, class Column>
class Lister : public Collector<T> {
  public:
    Lister(const SearchIndex<T>& index, const Queries<T>& queries, T limit, const Index* starts, Column* ids,
           T* distances)
        : index_(index), queries_(queries), limit_(limit), starts_(starts), ids_(ids), distances_(distances) {}

    bool mirrors() const { return true; }
    void prepare(Index slots) { states_.resize(slots); }

    void start(Packet<T>& packet) {
        std::fill_n(packet.limits, packet.size, limit_);
        for (Index q = 0; q < packet.size; ++q) {
            const Id row = queries_.row(index_, packet.queries[q]);
            states_[packet.slot].free[q] = {starts_[row], starts_[row + 1]};
            __builtin_prefetch(ids_ + starts_[row], 1), __builtin_prefetch(distances_ + starts_[row], 1);
        }
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        for_bits(hits.queries, [&, ids = index_.tree().ids() + index_.tree()[leaf].begin](int q) {
            Range& free = states_[packet.slot].free[q];
            if (std::popcount(hits.items[q]) > free.size()) throw_inconsistent();
            Index place = free.begin;
            for_bits(hits.items[q],
                     [&](int item) { ids_[place] = ids[item], distances_[place++] = hits.keys[q][item]; });
            free.begin = place;
        });
    }

    void finish(Packet<T>& packet) {
        for (Index q = 0; q < packet.size; ++q) {
            const Range free = states_[packet.slot].free[q];
            if (free.size()) throw_inconsistent();
            sort({starts_[queries_.row(index_, packet.queries[q])], free.end});
        }
    }

  private:
    struct State {
        Range free[kTile];
    };

    [[noreturn]] static void throw_inconsistent() {
        throw std::invalid_argument("The metric gave different distances for the same rows on two passes.");
    }

    void sort(Range entries) {
        constexpr Index kMostRanked = 512;
        const Index count = entries.size();
        Column* const ids = ids_ + entries.begin;
        T* const distances = distances_ + entries.begin;
        index_.to_distances({distances, distances + count});
        if (count <= kMostRanked) {
            Id values[kMostRanked], ranks[kMostRanked];
            T keys[kMostRanked];
            std::copy_n(ids, count, values), std::copy_n(distances, count, keys);
            simd::kernels().rank(values, count, ranks);
            for (Index i = 0; i < count; ++i) ids[ranks[i]] = values[i], distances[ranks[i]] = keys[i];
            return;
        }
        std::vector<std::pair<Id, T>> pairs(count);
        for (Index i = 0; i < count; ++i) pairs[i] = {ids[i], distances[i]};
        sort_by_key<std::pair<Id, T>>(Context(1), pairs, [](const auto& pair) -> std::uint64_t { return pair.first; });
        for (Index i = 0; i < count; ++i) std::tie(ids[i], distances[i]) = pairs[i];
    }

    const SearchIndex<T>& index_;
    const Queries<T>& queries_;
    const T limit_;
    const Index* const starts_;
    Column* const ids_;
    T* const distances_;
    std::vector<Apart<State>> states_;
};

template <class T>
class NearestEarlier : public Collector<T> {
  public:
    NearestEarlier(const SearchIndex<T>& index, T limit, Index* ids, T* distances)
        : index_(index), tree_(index.tree()), limit_(limit), ids_(ids), distances_(distances) {}

    void prepare(Index slots) { states_.resize(slots); }

    void start(Packet<T>& packet) {
        State& state = states_[packet.slot];
        std::fill_n(packet.limits, packet.size, limit_);
        for (Index q = 0; q < packet.size; ++q) state.best[q] = state.own[q] = tree_.ids()[packet.queries[q]];
    }

    TileMask enter(Packet<T>& packet, Index node, TileMask queries) const {
        return with_lower(states_[packet.slot].own, node, queries);
    }
    TileMask break_ties(const Packet<T>& packet, Index node, TileMask ties) const {
        return with_lower(states_[packet.slot].best, node, ties);
    }

    void take(Packet<T>& packet, Index leaf, const Hits<T>& hits) {
        State& state = states_[packet.slot];
        for_bits(hits.queries, [&, ids = tree_.ids() + tree_[leaf].begin](int q) {
            for_bits(hits.items[q], [&](int item) {
                const T key = hits.keys[q][item];
                if (ids[item] < state.own[q] &&
                    std::pair(key, ids[item]) < std::pair(packet.limits[q], state.best[q])) {
                    packet.limits[q] = key, state.best[q] = ids[item];
                }
            });
        });
    }

    void finish(Packet<T>& packet) {
        const State& state = states_[packet.slot];
        for (Index q = 0; q < packet.size; ++q) {
            const bool found = state.best[q] != state.own[q];
            ids_[state.own[q]] = found ? state.best[q] : -1;
            distances_[state.own[q]] = found ? index_.to_distance(packet.limits[q]) : INFINITY;
        }
    }

  private:
    struct State {
        Id own[kTile], best[kTile];
    };

    TileMask with_lower(const Id* ids, Index node, TileMask queries) const {
        for_bits(queries, [&](int q) { queries ^= TileMask{ids[q] <= tree_[node].least_id} << q; });
        return queries;
    }

    const SearchIndex<T>& index_;
    const Tree& tree_;
    const T limit_;
    Index* const ids_;
    T* const distances_;
    std::vector<Apart<State>> states_;
};

}  // namespace

template <class T>
void knn(const SearchIndex<T>& index, const Space<T>* space, double radius, Matrix<T> distances, Matrix<Index> ids,
         const Context& context) {
    const Queries<T> queries(index, space, context);
    const Index k = ids.columns;
    context.begin("neighbours", ids.rows);
    nearest_k(index, queries, k, k, index.to_key(radius), context, [&](Id query, auto neighbor) {
        const Id row = queries.row(index, query), coming = space ? row : index.tree().ids()[query + 8];
        for (const Index i : {Index{0}, k - 1})
            __builtin_prefetch(distances[coming] + i, 1), __builtin_prefetch(ids[coming] + i, 1);
        for (Index i = 0; i < k; ++i)
            distances[row][i] = neighbor(i).key(), ids[row][i] = neighbor(i).found() ? neighbor(i).id() : -1;
    });
    parallel_ranges(context, ids.rows * k, 1 << 15, [&](Range range, int) {
        index.to_distances({distances.data + range.begin, distances.data + range.end});
    });
}

template <class T>
void count_within(const SearchIndex<T>& index, const Space<T>* space, double radius, Index step, Index* counts,
                  const Context& context) {
    std::vector<Id> sample;
    for (Index i = 0; step > 1 && i < (space ? space->size() : index.size()); i += step) sample.push_back(i);
    const Queries<T> queries =
        step > 1 ? Queries<T>(space, {sample.data(), std::ssize(sample)}) : Queries<T>(index, space, context);
    context.begin("counting", queries.chosen.size());
    const auto emit = [&](Id query, double count) { counts[queries.row(index, query)] = count; };
    search(index, queries, BallWeights(index.tree(), {}, index.to_key(radius), INFINITY, context, emit), context);
}

template <class T, class Column>
void list_within(const SearchIndex<T>& index, const Space<T>* space, double radius, const Index* starts, Column* ids,
                 T* distances, const Context& context) {
    const Queries<T> queries(index, space, context);
    context.begin("neighbours", queries.chosen.size());
    search(index, queries, Lister(index, queries, index.to_key(radius), starts, ids, distances), context);
}

template <class T>
void core_distances(const SearchIndex<T>& index, Index min_samples, T* distances, const Context& context) {
    const Buffer<T> keys =
        core_keys(index, min_samples, {}, std::numeric_limits<T>::max(), 1, context, [](Id, auto) {});
    parallel_each(context, index.size(),
                  [&](Index position) { distances[index.tree().ids()[position]] = index.to_distance(keys[position]); });
}

template <class T>
void nearest_earlier(const SearchIndex<T>& index, double radius, Index* ids, T* distances, const Context& context) {
    context.begin("neighbours", index.size());
    search(index, Queries<T>(index, nullptr, context), NearestEarlier(index, index.to_key(radius), ids, distances),
           context);
}

#define INSTANTIATE(T)                                                                                                \
    template void knn(const SearchIndex<T>&, const Space<T>*, double, Matrix<T>, Matrix<Index>, const Context&);      \
    template void count_within(const SearchIndex<T>&, const Space<T>*, double, Index, Index*, const Context&);        \
    template void list_within(const SearchIndex<T>&, const Space<T>*, double, const Index*, Id*, T*, const Context&); \
    template void list_within(const SearchIndex<T>&, const Space<T>*, double, const Index*, Index*, T*,               \
                              const Context&);                                                                        \
    template void core_distances(const SearchIndex<T>&, Index, T*, const Context&);                                   \
    template void nearest_earlier(const SearchIndex<T>&, double, Index*, T*, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
