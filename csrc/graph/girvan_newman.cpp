#include <cmath>
#include <queue>
#include <set>
#include <stdexcept>
#include <utility>

#include "core/disjoint_sets.hpp"
#include "core/parallel.hpp"
#include "graph/communities.hpp"

namespace clusterkit {
namespace {

constexpr double kTie = 1e-9;

/// A connected piece of what is left. Its edges, whose weights are lengths, join places among its rising vertices.
struct Piece {
    std::vector<Id> vertices;
    std::vector<Edge> edges;
    std::vector<double> betweenness;
};

/// Brandes's (2001) count of shortest paths, from one source at a time.
class PathCounter {
  public:
    struct Arc {
        Id other, edge;
    };

    PathCounter(const Piece& piece, const std::vector<Index>& starts, const std::vector<Arc>& arcs, bool weighted)
        : piece_(piece),
          starts_(starts),
          arcs_(arcs),
          weighted_(weighted),
          n_(piece.vertices.size()),
          depths_(n_),
          order_(n_ + 1),
          lengths_(n_),
          paths_(n_),
          shares_(n_),
          steps_(arcs.size() + 1) {}

    void add(Id source, double* betweenness) {
        const Index count = weighted_ ? search_by_length(source) : search_by_steps(source);
        std::ranges::fill(paths_, 0), paths_[source] = 1;
        for (const Step& step : Span<const Step>(steps_).first(count)) paths_[step.to] += paths_[step.from];
        // A vertex's share is the number of pairs that each path to it carries, its own pair included.
        for (Id v = 0; v < n_; ++v) shares_[v] = 1 / paths_[v];
        for (Index i = count; i-- > 0;) {
            const auto [from, to, edge] = steps_[i];
            shares_[from] += shares_[to], betweenness[edge] += paths_[from] * shares_[to];
        }
    }

  private:
    struct Step {
        Id from, to, edge;
    };

    // These list the edges on shortest paths, so that all into a vertex come before any out of it.

    Index search_by_steps(Id source) {
        std::ranges::fill(depths_, n_);
        Id *last = order_.data(), *const depths = depths_.data();
        Step* step = steps_.data();
        depths[*last++ = source] = 0;
        for (const Id* next = order_.data(); next < last; ++next) {
            const Id v = *next, deeper = depths[v] + 1;
            if (last == &order_[n_] && deeper > depths[last[-1]]) break;
            for (const auto [other, edge] : Span<const Arc>(&arcs_[starts_[v]], starts_[v + 1] - starts_[v])) {
                const Id depth = depths[other];
                *last = other, last += depth > deeper, depths[other] = std::min(depth, deeper);
                *step = {v, other, edge}, step += depth >= deeper;
            }
        }
        return step - steps_.data();
    }

    Index search_by_length(Id source) {
        std::ranges::fill(lengths_, INFINITY), std::ranges::fill(depths_, false);
        Index count = 0;
        for (heap_.push({lengths_[source] = 0, source}); !heap_.empty();) {
            const Id v = heap_.top().second;
            heap_.pop();
            if (std::exchange(depths_[v], true)) continue;
            for (const auto [other, edge] : Span<const Arc>(&arcs_[starts_[v]], starts_[v + 1] - starts_[v])) {
                const double length = piece_.edges[edge].weight;
                steps_[count] = {other, v, edge};
                count += depths_[other] & (lengths_[other] + length <= lengths_[v] * (1 + 1e-12));
                if (lengths_[v] + length < lengths_[other])
                    heap_.push({-(lengths_[other] = lengths_[v] + length), other});
            }
        }
        return count;
    }

