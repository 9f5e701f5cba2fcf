#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "assign/points.hpp"

namespace clusterkit {

/// Finds the nearest centre of each row in a screen's slot: by the estimates where they decide it, and by the exact
/// formula where they do not. Ties go to the lowest centre. One for each worker.
template <class T>
class TileSearch {
  public:
    explicit TileSearch(Index k) : estimates_(k * kTile), running_(k), rows_(k), gaps_(round_up(k, 16), 0) {}

    /// Chooses among `centers`, which should begin with the likely ones. Writes kTile labels, of which the first
    /// `rows.size()` count. Returns how many exact distances it took.
    ///
    /// Unless null, `margins` gets for each row roughly how much farther its second centre is than its nearest.
    Index run(Screen<T>& screen, Index slot, Selection rows, Span<const Id> centers, Id* labels, float* margins,
              int worker) {
        constexpr Index kChunk = 48;  // Its estimates stay in the first-level cache.
        screen.get_tolerance(slot, tolerance_);
        std::fill_n(search_.best, kTile, std::numeric_limits<float>::infinity());
        if ((search_.second = margins)) std::fill_n(margins, kTile, std::numeric_limits<float>::infinity());
        search_.estimates = estimates_.data(), search_.centers = running_.data(), search_.count = 0;
        searched_ = centers.size();
        for (Index first = 0; first < searched_; first += kChunk) {
            const Span<const Id> chunk = centers.subspan(first, std::min(kChunk, searched_ - first));
            screen.estimate(slot, chunk, &estimates_[search_.count * kTile]);
            kernels_.sift(search_, tolerance_, chunk.data(), chunk.size(), &gaps_[first]);
        }
        for (Index i = 0; margins && i < kTile; ++i) {
            margins[i] = std::sqrt(std::abs(margins[i])) - std::sqrt(std::abs(search_.best[i]));
        }
        const simd::TileMask real = ~simd::TileMask{} >> (kTile - rows.size());
        const simd::TileMask close = kernels_.settle(search_, rows_.data(), labels) & real;
        return close ? recheck(screen, rows, close, labels, worker) : 0;
    }

    /// Once after `run`, for each of its centres: how much farther at least it is from every row than the row's
    /// nearest, in the screen's unit. It is 0 for those that are some row's nearest.
    const float* slacks() {
        kernels_.gaps_to_slacks(search_, tolerance_, gaps_.data(), searched_);
        return gaps_.data();
    }

  private:
    Index recheck(Screen<T>& screen, Selection rows, simd::TileMask close, Id* labels, int worker) {
        T best[kTile], squares[kTile];
        Id lanes[kTile], ids[kTile], centers[kTile];
        std::fill_n(best, kTile, std::numeric_limits<T>::infinity());
        Index count = 0, total = 0;
        const auto flush = [&] {
            screen.exact({ids, count}, centers, squares, worker);
            for (Index i = 0; i < count; ++i) {
                const Id lane = lanes[i];
                const bool wins =
                    (squares[i] < best[lane]) | ((squares[i] == best[lane]) & (centers[i] < labels[lane]));
                best[lane] = wins ? squares[i] : best[lane];
                labels[lane] = wins ? centers[i] : labels[lane];
            }
            total += count, count = 0;
        };
        for (Index i = 0; i < search_.count; ++i) {
            for (simd::TileMask left = rows_[i] & close; left; left &= left - 1) {
                const int lane = std::countr_zero(left);
                lanes[count] = lane, ids[count] = rows[lane], centers[count] = running_[i];
                if (++count == kTile) flush();
            }
        }
        flush();
        return total;
    }

    const simd::Kernels& kernels_ = simd::kernels();
    simd::Search search_{};
    simd::Tolerance tolerance_{};
    Index searched_ = 0;
    Buffer<float> estimates_;
    Buffer<Id> running_;
    Buffer<simd::TileMask> rows_;
    Buffer<float> gaps_;
};

/// Roughly the cycles that a tile of rows of `length` values takes against `k` centres.
inline Index tile_cycles(Index length, Index k) { return 300 + k * (length + 12); }

}  // namespace clusterkit
