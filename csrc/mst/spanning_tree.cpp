#include "mst/spanning_tree.hpp"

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

}  // namespace

template <class T>
std::vector<Edge> spanning_tree(const SearchIndex<T>& index, MstAlgorithm algorithm, const Reachability& reachability,
                                double* core_distances, const Context& context) {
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
    std::vector<Edge> edges = algorithm == MstAlgorithm::kPrim ? prim(index, lists, rule, context)
                              : algorithm == MstAlgorithm::kKruskal
                                  ? kruskal(index, rule, context)
                                  : boruvka(index, std::move(lists), cores.data(), reachability.plain(), context);
    parallel_each(context, edges.size(),
                  [&](Index i) { edges[i].weight = index.to_distance(edges[i].weight) / alpha; });
    sort_edges(edges, context);
    return edges;
}

template std::vector<Edge> spanning_tree(const SearchIndex<float>&, MstAlgorithm, const Reachability&, double*,
                                         const Context&);
template std::vector<Edge> spanning_tree(const SearchIndex<double>&, MstAlgorithm, const Reachability&, double*,
                                         const Context&);

}  // namespace clusterkit
