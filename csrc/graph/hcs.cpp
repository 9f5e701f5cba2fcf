#include <queue>

#include "core/disjoint_sets.hpp"
#include "graph/communities.hpp"

namespace clusterkit {
namespace {

struct Link {
    Id other, count;
};
using Multigraph = std::vector<std::vector<Link>>;

/// One side of a minimum cut of a connected graph (Nagamochi and Ibaraki, 1992).
///
/// In an order that always takes the vertex most attached to those before, an edge whose end is by then attached as
/// strongly as the best cut so far lies across no better one, and is contracted.
std::vector<char> minimum_cut(Multigraph graph, const Context& context) {
    std::vector<Id> nodes(graph.size());  // Of each first vertex.
    std::iota(nodes.begin(), nodes.end(), 0);
    std::vector<char> side(graph.size());
    for (Index best = INT64_MAX; graph.size() > 1 && best > 1;) {
        const Id n = graph.size();
        std::vector<Index> degrees(n), attached(n);
        for (Id v = 0; v < n; ++v) {
            for (const Link& link : graph[v]) degrees[v] += link.count;
        }
        if (const Id lightest = std::ranges::min_element(degrees) - degrees.begin(); degrees[lightest] < best)
            best = degrees[lightest],
            std::ranges::transform(nodes, side.begin(), [&](Id node) { return node == lightest; });

        DisjointSets sets(n);
        std::vector<Id> ranks(n, n);
        std::priority_queue<std::pair<Index, Id>> heap;
        heap.push({0, 0});
        Id taken = 0, prefix = 0;
        for (Index cut = 0; !heap.empty();) {
            const Id v = heap.top().second;
            heap.pop();
            if (ranks[v] < n) continue;
            if (taken % 1024 == 0) context.check();
            ranks[v] = taken++, cut += degrees[v] - 2 * attached[v];
            if (taken < n && cut < best) best = cut, prefix = taken;
            for (const auto [other, count] : graph[v]) {
                if (ranks[other] < n) continue;
                const Index before = attached[other];
                attached[other] += count;
                // Beyond the best cut, more attachment need not bring a vertex forward (Henzinger and others, 2019).
                if (before < best) heap.push({std::min(attached[other], best), other});
                if (attached[other] >= best) sets.unite(v, other);
            }
        }
        if (prefix) std::ranges::transform(nodes, side.begin(), [&](Id node) { return ranks[node] < prefix; });

        std::vector<Id> merged(n), places(n, -1), order(n);
        for (Id v = 0; v < n; ++v) merged[v] = sets.find(v), order[v] = v;
        Multigraph smaller(number_by_appearance<Id>(merged, n).size());
        std::ranges::sort(order, {}, [&](Id v) { return merged[v]; });
        for (const Id v : order) {
            if (v % 4096 == 4095) context.check();
            std::vector<Link>& links = smaller[merged[v]];
            for (const auto [end, count] : graph[v]) {
                const Id other = merged[end];
                if (other == merged[v]) continue;
                Id& place = places[other];
                if (place < 0 || place >= std::ssize(links) || links[place].other != other)
                    place = links.size(), links.push_back({other, 0});
                links[place].count += count;
            }
        }
        for (Id& node : nodes) node = merged[node];
        graph = std::move(smaller);
    }
    return side;
}

class Splitter {
  public:
    Splitter(const Graph& graph, Id* labels, const Context& context)
        : graph_(graph), labels_(labels), context_(context), places_(graph.rows, -1) {}

    void run() {
        stack_.emplace_back(graph_.rows), std::iota(stack_[0].begin(), stack_[0].end(), 0);
        std::fill_n(labels_, graph_.rows, -1);
        context_.begin("cutting", graph_.rows);
        while (!stack_.empty()) {
            const std::vector<Id> vertices = std::move(stack_.back());
            stack_.pop_back();
            vertices.size() < 3 ? context_.advance(vertices.size()) : split(vertices);
        }
        number_by_appearance<Id>({labels_, labels_ + graph_.rows}, graph_.rows);
    }

  private:
    void split(const std::vector<Id>& vertices) {
        const Id n = vertices.size();
        Multigraph inner(n);
        for (Id v = 0; v < n; ++v) places_[vertices[v]] = v;
        for (Id v = 0; v < n; ++v) {
            if (v % 4096 == 4095) context_.check();
            inner[v].reserve(graph_.entries(vertices[v]).size());
            for (const Id other : neighbors_of(graph_, vertices[v])) {
                if (places_[other] >= 0) inner[v].push_back({places_[other], 1});
            }
        }
        for (const Id vertex : vertices) places_[vertex] = -1;
        context_.check();
        if (std::ranges::all_of(inner, [&](const auto& links) { return 2 * std::ssize(links) > n; })) {
            for (const Id vertex : vertices) labels_[vertex] = vertices[0];
            return context_.advance(n);
        }
        std::vector<Id> parts = without_bridges(inner);
        if (std::ranges::max(parts) == 0) std::ranges::copy(minimum_cut(std::move(inner), context_), parts.begin());
        const Index first = stack_.size();
        stack_.resize(first + std::ranges::max(parts) + 1);
        for (Id v = 0; v < n; ++v) stack_[first + parts[v]].push_back(vertices[v]);
    }

    /// The parts that are left when every cut of one edge or none is made, in one depth-first search.
    std::vector<Id> without_bridges(const Multigraph& graph) const {
        const Id n = graph.size();
        std::vector<Id> parts(n), depths(n, -1), reaches(n), next(n), path, open;
        Id count = 0;
        const auto enter = [&](Id v) { reaches[v] = depths[v] = path.size(), path.push_back(v), open.push_back(v); };
        for (Id root = 0; root < n; ++root) {
            if (depths[root] < 0) enter(root);
            while (!path.empty()) {
                const Id v = path.back();
                if (next[v] < std::ssize(graph[v])) {
                    const Id other = graph[v][next[v]++].other;
                    if (depths[other] < 0) {
                        enter(other);
                    } else if (depths[other] < depths[v] - 1) {
                        reaches[v] = std::min(reaches[v], depths[other]);
                    }
                    continue;
                }
                if (v % 4096 == 4095) context_.check();
                path.pop_back();
                if (reaches[v] < depths[v]) {
                    reaches[path.back()] = std::min(reaches[path.back()], reaches[v]);
                    continue;
                }
                for (Id last = -1; last != v; open.pop_back()) parts[last = open.back()] = count;
                ++count;
            }
        }
        return parts;
    }

    const Graph& graph_;
    Id* const labels_;
    const Context& context_;
    std::vector<Id> places_;
    std::vector<std::vector<Id>> stack_;
};

}  // namespace

void highly_connected(const Graph& graph, Id* labels, const Context& context) {
    Splitter(graph, labels, context).run();
}

}  // namespace clusterkit
