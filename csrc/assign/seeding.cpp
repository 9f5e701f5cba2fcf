#include "assign/seeding.hpp"

#include <numeric>

#include "assign/tile_search.hpp"
#include "core/parallel.hpp"

namespace clusterkit {
namespace {

/// The position in `range` at which the running sum of `mass` passes `target`, which is left as the remainder.
/// If rounding runs it off the end, the last position with any mass.
template <class Mass>
Index find_by_mass(Range range, double& target, Mass mass) {
    Index found = range.begin;
    for (Index i = range.begin; i < range.end; ++i) {
        const double here = mass(i);
        if (target < here) return i;
        if (here > 0) found = i, target -= here;
    }
    target += mass(found);
    return found;
}

template <class T>
class Seeder {
  public:
    Seeder(const Points<T>& points, Weights weights, Index trials, const Context& context)
        : points_(points),
          weights_(weights),
          context_(context),
          trials_(trials),
          tiles_(ceil_div(points.size(), kTile)),
          grain_(grain_for(tile_cycles(points.row_length(), 8))),
          screen_(points.screen(tiles_, 0, default_precision(points.dimension()), context)),
          nearest_(points.size()),
          scaled_nearest_(tiles_ * kTile),
          scaled_weights_(weights.values ? tiles_ * kTile : 0, 0),
          tile_masses_(tiles_),
          task_masses_(ceil_div(tiles_, grain_)),
          won_(tiles_ * trials),
          candidates_(trials * points.dimension()),
          trial_numbers_(trials) {
        std::iota(trial_numbers_.begin(), trial_numbers_.end(), 0);
        if (weights.values) {
            const double heaviest = *std::max_element(weights.values, weights.values + points.size());
            for (Index i = 0; i < points.size(); ++i) scaled_weights_[i] = weights[i] / heaviest;
        }
        for_tasks([&](Range tiles, Index task, int worker) {
            for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
                const Range rows = rows_of(tile);
                screen_->load(tile, rows, worker);
                std::fill_n(&nearest_[rows.begin], rows.size(), 1);
                std::fill_n(&scaled_nearest_[rows.begin], kTile, 0);
                won_[tile * trials] = ~simd::TileMask{};
            }
            weigh(tiles, task, 0);
        });
    }

    Id take_first(double draw) {
        const Id row = sample(draw * total_mass());
        propose({&row, 1});
        take(0, true);
        return row;
    }

    /// Returns -1 if every row already lies on a centre.
    Id take_next(const double* draws) {
        const double total = total_mass();
        if (total == 0) return -1;
        std::vector<Id> rows;
        for (Index t = 0; t < trials_; ++t) {
            const Id row = sample(draws[t] * total);
            if (std::ranges::none_of(rows, [&](Id other) { return points_.same_row(row, other); })) rows.push_back(row);
        }
        propose(rows);
        const Index best = best_trial(rows.size());
        take(best, false);
        return rows[best];
    }

  private:
    Range rows_of(Index tile) const { return {tile * kTile, std::min(points_.size(), (tile + 1) * kTile)}; }
    double total_mass() const { return std::accumulate(task_masses_.begin(), task_masses_.end(), 0.0); }

    template <class Body>
    void for_tasks(Body body) {
        parallel_ranges(context_, tiles_, grain_,
                        [&](Range tiles, int worker) { body(tiles, tiles.begin / grain_, worker); });
    }

    Id sample(double target) const {
        const Index task = find_by_mass({0, task_masses_.size()}, target, [&](Index i) { return task_masses_[i]; });
        const Range tiles{task * grain_, std::min(tiles_, (task + 1) * grain_)};
        const Index tile = find_by_mass(tiles, target, [&](Index i) { return tile_masses_[i]; });
        return find_by_mass(rows_of(tile), target, [&](Index i) { return weights_[i] * nearest_[i]; });
    }

    void propose(Span<const Id> rows) {
        const Index d = points_.dimension();
        for (Index t = 0; t < std::ssize(rows); ++t) points_.copy_row(rows[t], &candidates_[t * d]);
        screen_->set_centers({candidates_.data(), std::ssize(rows), d});
    }

