#include <random>
#include <utility>

#include "core/disjoint_sets.hpp"
#include "core/parallel.hpp"
#include "graph/communities.hpp"

namespace clusterkit {
namespace {

/// Sums strengths by community, and lists the communities met.
class Tally {
  public:
    explicit Tally(Index size) : sums_(size), met_(size + 1) {}

    void add(Id community, double strength) {
        met_[count_] = community, count_ += sums_[community] == 0;
        sums_[community] += strength;
    }
    double operator[](Id community) const { return sums_[community]; }

    /// Calls `visit(community, sum)` for each, and forgets them.
    template <class Visit>
    void drain(Visit visit) {
        for (const Id community : Span<const Id>(met_.data(), std::exchange(count_, 0)))
            visit(community, std::exchange(sums_[community], 0));
    }

  private:
    std::vector<double> sums_;
    std::vector<Id> met_;
    Index count_ = 0;
};

/// The members of each group, in the given order.
Lists group(const std::vector<Id>& order, const std::vector<Id>& groups, Index count) {
    Lists lists{std::vector<Id>(order.size()), std::vector<Index>(count + 2)};
    for (const Id v : order) ++lists.starts[groups[v] + 2];
    std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
    for (const Id v : order) lists.items[lists.starts[groups[v] + 1]++] = v;
    lists.starts.pop_back();
    return lists;
}

class Leiden {
  public:
    Leiden(const Graph& graph, double rate, std::uint32_t seed, const Context& context)
        : rate_(rate), random_(seed), context_(context), tallies_(context, [n = graph.rows] { return Tally(n); }) {}

    /// Improves the labels; false if no vertex moved.
    bool pass(Graph graph, std::vector<double> degrees, Span<Id> labels) {
        std::vector<Id> communities(labels.begin(), labels.end());
        std::iota(labels.begin(), labels.end(), 0);  // For now, each vertex's node on the present level.
        Level level;
        bool moved = false;
        for (;;) {
            std::vector<Id> order(graph.rows);
            for (Id v = 0; v < graph.rows; ++v) {
                const Id place = std::uint64_t{random_()} * (v + 1) >> 32;
                order[v] = order[place], order[place] = v;
            }
            moved |= move_nodes(graph, degrees, order, communities);
            const Index count = number_by_appearance<Id>(communities, graph.rows).size();
            if (count == graph.rows) break;
            std::vector<Id> parts = refine(graph, degrees, group(order, communities, count), communities);
            Index size = number_by_appearance<Id>(parts, graph.rows).size();
            if (size == graph.rows) parts = communities, size = count;
            const Lists members = group(order, parts, size);
            std::vector<double> sums(size);
            std::vector<Id> above(size);
            for (Id v = 0; v < graph.rows; ++v) sums[parts[v]] += degrees[v], above[parts[v]] = communities[v];
            for (Id& node : labels) node = parts[node];
            level = contract(graph, members, parts), degrees = std::move(sums), communities = std::move(above);
            graph = {level.strengths.data(), level.links.items.data(), level.links.starts.data(), size, size};
        }
        return moved;
    }

  private:
    struct Level {
        Lists links;
        std::vector<double> strengths;
    };

    /// Moves each node to its best community. Those beside a node that moved are visited again.
    bool move_nodes(const Graph& graph, const std::vector<double>& degrees, std::vector<Id> queue,
                    std::vector<Id>& communities) {
        const Index n = graph.rows;
        std::vector<double> volumes(n);
        std::vector<Id> sizes(n), unused;
        for (Id v = 0; v < n; ++v) volumes[communities[v]] += degrees[v], ++sizes[communities[v]];
        for (Id c = 0; c < n; ++c) {
            if (sizes[c] == 0) unused.push_back(c);
        }
        std::vector<char> queued(n, true);
        Tally& tally = tallies_[0];
        bool moved = false;
        for (std::vector<Id> next; !queue.empty(); queue.swap(next), next.clear()) {
            for (Index i = 0, size = queue.size(); i < size; ++i) {
                if (i % 1024 == 0) context_.check();
                __builtin_prefetch(graph.starts + queue[std::min(i + 8, size - 1)]);
                const Index coming = graph.starts[queue[std::min(i + 4, size - 1)]];
                for (const Index line : {0, 8, 16})
                    __builtin_prefetch(graph.values + coming + line), __builtin_prefetch(graph.indices + coming + line);
                const Id v = queue[i], old = communities[v];
                queued[v] = false;
                for (Index at = graph.starts[v]; at < graph.starts[v + 1]; ++at)
                    tally.add(communities[graph.indices[at]], graph.values[at]);
                const double pull = rate_ * degrees[v];
                volumes[old] -= degrees[v];
                Id best = old;
                double most = tally[old] - pull * volumes[old] + 1e-11 * degrees[v];
                if (most < 0 && sizes[old] > 1) best = unused.back(), most = 0;
                tally.drain([&](Id community, double strength) {
                    const double gain = strength - pull * volumes[community];
                    best = gain > most ? community : best, most = std::max(most, gain);
                });
                volumes[best] += degrees[v];
                if (best == old) continue;
                if (sizes[best]++ == 0) unused.pop_back();
                if (--sizes[old] == 0) unused.push_back(old), volumes[old] = 0;
                communities[v] = best, moved = true;
                for (const Id other : neighbors_of(graph, v)) {
                    if (!queued[other] && communities[other] != best) queued[other] = true, next.push_back(other);
                }
            }
        }
        return moved;
    }

