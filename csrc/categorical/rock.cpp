#include "categorical/rock.hpp"

#include <bit>

#include "core/buffer.hpp"
#include "core/disjoint_sets.hpp"
#include "core/parallel.hpp"
#include "hierarchy/agglomerate.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {
namespace {

template <class Visit>
void for_set_bits(const std::uint64_t* words, Index count, Visit visit) {
    for (Index w = 0; w < count; ++w) {
        for (std::uint64_t word = words[w]; word; word &= word - 1) visit(Id(64 * w + std::countr_zero(word)));
    }
}

/// The engine for `merge_by_heap`, over one connected group of rows.
class Links {
  public:
    Links(Matrix<const std::uint64_t> neighbors, const std::vector<Id>& rows, const std::vector<Id>& places,
          const std::vector<double>& powers, const Context& context)
        : n_(rows.size()), powers_(powers), links_(n_ * (n_ - 1) / 2), sizes_(n_, 1), alive_(n_) {
        std::iota(alive_.begin(), alive_.end(), 0);
        const Index words = ceil_div(n_, 64);
        const Buffer<std::uint64_t> bits(n_ * words, 0);
        for (Index a = 0; a < n_; ++a)
            for_set_bits(neighbors[rows[a]], neighbors.columns,
                         [&](Id row) { bits[a * words + places[row] / 64] |= 1ull << places[row] % 64; });
        parallel_ranges(context, n_ - 1, 16, [&](Range range, int) {
            std::vector<Index> busy;
            std::vector<std::uint64_t> own;
            for (Index a = range.begin; a < range.end; ++a) {
                busy.clear(), own.clear();
                for (Index w = 0; w < words; ++w) {
                    if (bits[a * words + w]) busy.push_back(w), own.push_back(bits[a * words + w]);
                }
                double* const line = &links_[condensed_place(n_, a, a + 1)];
                for (Index b = a + 1; b < n_; ++b) {
                    const std::uint64_t* const other = &bits[b * words];
                    Index common = 0;
                    for (std::size_t i = 0; i < busy.size(); ++i) common += std::popcount(own[i] & other[busy[i]]);
                    line[b - a - 1] = common;
                }
            }
        });
    }

    Index size() const { return n_; }

    /// A single row looks only at later clusters, which is one line of the triangle. The earlier ones look at it.
    Link nearest(Id a) {
        const auto after = std::ranges::lower_bound(alive_, a);
        if (after == alive_.end() || *after != a) return {};
        double best_links = 0, best_expected = 1;
        Id best = -1;
        for (auto other = sizes_[a] > 1 ? alive_.begin() : after; other != alive_.end(); ++other) {
            const Id b = *other;
            if (b == a) continue;
            const double links = between(a, b),
                         expected = powers_[sizes_[a] + sizes_[b]] - (powers_[sizes_[a]] + powers_[sizes_[b]]);
            if (links * best_expected > best_links * expected) best_links = links, best_expected = expected, best = b;
        }
        return best < 0 ? Link{} : Link{best_expected / best_links, best};
    }

    Id merge(Id a, Id b) {
        if (a > b) std::swap(a, b);
        alive_.erase(std::ranges::lower_bound(alive_, b));
        for (const Id other : alive_) {
            if (other != a) between(a, other) += between(b, other);
        }
        sizes_[a] += sizes_[b];
        return a;
    }

  private:
    double& between(Id a, Id b) const { return links_[condensed_place(n_, std::min(a, b), std::max(a, b))]; }

    const Index n_;
    const std::vector<double>& powers_;
    const Buffer<double> links_;
    std::vector<Id> sizes_, alive_;
};

}  // namespace

std::vector<Edge> rock(Matrix<const std::uint64_t> neighbors, double exponent, const Context& context) {
    const Index n = neighbors.rows;
    DisjointSets sets(n);
    parallel_ranges(context, n, 64, [&](Range range, int) {
        for (Id a = range.begin; a < range.end; ++a)
            for_set_bits(neighbors[a], a / 64 + 1, [&](Id b) { sets.unite(a, b); });
    });
    std::vector<std::vector<Id>> groups(n);
    std::vector<Id> places(n);
    for (Id row = 0; row < n; ++row) places[row] = groups[sets.find(row)].size(), groups[sets.find(row)].push_back(row);
    std::erase_if(groups, [](const std::vector<Id>& rows) { return rows.size() < 3; });
    std::vector<double> powers(n + 1);
    for (Index size = 0; size <= n; ++size) powers[size] = std::pow(size, exponent);

    // A merge comes up when the worst of those before it in its group has been made.
    std::vector<std::vector<std::pair<double, Edge>>> turns(groups.size());
    const auto merge = [&](Index group, int threads) {
        const std::vector<Id>& rows = groups[group];
        const Context inner(threads, [&](const char*, Index, Index) { context.check(); });
        Links links(neighbors, rows, places, powers, inner);
        std::vector<Edge> merges;
        merge_by_heap(links, merges, inner);
        double worst = 0;
        for (const auto& [weight, low, high] : merges)
            turns[group].push_back({worst = std::max(worst, weight), {weight, rows[low], rows[high]}});
        context.advance(rows.size());
    };
    context.begin("merging", n);
    const auto large = [&](Index group) { return 2 * std::ssize(groups[group]) > n; };
    for (Index group = 0; group < std::ssize(groups); ++group) {
        if (large(group)) merge(group, context.threads());
    }
    parallel_for(context, groups.size(), [&](Index group, int) {
        if (!large(group)) merge(group, 1);
    });
    std::vector<std::pair<double, Edge>> all;
    for (const auto& some : turns) all.insert(all.end(), some.begin(), some.end());
    std::ranges::stable_sort(all, {}, [](const auto& turn) { return turn.first; });
    std::vector<Edge> merges;
    for (const auto& turn : all) merges.push_back(turn.second);
    return merges;
}

}  // namespace clusterkit
