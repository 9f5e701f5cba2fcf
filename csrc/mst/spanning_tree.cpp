#include "mst/spanning_tree.hpp"

#include <numeric>

#include "core/disjoint_sets.hpp"
#include "mst/boruvka.hpp"
#include "neighbors/balls.hpp"
#include "neighbors/frontier.hpp"

namespace clusterkit {
namespace {

/// Edges between positions, weighed in keys.
template <class T>
struct EdgeRule {
    static constexpr bool kTiesMatter = true;
    const Id* ids;
    const T* cores;

    T floor(Id from) const { return cores[from]; }
    Edge offer(Id from, Id to, T key) const {
        return Edge::between(ids[from], ids[to], std::max({key, cores[from], cores[to]}));
    }
};

template <class T>
std::vector<Edge> prim(const SearchIndex<T>& index, const NeighborLists<T>& lists, EdgeRule<T> rule,
                       const Context& context) {
    Frontier frontier(index, lists, rule, std::numeric_limits<T>::max(), context);
    std::vector<Edge> edges;
    context.begin("spanning", index.size());
    for (Index step = 0; step < index.size(); ++step, context.advance()) {
        const Id position = frontier.next();
        if (frontier.source(position) >= 0) edges.push_back(frontier.offer(position));
    }
    return edges;
}

template <class T>
std::vector<Edge> kruskal(const SearchIndex<T>& index, EdgeRule<T> rule, const Context& context) {
    std::vector<Apart<std::vector<Edge>>> found(context.threads());
    const auto list = [&](const Packet<T>& packet, int q, Id position, T key) {
        const Edge edge = rule.offer(packet.queries[q], position, key);
        if (packet.queries[q] < position && edge.weight < INFINITY) found[packet.slot].push_back(edge);
    };
    context.begin("listing edges", index.size());
    search(index, Queries<T>(index, nullptr, context), EveryHit(index.tree(), std::numeric_limits<T>::max(), list),
           context);
    std::vector<Edge> all, edges;
    for (std::vector<Edge>& part : found) all.insert(all.end(), part.begin(), part.end()), part = std::vector<Edge>();
    sort_edges(all, context);
    DisjointSets sets(index.size());
    for (Index i = 0; i < std::ssize(all) && std::ssize(edges) < index.size() - 1; ++i) {
        if (sets.unite(all[i].low, all[i].high)) edges.push_back(all[i]);
        if (i % (1 << 20) == 0) context.check();
    }
    return edges;
}

/// Up to this many items, a matrix of all their keys is quicker than lists of neighbours.
constexpr Index kMostInMatrix = 128;

/// By position.
template <class T>
Buffer<T> all_keys(const SearchIndex<T>& index) {
    const Tree& tree = index.tree();
    const Index n = index.size();
    const std::unique_ptr<Scanner<T>> scanner = index.scanner();
    Buffer<T> keys(n * n, INFINITY);
    Packet<T> packet;
    Hits<T> hits;
    std::ranges::fill(packet.limits, std::numeric_limits<T>::max());
    for (Index a = 0; a < tree.leaf_count(); ++a) {
        const Node& own = tree[packet.own_leaf = tree.leaf(a)];
        std::iota(packet.queries, packet.queries + (packet.size = own.size()), own.begin);
        scanner->load(packet);
        for (Index b = a; b < tree.leaf_count(); ++b) {
            const Node& leaf = tree[tree.leaf(b)];
            scanner->scan(leaf, first_bits(packet.size), packet.limits, nullptr, hits);
            scanner->confirm(leaf, packet.limits, nullptr, hits);
            for_bits(hits.queries, [&](int q) {
                T *const across = &keys[(own.begin + q) * n + leaf.begin], *const down =
                                                                               &keys[leaf.begin * n + own.begin + q];
                for_bits(hits.items[q], [&](int item) { across[item] = down[item * n] = hits.keys[q][item]; });
            });
        }
    }
    return keys;
}

/// Prim's algorithm under plain distances.
template <class T>
std::vector<Edge> span_in_matrix(const SearchIndex<T>& index) {
    const Index n = index.size();
    const Id* const ids = index.tree().ids();
    const Buffer<T> keys = all_keys(index);
    Id waiting[kMostInMatrix], sources[kMostInMatrix] = {};
    T offers[kMostInMatrix];
    std::iota(waiting, waiting + n, 0), std::fill_n(offers, n, INFINITY);
    const auto edge = [&](Index i, Id source) { return Edge::between(ids[waiting[i]], ids[source], offers[i]); };
    std::vector<Edge> edges;
    for (Index left = n - 1, last = left; left > 0; --left) {
        const T* const line = &keys[last * n];
        for (Index i = 0; i < left; ++i) {
            const T key = line[waiting[i]];
            if (key == offers[i] && edge(i, last) < edge(i, sources[i])) sources[i] = last;
            sources[i] += (key < offers[i]) * (last - sources[i]), offers[i] = std::min(key, offers[i]);
        }
        Index best = simd::typed<T>().argmin(offers, left);
        for (Index i = best + 1; i < left; ++i) {
            if (offers[i] == offers[best] && edge(i, sources[i]) < edge(best, sources[best])) best = i;
        }
        if (offers[best] < INFINITY) edges.push_back(edge(best, sources[best]));
        last = std::exchange(waiting[best], waiting[left - 1]);
        offers[best] = offers[left - 1], sources[best] = sources[left - 1];
    }
    return edges;
}

/// Weighed in keys.
template <class T>
std::vector<Edge> span_by_searches(const SearchIndex<T>& index, MstAlgorithm algorithm,
                                   const Reachability& reachability, double* core_distances, const Context& context) {
    const Index n = index.size();
    const Index min_samples = reachability.min_samples;
    const double alpha = reachability.alpha;
    NeighborLists<T> lists(n, min_samples <= 6 && index.tree().leaf_size() < kTile ? 8 : 16);
    const auto keep = [&](Id position, auto neighbor) { lists.set(position, neighbor); };
    const Buffer<T> cores = core_keys(index, min_samples, reachability.weights, std::numeric_limits<T>::max(),
                                      lists.width, context, keep, &lists.pruning);
    // Stretching the cores, and shrinking every weight at the end, is the same as shrinking the distances.
    parallel_each(context, n, [&](Index position) {
        if (alpha != 1) cores[position] = index.stretch(cores[position], alpha);
        if (core_distances) core_distances[index.tree().ids()[position]] = index.to_distance(cores[position]) / alpha;
    });
    const EdgeRule<T> rule{index.tree().ids(), cores.data()};
    return algorithm == MstAlgorithm::kPrim ? prim(index, lists, rule, context)
           : algorithm == MstAlgorithm::kKruskal
               ? kruskal(index, rule, context)
               : boruvka(index, std::move(lists), cores.data(), reachability.plain(), context);
}

}  // namespace

template <class T>
std::vector<Edge> spanning_tree(const SearchIndex<T>& index, MstAlgorithm algorithm, const Reachability& reachability,
                                double* core_distances, const Context& context) {
    const bool small = index.size() <= kMostInMatrix && index.costs().box > 0 && index.space().cost() < 10'000;
    std::vector<Edge> edges = small && reachability.plain() && !core_distances && algorithm == MstAlgorithm::kBoruvka
                                  ? span_in_matrix(index)
                                  : span_by_searches(index, algorithm, reachability, core_distances, context);
    parallel_each(context, edges.size(),
                  [&](Index i) { edges[i].weight = index.to_distance(edges[i].weight) / reachability.alpha; });
    sort_edges(edges, context);
    return edges;
}

template std::vector<Edge> spanning_tree(const SearchIndex<float>&, MstAlgorithm, const Reachability&, double*,
                                         const Context&);
template std::vector<Edge> spanning_tree(const SearchIndex<double>&, MstAlgorithm, const Reachability&, double*,
                                         const Context&);

}  // namespace clusterkit