    /// Within each community, lone nodes join the best part. Both must be well connected to the rest of it.
    std::vector<Id> refine(const Graph& graph, const std::vector<double>& degrees, const Lists& members,
                           const std::vector<Id>& communities) {
        std::vector<Id> parts(graph.rows);
        std::iota(parts.begin(), parts.end(), 0);
        std::vector<double> volumes = degrees, outward(graph.rows);
        std::vector<char> grown(graph.rows);
        parallel_ranges(context_, members.size(), ceil_div(members.size(), 64), [&](Range range, int worker) {
            Tally& tally = tallies_[worker];
            for (Id community = range.begin; community < range.end; ++community) {
                double volume = 0;
                for (const Id v : members[community]) {
                    double inside = 0;
                    for (Index at = graph.starts[v]; at < graph.starts[v + 1]; ++at)
                        inside += graph.values[at] * (communities[graph.indices[at]] == community);
                    volume += degrees[v], outward[v] = inside;
                }
                const auto connected = [&](Id part) {
                    return outward[part] >= rate_ * volumes[part] * (volume - volumes[part]);
                };
                for (const Id v : members[community]) {
                    if (grown[v] || !connected(v)) continue;
                    for (Index at = graph.starts[v]; at < graph.starts[v + 1]; ++at) {
                        if (communities[graph.indices[at]] == community)
                            tally.add(parts[graph.indices[at]], graph.values[at]);
                    }
                    double most = 0, link = 0;
                    tally.drain([&](Id part, double strength) {
                        const double gain = strength - rate_ * degrees[v] * volumes[part];
                        if (gain > most && connected(part)) most = gain, link = strength, parts[v] = part;
                    });
                    if (const Id part = parts[v]; part != v)
                        volumes[part] += degrees[v], outward[part] += outward[v] - 2 * link, grown[part] = true;
                }
                context_.check();
            }
        });
        return parts;
    }

    Level contract(const Graph& graph, const Lists& members, const std::vector<Id>& parts) {
        const Index grain = std::max<Index>(ceil_div(members.size(), 32), 64);
        std::vector<Level> chunks(ceil_div(members.size(), grain));
        parallel_ranges(context_, members.size(), grain, [&](Range range, int worker) {
            Level chunk;
            Tally& tally = tallies_[worker];
            for (Id part = range.begin; part < range.end; ++part) {
                for (const Id v : members[part]) {
                    for (Index at = graph.starts[v]; at < graph.starts[v + 1]; ++at)
                        tally.add(parts[graph.indices[at]], graph.values[at]);
                }
                tally.drain([&](Id other, double strength) {
                    if (other != part) chunk.links.items.push_back(other), chunk.strengths.push_back(strength);
                });
                chunk.links.starts.push_back(chunk.strengths.size());
            }
            chunks[range.begin / grain] = std::move(chunk);
        });
        Level level;
        const Index size = std::transform_reduce(chunks.begin(), chunks.end(), Index{0}, std::plus(),
                                                 [](const Level& chunk) { return std::ssize(chunk.strengths); });
        level.links.items.reserve(size), level.strengths.reserve(size);
        for (const Level& chunk : chunks)
            level.links.add(chunk.links),
                level.strengths.insert(level.strengths.end(), chunk.strengths.begin(), chunk.strengths.end());
        return level;
    }

    const double rate_;  ///< The resolution over the sum of the degrees.
    std::mt19937 random_;
    const Context& context_;
    PerWorker<Tally> tallies_;
};

}  // namespace

Index leiden(const Graph& graph, const double* degrees, double resolution, Index passes, std::uint32_t seed, Id* labels,
             const Context& context) {
    const Index n = graph.rows;
    const double volume = std::accumulate(degrees, degrees + n, 0.0);
    Leiden search(graph, volume > 0 ? resolution / volume : 0, seed, context);
    std::iota(labels, labels + n, 0);
    context.begin("passes", passes);
    Index done = 0;
    for (bool moved = true; moved && done < passes; ++done, context.advance())
        moved = search.pass(graph, {degrees, degrees + n}, {labels, labels + n});
    // A level on which nothing could be refined may have merged parts that do not touch. Parting them only gains.
    DisjointSets sets(n);
    parallel_each(context, n, [&](Id v) {
        for (const Id other : neighbors_of(graph, v)) {
            if (other < v && labels[other] == labels[v]) sets.unite(v, other);
        }
    });
    for (Id v = 0; v < n; ++v) labels[v] = sets.find(v);
    number_by_appearance<Id>({labels, labels + n}, n);
    return done;
}

}  // namespace clusterkit
