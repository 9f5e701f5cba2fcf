#include "partitional/kmeans.hpp"

#include <cmath>
#include <numeric>

#include "assign/empty_clusters.hpp"
#include "assign/nearest.hpp"
#include "space/rows.hpp"

namespace clusterkit {
namespace {

/// Scales a vector to unit length; false if it has no direction.
bool normalize(Span<double> vector) {
    const double scale = inverse_norm(vector.data(), vector.size());
    if (!std::isfinite(scale)) return false;
    for (double& value : vector) value *= scale;
    return true;
}

/// Moves each centre for which `find_mean(cluster, out)` is true, and returns the sum of the squared shifts.
template <class T, class FindMean>
double move_to_means(Matrix<T> centers, bool spherical, const Context& context, FindMean find_mean) {
    const Index d = centers.columns;
    return parallel_sum(context, centers.rows, grain_for(4 * d + 30), [&](Range range) {
        std::vector<double> mean(d);
        double shift = 0;
        for (Index j = range.begin; j < range.end; ++j) {
            if (!find_mean(j, mean.data()) || (spherical && !normalize(mean))) continue;
            T* const center = centers[j];
            for (Index f = 0; f < d; ++f) {
                const T value = mean[f];
                mean[f] = double{value} - center[f];
                center[f] = value;
            }
            // A shift too small to square still counts as one.
            if (simd::typed<double>().extent(mean.data(), d).largest == 0) continue;
            shift += std::max(simd::typed<double>().squared_norm(mean.data(), d), 1e-320);
        }
        return shift;
    });
}

/// Calls `step(steps left after it)` until the shift that it returns is small enough, and counts the calls.
template <class Step>
Index iterate(const LloydOptions& options, double mean_variance, const Context& context, Step step) {
    const double threshold = options.tolerance * mean_variance;
    Index iterations = 0;
    for (double shift = INFINITY; shift > threshold && iterations < options.max_iterations; context.advance())
        shift = step(options.max_iterations - ++iterations);
    return iterations;
}

template <class T>
class Lloyd {
  public:
    Lloyd(const Points<T>& points, Weights weights, const LloydOptions& options, Matrix<T> centers, Id* labels,
          const Context& context)
        : points_(points),
          weights_(weights),
          options_(options),
          centers_(centers),
          labels_(labels),
          context_(context),
          tracker_(points, centers, labels, context) {}

    LloydResult run() {
        context_.begin("iterating", options_.max_iterations);
        tracker_.update(options_.max_iterations);
        ClusterSums<T> sums(points_, weights_, Range{0, points_.size()}, labels_, centers_.rows, context_);
        const double variance = options_.tolerance > 0 ? sums.mean_variance() : 0;
        const Index iterations = iterate(options_, variance, context_, [&](Index steps_left) {
            const double shift = step(sums);
            if (shift > 0) sums.apply(tracker_.update(steps_left));
            return shift;
        });
        return {squared_error(), iterations, centers_.rows - std::ranges::count(counts(sums), 0)};
    }

  private:
    std::vector<Index> counts(const ClusterSums<T>& sums) const {
        std::vector<Index> sizes(centers_.rows);
        for (Index j = 0; j < centers_.rows; ++j) sizes[j] = sums.count(j);
        return sizes;
    }

    Index row_grain() const { return round_up(grain_for(points_.row_length() / 2 + 10), kTile); }

    /// Moves the centres to their means, and returns the sum of the squared shifts.
    double step(ClusterSums<T>& sums) {
        std::vector<Index> sizes = counts(sums);
        if (std::ranges::count(sizes, 0) == 0) return move_centers(sums);
        // Rows are only lent to the empty clusters: the next assignment decides where they belong.
        Buffer<T> squares(points_.size());
        parallel_ranges(context_, points_.size(), row_grain(), [&](Range rows, int worker) {
            tracker_.squared_distances(rows, &squares[rows.begin], worker);
        });
        std::vector<Move> loans = refill_empty_clusters(points_, weights_, labels_, squares.data(), std::move(sizes));
        const auto carry_out = [&] {
            for (const Move& loan : loans) labels_[loan.row] = loan.to;
            sums.apply(loans);
        };
        carry_out();
        const double shift = move_centers(sums);
        for (Move& loan : loans) std::swap(loan.from, loan.to);
        carry_out();
        return shift;
    }

