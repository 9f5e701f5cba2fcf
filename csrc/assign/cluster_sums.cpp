#include "assign/cluster_sums.hpp"

#include <cmath>

namespace clusterkit {

template <class T>
ClusterSums<T>::ClusterSums(const Points<T>& points, Weights weights, Selection rows, const Id* labels, Index k,
                            const Context& context)
    : points_(points),
      weights_(weights),
      rows_(rows),
      labels_(labels),
      k_(k),
      d_(points.dimension()),
      stride_(round_up(d_ + kTallies, 8)),
      context_(context),
      sums_(k * stride_),
      anchors_(k * d_),
      only_row_(k, -1),
      changed_(k, true) {
    rebuild(changed_);
}

template <class T>
void ClusterSums<T>::apply(Span<const Move> moves) {
    std::vector<double> counts(k_), traffic(k_);
    for (Index j = 0; j < k_; ++j) counts[j] = tally(j, kCount), traffic[j] = tally(j, kWeightTraffic);
    accumulate(moves.size(), [&](Index i) { return moves[i]; });

    std::vector<char> worn(k_);
    parallel_ranges(context_, k_, grain_for(d_ / 4 + 20), [&](Range range, int) {
        for (Index j = range.begin; j < range.end; ++j) {
            if (tally(j, kCount) == counts[j] && tally(j, kWeightTraffic) == traffic[j]) continue;
            changed_[j] = true, only_row_[j] = -1;
            if (count(j) == 0) {
                std::fill_n(&sums_[j * stride_], stride_, 0);
            } else {
                worn[j] =
                    !(tally(j, kWeightTraffic) < 0x1p10 * weight(j) && tally(j, kSquaresTraffic) < 0x1p20 * scatter(j));
            }
        }
    });
    if (std::ranges::count(worn, true)) rebuild(worn);
}

template <class T>
double ClusterSums<T>::scatter(Index cluster) const {
    if (count(cluster) == 0) return 0;
    const double offset = simd::typed<double>().squared_norm(&sums_[cluster * stride_], d_) / weight(cluster);
    return std::max(tally(cluster, kSquares) - offset, 0.0);
}

template <class T>
void ClusterSums<T>::mean(Index cluster, double* out) const {
    if (only_row_[cluster] >= 0) {
        std::vector<T> row(d_);
        points_.copy_row(only_row_[cluster], row.data());
        std::ranges::copy(row, out);
        return;
    }
    const double *sum = &sums_[cluster * stride_], total = weight(cluster);
    const T* const anchor = &anchors_[cluster * d_];
    for (Index f = 0; f < d_; ++f) out[f] = anchor[f] + sum[f] / total;
}

// The scatter within the clusters plus that between their means, by Chan's update.
template <class T>
double ClusterSums<T>::mean_variance() const {
    std::vector<double> overall(d_), offset(d_);
    double total_weight = 0, total_scatter = 0;
    for (Index j = 0; j < k_; ++j) {
        if (count(j) == 0) continue;
        mean(j, offset.data());
        const double share = weight(j) / (total_weight + weight(j));
        for (Index f = 0; f < d_; ++f) offset[f] -= overall[f], overall[f] += share * offset[f];
        total_scatter += scatter(j) + total_weight * share * simd::typed<double>().squared_norm(offset.data(), d_);
        total_weight += weight(j);
    }
    return total_scatter / total_weight / d_;
}

template <class T>
void ClusterSums<T>::rebuild(const std::vector<char>& chosen) {
    // Find each cluster's first member, and look on only until another one differs from it.
    std::vector<Id> first(k_, -1);
    std::vector<char> open = chosen;
    for (Index i = 0, left = std::ranges::count(open, true); i < rows_.size() && left; ++i) {
        const Id row = rows_[i], j = labels_[i];
        if (!open[j] || weights_[row] == 0) continue;
        if (first[j] < 0) {
            first[j] = row;
        } else if (!points_.same_row(row, first[j])) {
            open[j] = false, --left;
        }
    }
    parallel_ranges(context_, k_, grain_for(d_ + 20), [&](Range range, int) {
        for (Index j = range.begin; j < range.end; ++j) {
            if (!chosen[j]) continue;
            only_row_[j] = open[j] ? first[j] : -1;
            points_.anchor(std::max(first[j], 0), &anchors_[j * d_]);
            std::fill_n(&sums_[j * stride_], stride_, 0);
        }
    });
    accumulate(rows_.size(), [&](Index i) { return Move{rows_[i], -1, chosen[labels_[i]] ? labels_[i] : -1}; });
}

// The moves are cut into slices, by their number alone, and each slice has its own sums. When there are too few
// slices to go round, threads also share out the clusters, which leaves the order of every sum as it is.
template <class T>
template <class MoveAt>
void ClusterSums<T>::accumulate(Index count, MoveAt move_at) {
    constexpr Index kMostPartialSums = 1 << 20;
    const Index size = k_ * stride_, length = points_.row_length();
    const Index tasks = ceil_div(count, grain_for(length + 30));
    const Index slices =
        std::max<Index>(1, std::min({tasks, count * length / (16 * size), kMostPartialSums / size, Index{128}}));
    const Index parts = std::clamp<Index>(std::min<Index>(tasks, context_.threads()) / slices, 1, k_);
    if (partial_sums_.size() < (slices - 1) * size) partial_sums_ = Buffer<double>((slices - 1) * size);

    parallel_for(context_, slices * parts, [&](Index task, int) {
        const Index slice = task / parts, part = task % parts;
        const Range mine{k_ * part / parts, k_ * (part + 1) / parts};
        const Matrix<double> sums{slice ? &partial_sums_[(slice - 1) * size] : sums_.data(), k_, stride_};
        if (slice) std::fill(sums[mine.begin], sums[mine.end], 0);
        Transfer transfers[kTile];
        Index waiting = 0;
        const auto flush = [&] {
            points_.add({transfers, transfers + std::exchange(waiting, 0)}, anchors_.data(), sums);
        };
        const auto offer = [&](Id row, Id cluster, double weight) {
            transfers[waiting] = {row, cluster, weight};
            waiting += (cluster >= mine.begin) & (cluster < mine.end) & (weight != 0);
        };
        for (Index i = count * slice / slices, end = count * (slice + 1) / slices; i < end; ++i) {
            const Move move = move_at(i);
            const double weight = weights_[move.row];
            offer(move.row, move.to, weight);
            if (move.from >= 0) offer(move.row, move.from, -weight);
            if (waiting >= kTile - 1) flush();
            if (i % 1024 == 1023) context_.check();
        }
        flush();
    });
    if (slices == 1) return;
    parallel_ranges(context_, size, round_up(grain_for(slices), 8), [&](Range range, int) {
        for (Index slice = 0; slice < slices - 1; ++slice) {
            for (Index i = range.begin; i < range.end; ++i) sums_[i] += partial_sums_[slice * size + i];
        }
    });
}

template class ClusterSums<float>;
template class ClusterSums<double>;

}  // namespace clusterkit
