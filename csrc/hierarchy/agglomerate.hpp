#pragma once

// Three orders in which to merge closest clusters. Each works on an *engine* that numbers its clusters below `size()`
// and has:
//
//     bool alive(Id)              Link nearest(Id)              Id merge(Id, Id)    returns the survivor
//
// Each gives its merges as edges between members, which `merge_along` turns into a tree.

#include <cmath>
#include <queue>
#include <utility>

#include "core/context.hpp"
#include "core/edge.hpp"

namespace clusterkit {

enum class Linkage { kSingle, kComplete, kAverage, kWeighted, kCentroid, kMedian, kWard };

/// Whether it works on squared Euclidean distances between centres.
inline bool has_centers(Linkage method) { return method >= Linkage::kCentroid; }
/// Whether a merge never brings clusters closer, so that merges can be found in any order.
inline bool reducible(Linkage method) { return method != Linkage::kCentroid && method != Linkage::kMedian; }

/// A cluster's nearest other; none if the distance is infinite.
struct Link {
    double distance = INFINITY;
    Id other = -1;
};

/// The distances of a pair as seen from its two sides may differ by this factor.
constexpr double kSameDistance = 1 + 1e-13;

/// For any linkage: always the closest pair of all. A cluster is asked again only when its
/// lost partner's distance comes up.
template <class Engine>
void merge_by_heap(Engine& engine, std::vector<Edge>& merges, const Context& context) {
    struct Entry {
        double distance;
        Id cluster, other, asked;
        bool operator<(const Entry& rival) const {
            return std::pair(distance, cluster) > std::pair(rival.distance, rival.cluster);
        }
    };
    std::priority_queue<Entry> heap;
    std::vector<Id> changed(engine.size());  // How many merges had been made when each last did.
    Id made = 0;
    Index asked = 0;
    const auto ask = [&](Id cluster) {
        if (++asked % 16 == 0) context.check();
        if (const Link link = engine.nearest(cluster); link.other >= 0)
            heap.push({link.distance, cluster, link.other, made});
    };
    for (Id cluster = 0; cluster < engine.size(); ++cluster) ask(cluster);
    context.begin("merging", engine.size());
    while (!heap.empty()) {
        const auto [distance, a, b, when] = heap.top();
        heap.pop();
        if (changed[a] > when) continue;
        if (changed[b] > when) {
            ask(a);
            continue;
        }
        merges.push_back(Edge::between(a, b, distance));
        changed[a] = changed[b] = ++made;
        ask(engine.merge(a, b));
        context.advance();
    }
}

/// For a reducible linkage: follows nearest neighbours to a mutual pair, in at most 3n queries. The engine also has
/// `distance(a, b)`.
template <class Engine>
void merge_by_chain(Engine& engine, std::vector<Edge>& merges, const Context& context) {
    std::vector<Id> chain;
    std::vector<char> chained(engine.size());
    context.begin("merging", engine.size());
    for (Id start = 0, asked = 0; start < engine.size();) {
        if (chain.empty()) {
            if (engine.alive(start) && !chained[start]) chain.push_back(start), chained[start] = true;
            if (chain.empty() && ++start) continue;
        }
        if (++asked % 16 == 0) context.check();
        const Id top = chain.back(), before = chain.size() > 1 ? chain.end()[-2] : -1;
        const Link link = engine.nearest(top);
        if (link.other < 0) {  // It stays marked, and so out of later chains.
            chain.pop_back();
            continue;
        }
        const double back = before < 0 ? INFINITY : link.other == before ? link.distance : engine.distance(top, before);
        if (before < 0 || (back > link.distance * kSameDistance && !chained[link.other])) {
            chain.push_back(link.other), chained[link.other] = true;
            continue;
        }
        merges.push_back(Edge::between(top, before, back));
        chain.resize(chain.size() - 2), chained[top] = chained[before] = false;
        const Id kept = engine.merge(top, before);
        if (chain.empty()) chain.push_back(kept), chained[kept] = true;
        context.advance();
    }
}

/// For a reducible linkage: merges all mutual pairs at once, round after round, so that the queries come in batches.
/// The engine has `find_nearest(clusters, links)` instead, which may leave a cluster without a link, and
/// `worthwhile(merged)`, which is asked after each round.
template <class Engine>
void merge_by_rounds(Engine& engine, std::vector<Id> asking, std::vector<Edge>& merges) {
    std::vector<Link> links(engine.size());
    struct Follower {
        Id cluster;
        Index next;
    };
    std::vector<Follower> followers;  // Linked lists of those that have named each cluster.
    std::vector<Index> heads(engine.size(), -1);
    std::vector<Id> rounds(engine.size(), -1), pairs;  // The last in which each merged.
    for (Id round = 0; !asking.empty(); ++round) {
        engine.find_nearest(asking, links);
        pairs.clear();
        for (const Id a : asking) {
            const auto [distance, b] = links[a];
            if (b < 0) continue;
            followers.push_back({a, std::exchange(heads[b], followers.size())});
            // Where distances tie, b may have named another that is no nearer.
            if (rounds[a] == round || rounds[b] == round || links[b].other < 0 ||
                distance > links[b].distance * kSameDistance)
                continue;
            rounds[a] = rounds[b] = round, pairs.insert(pairs.end(), {a, b});
            merges.push_back(Edge::between(a, b, distance));
        }
        asking.clear();
        for (const Id merged : pairs) {
            for (Index i = std::exchange(heads[merged], -1); i >= 0; i = followers[i].next) {
                const Id follower = followers[i].cluster;
                if (engine.alive(follower) && rounds[follower] != round && links[follower].other == merged)
                    asking.push_back(follower), links[follower] = {};
            }
        }
        for (std::size_t i = 0; i < pairs.size(); i += 2) asking.push_back(engine.merge(pairs[i], pairs[i + 1]));
        if (!engine.worthwhile(pairs.size() / 2)) return;
    }
}

/// Puts the merges of a reducible linkage in order of height, each still after those it builds on.
inline void sort_merges(std::vector<Edge>& merges, Index n) {
    std::vector<double> heights(n);  // Rounding can put a merge a little below its parts.
    for (Edge& merge : merges)
        heights[merge.low] = heights[merge.high] = merge.weight =
            std::max({merge.weight, heights[merge.low], heights[merge.high]});
    std::ranges::stable_sort(merges, {}, &Edge::weight);
}

}  // namespace clusterkit