    const Piece& piece_;
    const std::vector<Index>& starts_;
    const std::vector<Arc>& arcs_;
    const bool weighted_;
    const Id n_;
    std::vector<Id> depths_, order_;
    std::vector<double> lengths_, paths_, shares_;
    std::vector<Step> steps_;
    std::priority_queue<std::pair<double, Id>> heap_;
};

void measure(Piece& piece, const Context& context) {
    const Index n = piece.vertices.size(), m = piece.edges.size();
    std::vector<Index> starts(n + 2);
    std::vector<PathCounter::Arc> arcs(2 * m);
    for (const Edge& edge : piece.edges) ++starts[edge.low + 2], ++starts[edge.high + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Id e = 0; const auto& [length, low, high] : piece.edges)
        arcs[starts[low + 1]++] = {high, e}, arcs[starts[high + 1]++] = {low, e}, ++e;
    const bool weighted =
        std::ranges::any_of(piece.edges, [&](const Edge& edge) { return edge.weight != piece.edges[0].weight; });
    const Index grain = std::max(grain_for(8 * m), ceil_div(n, 32));
    std::vector<std::vector<double>> sums(ceil_div(n, grain));
    PerWorker<PathCounter> counters(context, [&] { return PathCounter(piece, starts, arcs, weighted); });
    parallel_ranges(context, n, grain, [&](Range sources, int worker) {
        std::vector<double>& own = sums[sources.begin / grain] = std::vector<double>(m);
        for (Index source = sources.begin; source < sources.end; ++source) {
            counters[worker].add(source, own.data());
            if (m > 2000 || source == sources.begin) context.check();
        }
    });
    piece.betweenness.assign(m, 0);
    for (const std::vector<double>& some : sums) {
        for (Index e = 0; e < m; ++e) piece.betweenness[e] += some[e] / 2;
    }
    if (!std::isfinite(std::reduce(piece.betweenness.begin(), piece.betweenness.end())))
        throw std::invalid_argument("The graph has too many equally short paths to count in float64.");
}

/// The connected parts of a piece.
std::vector<Piece> divide(Piece whole) {
    const Id n = whole.vertices.size();
    DisjointSets sets(n);
    for (const Edge& edge : whole.edges) sets.unite(edge.low, edge.high);
    std::vector<Id> parts(n), places(n);
    for (Id v = 0; v < n; ++v) parts[v] = sets.find(v);
    std::vector<Piece> pieces(number_by_appearance<Id>(parts, n).size());
    for (Id v = 0; v < n; ++v)
        places[v] = pieces[parts[v]].vertices.size(), pieces[parts[v]].vertices.push_back(whole.vertices[v]);
    for (const auto& [length, low, high] : whole.edges)
        pieces[parts[low]].edges.push_back({length, places[low], places[high]});
    return pieces;
}

}  // namespace

Division girvan_newman(const Graph& graph, const double* degrees, const Context& context) {
    Piece all{std::vector<Id>(graph.rows), {}, {}};
    for (Id v = 0; v < graph.rows; ++v) {
        all.vertices[v] = v;
        for (Index at = graph.first_from(v, v); at < graph.starts[v + 1]; ++at)
            all.edges.push_back({1 / graph.values[at], v, graph.indices[at]});
    }
    context.begin("removing edges", all.edges.size());

    // Each piece waits under its first vertex, in a queue of its best edges by minus their betweenness.
    std::vector<Piece> pieces(graph.rows);
    std::vector<Id> homes(graph.rows), chosen(graph.rows);
    std::set<Edge> queue;
    const auto enqueue = [&](Piece piece) {
        const Id home = piece.vertices[0];
        for (const Id vertex : piece.vertices) homes[vertex] = home;
        if (piece.edges.empty()) return;
        measure(piece, context);
        const double most = std::ranges::max(piece.betweenness);
        chosen[home] =
            std::ranges::find_if(piece.betweenness, [&](double value) { return value >= most * (1 - kTie); }) -
            piece.betweenness.begin();
        const Edge& edge = piece.edges[chosen[home]];
        queue.insert({-most, piece.vertices[edge.low], piece.vertices[edge.high]});
        pieces[home] = std::move(piece);
    };
    for (Piece& piece : divide(std::move(all))) enqueue(std::move(piece));

    Division division;
    for (; !queue.empty(); context.advance()) {
        auto first = queue.begin();
        const double bar = first->weight * (1 - kTie);
        for (auto rival = first;
             (rival = queue.upper_bound({rival->weight, INT32_MAX, INT32_MAX})) != queue.end() && rival->weight <= bar;)
            first = std::pair(rival->low, rival->high) < std::pair(first->low, first->high) ? rival : first;
        const Edge edge = queue.extract(first).value();
        Piece piece = std::move(pieces[homes[edge.low]]);
        piece.edges.erase(piece.edges.begin() + chosen[homes[edge.low]]);
        std::vector<Piece> parts = divide(std::move(piece));
        if (parts.size() == 2) {
            double volumes[2] = {}, cut = 0;
            for (const int side : {0, 1}) {
                for (const Id v : parts[side].vertices) volumes[side] += degrees[v], homes[v] = parts[side].vertices[0];
            }
            for (const Id v : parts[1].vertices) {
                for (Index at = graph.starts[v]; at < graph.starts[v + 1]; ++at)
                    cut += graph.values[at] * (homes[graph.indices[at]] == parts[0].vertices[0]);
            }
            division.splits.push_back(division.removed.size()), division.cuts.push_back(cut),
                division.volume_products.push_back(volumes[0] * volumes[1]);
        }
        division.removed.push_back({-edge.weight, edge.low, edge.high});
        for (Piece& part : parts) enqueue(std::move(part));
    }
    return division;
}

}  // namespace clusterkit