    /// Bounds every trial's gain from the estimates, and works out exactly those that could be the greatest.
    Index best_trial(Index count) {
        std::vector<double> bounds(task_masses_.size() * 2 * count);
        for_tasks([&](Range tiles, Index task, int) {
            alignas(64) float estimates[kTile * kTile];
            simd::Gain gains[kTile];
            double sums[2 * kTile] = {};
            for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
                if (tile + 1 < tiles_) screen_->prefetch(tile + 1);
                simd::Tolerance tolerance;
                screen_->get_tolerance(tile, tolerance);
                screen_->estimate(tile, Span<const Id>(trial_numbers_).first(count), estimates);
                simd::kernels().gains(estimates, count, tolerance, &scaled_nearest_[tile * kTile],
                                      weights_.values ? &scaled_weights_[tile * kTile] : nullptr, gains);
                for (Index t = 0; t < count; ++t) {
                    sums[t] += gains[t].least, sums[count + t] += gains[t].most,
                        won_[tile * trials_ + t] = gains[t].rows;
                }
            }
            std::copy_n(sums, 2 * count, &bounds[task * 2 * count]);
        });
        for (Index i = std::ssize(bounds) - 1; i >= 2 * count; --i) bounds[i - 2 * count] += bounds[i];
        const double assured = *std::max_element(bounds.begin(), bounds.begin() + count) * (1 - 64 * kRoundoff);
        std::vector<Index> contenders;
        for (Index t = 0; t < count; ++t) {
            if (bounds[count + t] >= assured) contenders.push_back(t);
        }
        if (contenders.size() == 1) return contenders[0];
        std::vector<double> gains;
        for (const Index t : contenders) gains.push_back(exact_gain(t));
        return contenders[std::ranges::max_element(gains) - gains.begin()];
    }

    /// Calls `visit(row, squared distance)` for the rows of `tiles` that a trial may win.
    template <class Visit>
    void for_rows_won(Range tiles, Id trial, int worker, Visit visit) {
        Id rows[2 * kTile], centers[2 * kTile];
        T squares[2 * kTile];
        std::fill_n(centers, 2 * kTile, trial);
        Index count = 0;
        for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
            simd::TileMask left = won_[tile * trials_ + trial] & ~simd::TileMask{} >> (kTile - rows_of(tile).size());
            for (; left; left &= left - 1) rows[count++] = tile * kTile + std::countr_zero(left);
            if (count < kTile && tile + 1 < tiles.end) continue;
            screen_->exact({rows, count}, centers, squares, worker);
            for (Index i = 0; i < count; ++i) visit(rows[i], squares[i]);
            count = 0;
        }
    }

    double exact_gain(Index trial) {
        std::vector<double> gains(task_masses_.size());
        for_tasks([&](Range tiles, Index task, int worker) {
            double gain = 0;
            for_rows_won(tiles, trial, worker,
                         [&](Id row, double square) { gain += weights_[row] * std::max(nearest_[row] - square, 0.0); });
            gains[task] = gain;
        });
        return std::accumulate(gains.begin(), gains.end(), 0.0);
    }

    void take(Index trial, bool first) {
        const double unit = screen_->unit();
        for_tasks([&](Range tiles, Index task, int worker) {
            for_rows_won(tiles, trial, worker, [&](Id row, T square) {
                nearest_[row] = first ? square : std::min(nearest_[row], square);
                scaled_nearest_[row] = nearest_[row] * unit * unit;
            });
            weigh(tiles, task, trial);
        });
    }

    /// Sums anew the masses of the tiles in which a trial may have won rows.
    void weigh(Range tiles, Index task, Index trial) {
        for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
            if (!won_[tile * trials_ + trial]) continue;
            const Range rows = rows_of(tile);
            tile_masses_[tile] =
                simd::typed<T>().weighted_sum(&nearest_[rows.begin], weights_.from(rows.begin), rows.size());
        }
        task_masses_[task] = std::accumulate(&tile_masses_[tiles.begin], &tile_masses_[tiles.end], 0.0);
    }

    const Points<T>& points_;
    const Weights weights_;
    const Context& context_;
    const Index trials_, tiles_, grain_;
    const std::unique_ptr<Screen<T>> screen_;
    Buffer<T> nearest_;  ///< Each row's squared distance to the centres so far. Its mass is that times its weight.
    Buffer<float> scaled_nearest_, scaled_weights_;
    Buffer<double> tile_masses_, task_masses_;
    Buffer<simd::TileMask> won_;  ///< By tile and trial, the rows that may be nearer to the candidate.
    Buffer<T> candidates_;
    std::vector<Id> trial_numbers_;
};

}  // namespace

template <class T>
void kmeans_plus_plus(const Points<T>& points, Weights weights, double first_draw, Matrix<const double> draws,
                      Span<Id> chosen, const Context& context) {
    context.begin("seeding", chosen.size());
    Seeder<T> seeder(points, weights, draws.columns, context);
    chosen[0] = seeder.take_first(first_draw);
    context.advance();
    for (Index j = 1; j < std::ssize(chosen); ++j, context.advance()) {
        const Id row = seeder.take_next(draws[j - 1]);
        chosen[j] = row >= 0 ? row : chosen[0];
    }
}

template void kmeans_plus_plus(const Points<float>&, Weights, double, Matrix<const double>, Span<Id>, const Context&);
template void kmeans_plus_plus(const Points<double>&, Weights, double, Matrix<const double>, Span<Id>, const Context&);

}  // namespace clusterkit
