#include "hierarchical/genie.hpp"

#include <map>

#include "core/disjoint_sets.hpp"

namespace clusterkit {
namespace {

/// The sizes of the clusters, with the sum of their pairwise differences.
class Sizes {
  public:
    explicit Sizes(Index n) : counts_(n + 1), totals_(n + 1), n_(n) { change(1, n); }

    /// From 0 for equal sizes to 1.
    double gini() const { return clusters_ > 1 ? differences_ / (double(clusters_ - 1) * total_) : 0; }
    Index smallest() const { return present_.begin()->first; }

    void change(Index size, Index by) {
        Index smaller = 0, their_total = 0;
        for (Index i = size; i > 0; i &= i - 1) smaller += counts_[i], their_total += totals_[i];
        differences_ += by * (smaller * size - their_total + (total_ - their_total) - (clusters_ - smaller) * size);
        for (Index i = size; i <= n_; i += i & -i) counts_[i] += by, totals_[i] += by * size;
        clusters_ += by, total_ += by * size;
        if ((present_[size] += by) == 0) present_.erase(size);
    }

  private:
    std::vector<Id> counts_, totals_;  ///< Fenwick trees by size.
    std::map<Index, Index> present_;
    Index n_, clusters_ = 0, total_ = 0, differences_ = 0;
};

}  // namespace

std::vector<Edge> genie_order(Span<const Edge> edges, Index n, double threshold, const Context& context) {
    const Index count = edges.size();
    DisjointSets sets(n);
    std::vector<Id> members(n, 1), open_ends(n);
    for (const Edge& edge : edges) ++open_ends[edge.low], ++open_ends[edge.high];
    // A part that no edge leaves cannot grow, so it must not hold up the others as the smallest.
    Sizes sizes(n);
    sizes.change(1, -std::ranges::count(open_ends, 0));
    // Unused edges are found by skipping, with edge i numbered count - i so that a root is the next unused one.
    DisjointSets unused(count + 1);
    const auto next_unused = [&](Index from) { return count - unused.find(count - from); };

    std::vector<Edge> order;
    // Clusters only grow, so edges that touch no smallest cluster need no second look until that size changes.
    for (Index passed = 0, passed_for = 0; std::ssize(order) < count;) {
        if (order.size() % 4096 == 0) context.check();
        Index chosen = next_unused(0);
        if (sizes.gini() > threshold) {
            const Index smallest = sizes.smallest();
            chosen = next_unused(passed_for == smallest ? passed : 0);
            while (members[sets.find(edges[chosen].low)] != smallest &&
                   members[sets.find(edges[chosen].high)] != smallest) {
                chosen = next_unused(chosen + 1);
            }
            passed = chosen, passed_for = smallest;
        }
        unused.attach(count - chosen, count - chosen - 1);
        order.push_back(edges[chosen]);
        const auto [a, b] = std::minmax({sets.find(edges[chosen].low), sets.find(edges[chosen].high)});
        sets.attach(b, a);
        sizes.change(members[a], -1), sizes.change(members[b], -1);
        members[a] += members[b], open_ends[a] += open_ends[b] - 2;
        if (open_ends[a]) sizes.change(members[a], 1);
    }
    return order;
}

}  // namespace clusterkit