    double move_centers(ClusterSums<T>& sums) {
        return move_to_means(centers_, options_.spherical, context_, [&](Index j, double* mean) {
            if (!sums.take_change(j) || sums.count(j) == 0) return false;
            sums.mean(j, mean);
            return true;
        });
    }

    double squared_error() {
        const Index grain = row_grain();
        PerWorker<Buffer<T>> squares(context_, [&] { return Buffer<T>(grain); });
        std::vector<double> parts(ceil_div(points_.size(), grain));
        parallel_ranges(context_, points_.size(), grain, [&](Range rows, int worker) {
            tracker_.squared_distances(rows, squares[worker].data(), worker);
            parts[rows.begin / grain] =
                simd::typed<T>().weighted_sum(squares[worker].data(), weights_.from(rows.begin), rows.size());
        });
        return std::accumulate(parts.begin(), parts.end(), 0.0);
    }

    const Points<T>& points_;
    const Weights weights_;
    const LloydOptions options_;
    const Matrix<T> centers_;
    Id* const labels_;
    const Context& context_;
    Tracker<T> tracker_;
};

}  // namespace

template <class T>
LloydResult lloyd(const Points<T>& points, Weights weights, const LloydOptions& options, Matrix<T> centers, Id* labels,
                  const Context& context) {
    return Lloyd<T>(points, weights, options, centers, labels, context).run();
}

template <class T>
Index lloyd_on_means(const FindMeans& find_means, double mean_variance, const LloydOptions& options, Matrix<T> centers,
                     const Context& context) {
    const Index d = centers.columns;
    Buffer<double> means(centers.rows * d);
    context.begin("iterating", options.max_iterations);
    return iterate(options, mean_variance, context, [&](Index) {
        find_means(means.data());
        return move_to_means(centers, options.spherical, context, [&](Index j, double* mean) {
            std::copy_n(&means[j * d], d, mean);
            return !std::isnan(*mean);
        });
    });
}

template <class T>
double minibatch_step(const Points<T>& points, Weights weights, Selection rows, bool spherical, Matrix<double> centers,
                      double* counts, const Context& context) {
    const Index k = centers.rows, d = centers.columns;
    Buffer<T> rounded(k * d), squares(rows.size());
    Buffer<Id> labels(rows.size());
    std::copy(centers.data, centers[k], rounded.data());
    nearest_centers<T>(points, rows, {rounded.data(), k, d}, labels.data(), squares.data(), context);
    const ClusterSums<T> sums(points, weights, rows, labels.data(), k, context);
    parallel_ranges(context, k, grain_for(4 * d + 30), [&](Range range, int) {
        std::vector<double> mean(d);
        for (Index j = range.begin; j < range.end; ++j) {
            if (sums.count(j) == 0) continue;
            sums.mean(j, mean.data());
            const double kept = counts[j] / (counts[j] + sums.weight(j));
            counts[j] += sums.weight(j);
            for (Index f = 0; f < d; ++f) mean[f] += kept * (centers[j][f] - mean[f]);
            if (!spherical || normalize(mean)) std::ranges::copy(mean, centers[j]);
        }
    });
    double error = 0;
    for (Index i = 0; i < rows.size(); ++i) error += weights[rows[i]] * squares[i];
    return error;
}

#define INSTANTIATE(T)                                                                                          \
    template LloydResult lloyd(const Points<T>&, Weights, const LloydOptions&, Matrix<T>, Id*, const Context&); \
    template Index lloyd_on_means(const FindMeans&, double, const LloydOptions&, Matrix<T>, const Context&);    \
    template double minibatch_step(const Points<T>&, Weights, Selection, bool, Matrix<double>, double*, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
