#include "partitional/linked_groups.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace clusterkit {
namespace {

class Placer {
  public:
    Placer(const LinkedGroups& groups, double step, double largest_step, Id* labels, const Context& context)
        : groups_(groups),
          n_(groups.costs.rows),
          k_(groups.costs.columns),
          labels_(labels),
          context_(context),
          edge_weights_(groups.rivals.starts[n_], step),
          over_weights_(k_, step),
          under_weights_(k_, step),
          penalties_(k_),
          loads_(k_),
          step_(step),
          largest_step_(largest_step),
          spare_(groups.free_rows) {
        for (Index g = 0; g < n_; ++g) (labels[g] < 0 ? spare_ : loads_[labels[g]]) += groups.sizes[g];
    }

    /// Breadth first from the groups with most rivals, which never fails where two clusters suffice.
    void place_the_rest() {
        std::vector<Id> order(n_), queue;
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(),
                                 [&](Id g) { return std::pair(groups_.rivals.entries(g).size(), groups_.sizes[g]); });
        const auto place = [&](Id g) {
            if (labels_[g] < 0) spare_ -= groups_.sizes[g], put(g, best_for(g)), queue.push_back(g);
        };
        for (const Id start : order) {
            queue.clear(), place(start);
            for (std::size_t i = 0; i < queue.size(); ++i) {
                for (const Id rival : rivals(queue[i])) place(rival);
            }
        }
    }

    bool mend(Index sweeps, std::uint32_t seed, double* strain) {
        std::mt19937 random(seed);
        for (Index sweep = 0;; ++sweep) {
            std::vector<Id> strained = raise_weights(strain);
            if (strained.empty()) return true;
            if (sweep == sweeps) return false;
            // A move that breaks other links is followed up at once, for about as long as finding the strained took.
            std::ranges::shuffle(strained, random);
            for (std::size_t i = 0, first = strained.size(); i < strained.size() && i < first + n_ / 2; ++i) {
                const Id g = strained[i], old = take(g);
                for (Index at = groups_.rivals.starts[g]; const Id rival : rivals(g))
                    edge_weights_[at++] += step_ * (i >= first && labels_[rival] == old);
                put(g, best_for(g));
                for (const Id rival : rivals(g)) {
                    if (labels_[rival] == labels_[g]) strained.push_back(rival);
                }
            }
        }
    }

    /// Moves single groups to cheaper lawful clusters while there are any.
    void improve() {
        for (bool moved = true; std::exchange(moved, false);) {
            for (Index g = 0; g < n_; ++g) {
                const Id old = take(g);
                best_for(g, true);
                Id best = old;
                for (Id j = 0; j < k_; ++j) {
                    if (penalties_[j] == 0 && groups_.costs[g][j] < groups_.costs[g][best]) best = j;
                }
                put(g, best), moved |= best != old;
            }
        }
    }

  private:
    Span<const Id> rivals(Index g) const {
        return {groups_.rivals.indices + groups_.rivals.starts[g],
                groups_.rivals.indices + groups_.rivals.starts[g + 1]};
    }
    Index lack(Index j) const { return std::max<Index>(groups_.least - loads_[j], 0); }

    /// What the clusters lack beyond what the rows outside them can supply.
    Index shortage() const {
        Index sum = -spare_;
        for (Index j = 0; j < k_; ++j) sum += lack(j);
        return sum;
    }

    Id take(Id g) { return loads_[labels_[g]] -= groups_.sizes[g], std::exchange(labels_[g], -1); }
    void put(Id g, Id j) { labels_[g] = j, loads_[j] += groups_.sizes[g]; }

    /// For a group that is in no cluster. Sets the penalties, which are 0 just where it is `strictly` lawful.
    Id best_for(Id g, bool strictly = false) {
        if (++calls_ % 256 == 0) context_.check();
        const Index size = groups_.sizes[g], missing = shortage();
        for (Index j = 0; j < k_; ++j) {
            const Index supplied = std::min(size, lack(j));
            penalties_[j] = over_weights_[j] * std::clamp<Index>(loads_[j] + size - groups_.most, 0, size);
            if (missing > 0)
                penalties_[j] += strictly ? supplied < missing : -under_weights_[j] * std::min(supplied, missing);
        }
        for (Index at = groups_.rivals.starts[g]; const Id rival : rivals(g)) {
            if (labels_[rival] >= 0) penalties_[labels_[rival]] += edge_weights_[at];
            ++at;
        }
        Id best = 0;
        for (Id j = 1; j < k_; ++j) {
            if (penalties_[j] - penalties_[best] < groups_.costs[g][best] - groups_.costs[g][j]) best = j;
        }
        return best;
    }

    /// Returns the groups that could ease a broken constraint.
    std::vector<Id> raise_weights(double* strain) {
        context_.check();
        const bool short_of_rows = shortage() > 0;
        for (Index j = 0; j < k_; ++j)
            over_weights_[j] += step_ * (loads_[j] > groups_.most),
                under_weights_[j] += step_ * (short_of_rows && lack(j));
        std::vector<Id> strained;
        for (Id g = 0; g < n_; ++g) {
            Index broken = 0;
            for (Index at = groups_.rivals.starts[g]; const Id rival : rivals(g)) {
                if (labels_[rival] == labels_[g]) edge_weights_[at] += step_, ++broken;
                ++at;
            }
            strain[g] += broken;
            if (broken || short_of_rows || loads_[labels_[g]] > groups_.most) strained.push_back(g);
        }
        step_ = std::min(step_ * 1.25, largest_step_);
        return strained;
    }

    const LinkedGroups& groups_;
    const Index n_, k_;
    Id* const labels_;
    const Context& context_;
    std::vector<double> edge_weights_, over_weights_, under_weights_, penalties_;
    std::vector<Index> loads_;
    double step_, largest_step_;
    Index spare_, calls_ = 0;
};

}  // namespace

bool place_groups(const LinkedGroups& groups, bool gently, Index sweeps, std::uint32_t seed, Id* labels, double* strain,
                  const Context& context) {
    double largest = 0, sum = 0;  // Of the spans between a group's least and greatest cost.
    for (Index g = 0; g < groups.costs.rows; ++g) {
        const auto [least, most] = std::minmax_element(groups.costs[g], groups.costs[g + 1]);
        largest = std::max(largest, *most - *least), sum += (*most - *least) / groups.sizes[g];
    }
    largest = largest > 0 ? 2 * largest : 1;
    Placer placer(groups, gently && sum > 0 ? 1e-3 * sum / groups.costs.rows : largest, largest, labels, context);
    std::fill_n(strain, groups.costs.rows, 0);
    placer.place_the_rest();
    if (!placer.mend(sweeps, seed, strain)) return false;
    placer.improve();
    return true;
}

}  // namespace clusterkit
