#pragma once

#include <utility>

#include "assign/tracker.hpp"

namespace clusterkit {

/// The weighted means of clusters, kept up to date as rows move, with the same bits at any thread count.
///
/// Rows are summed in double precision as offsets from a member, so a far origin costs no digits. A cluster is summed
/// afresh when what has passed through it dwarfs what is left. Equal rows have exactly their own value as their mean.
/// Rows of weight 0 are not members.
template <class T>
class ClusterSums {
  public:
    /// Sums the chosen rows; labels[i] belongs to rows[i]. Borrows both.
    ClusterSums(const Points<T>& points, Weights weights, Selection rows, const Id* labels, Index k,
                const Context& context);

    /// Follows moves that the labels already show.
    void apply(Span<const Move> moves);

    Index count(Index cluster) const { return tally(cluster, kCount); }
    double weight(Index cluster) const { return tally(cluster, kWeight); }
    /// The weighted sum of squared distances to the mean.
    double scatter(Index cluster) const;
    /// Of a cluster that is not empty.
    void mean(Index cluster, double* out) const;

    /// The weighted variance of all the rows, averaged over the columns.
    double mean_variance() const;

    /// Whether the cluster has changed since this was last asked.
    bool take_change(Index cluster) { return std::exchange(changed_[cluster], false); }

  private:
    using enum simd::Tally;

    double tally(Index cluster, simd::Tally which) const { return sums_[cluster * stride_ + d_ + which]; }
    void rebuild(const std::vector<char>& chosen);
    template <class MoveAt>
    void accumulate(Index count, MoveAt move_at);

    const Points<T>& points_;
    const Weights weights_;
    const Selection rows_;
    const Id* const labels_;
    const Index k_, d_, stride_;
    const Context& context_;
    Buffer<double> sums_, partial_sums_;
    Buffer<T> anchors_;
    std::vector<Id> only_row_;  ///< A row that all members equal, if one is known; else -1.
    std::vector<char> changed_;
};

}  // namespace clusterkit
