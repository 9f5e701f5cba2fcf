#include "hierarchical/mutual_neighbors.hpp"

#include "core/sort.hpp"

namespace clusterkit {

std::vector<Edge> mutual_neighbor_edges(Matrix<const Index> ids, Matrix<const double> distances, Index most,
                                        const Context& context) {
    struct Pair {
        Edge edge;
        Index sum;
        bool operator<(const Pair& other) const { return edge < other.edge; }
    };
    const Index k = ids.columns, grain = grain_for(k * k + 100 * k);
    const auto rank = [&](Index of, Index among) {
        Index others = 1;
        for (Index i = 0; i < k; others += ids[among][i++] != among) {
            if (ids[among][i] == of) return others;
        }
        return most;
    };
    std::vector<std::vector<Pair>> parts(ceil_div(ids.rows, grain));
    parallel_ranges(context, ids.rows, grain, [&](Range range, int) {
        std::vector<Pair>& found = parts[range.begin / grain];
        for (Index u = range.begin; u < range.end; ++u) {
            if (distances[u][0] == 0 && ids[u][0] < u) found.push_back({Edge::between(u, ids[u][0], 0), 0});
            for (Index i = 0; i < k; ++i) {
                const Index v = ids[u][i], sum = v > u ? rank(v, u) + rank(u, v) : most + 1;
                if (sum <= most) found.push_back({Edge::between(u, v, distances[u][i]), sum});
            }
        }
    });
    std::vector<Pair> pairs;
    for (std::vector<Pair>& part : parts)
        pairs.insert(pairs.end(), part.begin(), part.end()), part = std::vector<Pair>();
    sort_by_key<Pair>(context, pairs, [](const Pair& pair) { return std::bit_cast<std::uint64_t>(pair.edge.weight); });
    std::vector<Edge> edges(pairs.size());
    counting_sort(
        context, pairs.size(), most + 1, [&](Index i) { return pairs[i].sum; },
        [&](Index i, Index place) { edges[place] = {double(pairs[i].sum), pairs[i].edge.low, pairs[i].edge.high}; });
    return edges;
}

}  // namespace clusterkit
