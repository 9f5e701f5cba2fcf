#include "networks/cliques.hpp"

#include <bit>

#include "core/disjoint_sets.hpp"
#include "core/parallel.hpp"

namespace clusterkit {
namespace {

using Bits = std::vector<std::uint64_t>;

/// Each vertex's neighbours that outlast it, when one of least degree is taken away again and again.
Lists later_neighbors(const Graph& graph) {
    std::vector<Id> degrees(graph.rows), ranks(graph.rows, -1);
    std::vector<std::vector<Id>> buckets(graph.rows);  // By degree, with stale entries.
    for (Id v = 0; v < graph.rows; ++v) buckets[degrees[v] = graph.entries(v).size()].push_back(v);
    for (Id rank = 0, least = 0; rank < graph.rows;) {
        while (buckets[least].empty()) ++least;
        const Id v = buckets[least].back();
        buckets[least].pop_back();
        if (ranks[v] >= 0) continue;
        ranks[v] = rank++, least = std::max(least - 1, 0);
        for (const Id other : neighbors_of(graph, v)) {
            if (ranks[other] < 0) buckets[--degrees[other]].push_back(other);
        }
    }
    Lists later;
    for (Id v = 0; v < graph.rows; ++v) {
        std::ranges::copy_if(neighbors_of(graph, v), std::back_inserter(later.items),
                             [&](Id other) { return ranks[other] > ranks[v]; });
        later.starts.push_back(later.items.size());
    }
    return later;
}

/// Finds the cliques whose first vertex is a given one. Its later neighbours are numbered first, and have bits.
class Finder {
  public:
    Finder(const Graph& graph, const Lists& later, std::atomic<Index>& room, const Context& context)
        : graph_(graph), later_(later), room_(room), context_(context), places_(graph.rows, -1) {}

    void run(Id vertex, Lists& out) {
        const Index size = later_[vertex].size();
        around_.assign(later_[vertex].begin(), later_[vertex].end());
        std::ranges::set_difference(neighbors_of(graph_, vertex), later_[vertex], std::back_inserter(around_));
        words_ = ceil_div(size, 64), rows_.assign(around_.size() * words_, 0);
        for (Id a = 0; a < std::ssize(around_); ++a) places_[around_[a]] = a;
        for (Id a = 0; a < std::ssize(around_); ++a) {
            for (const Id other : later_[around_[a]]) {
                const Id b = places_[other];
                if (b >= 0 && b < size) rows_[a * words_ + b / 64] |= 1ull << b % 64;
                if (b >= 0 && a < size) rows_[b * words_ + a / 64] |= 1ull << a % 64;
            }
        }
        for (const Id other : around_) places_[other] = -1;
        Bits open(words_);
        for (Index a = 0; a < size; ++a) open[a / 64] |= 1ull << a % 64;
        std::vector<Id> closed(around_.size() - size);
        std::iota(closed.begin(), closed.end(), size);
        clique_ = {vertex};
        extend(std::move(open), std::move(closed), out);
    }

  private:
    template <class Visit>
    static void for_each(const Bits& bits, Visit visit) {
        for (std::size_t w = 0; w < bits.size(); ++w) {
            for (std::uint64_t word = bits[w]; word; word &= word - 1) visit(Id(64 * w + std::countr_zero(word)));
        }
    }

    /// `open` may still join the clique; so could `closed`, but the cliques with those have been listed.
    void extend(Bits open, std::vector<Id> closed, Lists& out) {
        if (++calls_ % 64 == 0) context_.check();
        Index size = 0, most = -1, pivot = -1, fewest = INT32_MAX;
        for (const std::uint64_t word : open) size += std::popcount(word);
        const auto shared = [&](Id a) {
            Index count = 0;
            for (Index w = 0; w < words_; ++w) count += std::popcount(open[w] & rows_[a * words_ + w]);
            if (count > most) most = count, pivot = a;
            return count;
        };
        for (const Id a : closed) {
            if (shared(a) == size) return;
        }
        for_each(open, [&](Id a) { fewest = std::min(fewest, shared(a)); });
        if (fewest >= size - 1) {  // What is open is itself a clique.
            std::vector<Id> whole = clique_;
            for_each(open, [&](Id a) { whole.push_back(around_[a]); });
            std::ranges::sort(whole);
            room_ -= std::max<Index>(whole.size(), 100);
            return out.add(whole);
        }
        Bits branches = open;
        for (Index w = 0; w < words_; ++w) branches[w] &= ~rows_[pivot * words_ + w];
        for_each(branches, [&](Id a) {
            if (room_ < 0) return;
            Bits next = open;
            for (Index w = 0; w < words_; ++w) next[w] &= rows_[a * words_ + w];
            std::vector<Id> near;
            std::ranges::copy_if(closed, std::back_inserter(near),
                                 [&](Id b) { return rows_[b * words_ + a / 64] >> a % 64 & 1; });
            clique_.push_back(around_[a]), extend(std::move(next), std::move(near), out), clique_.pop_back();
            open[a / 64] ^= 1ull << a % 64, closed.push_back(a);
        });
    }

    const Graph& graph_;
    const Lists& later_;
    std::atomic<Index>& room_;
    const Context& context_;
    std::vector<Id> places_, around_, clique_;
    Bits rows_;
    Index words_ = 0, calls_ = 0;
};

}  // namespace

std::optional<Lists> maximal_cliques(const Graph& graph, Index most, const Context& context) {
    constexpr Index kGrain = 16;
    const Lists later = later_neighbors(graph);
    std::atomic<Index> room = 100 * most;
    PerWorker<Finder> finders(context, [&] { return Finder(graph, later, room, context); });
    std::vector<Lists> parts(ceil_div(graph.rows, kGrain));
    context.begin("cliques", graph.rows);
    parallel_ranges(context, graph.rows, kGrain, [&](Range range, int worker) {
        for (Index v = range.begin; v < range.end && room >= 0; ++v)
            context.check(), finders[worker].run(v, parts[range.begin / kGrain]);
        context.advance(range.size());
    });
    if (room < 0) return {};
    Lists all;
    for (const Lists& part : parts) all.add(part);
    return all;
}

void percolate(const Lists& cliques, Index n, Index overlap, Id* labels, const Context& context) {
    DisjointSets sets(cliques.size());
    std::vector<std::vector<Id>> holders(n);
    std::vector<Id> shared(cliques.size());
    for (Id clique = 0; clique < cliques.size(); ++clique) {
        context.check();
        for (const Id vertex : cliques[clique]) {
            for (const Id earlier : holders[vertex]) {
                if (++shared[earlier] == overlap) sets.unite(clique, earlier);
            }
        }
        for (const Id vertex : cliques[clique]) {
            for (const Id earlier : holders[vertex]) shared[earlier] = 0;
            if (overlap > 1 || holders[vertex].empty()) holders[vertex].push_back(clique);
        }
    }
    for (Id clique = 0; clique < cliques.size(); ++clique) labels[clique] = sets.find(clique);
    number_by_appearance<Id>({labels, labels + cliques.size()}, cliques.size());
}

}  // namespace clusterkit
