#pragma once

#include <vector>

#include "core/parallel.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {

/// Bins on each axis, as `numpy.histogramdd` has them: each holds its lower edge, and the last also its upper one.
class Grid {
  public:
    /// Borrows the edges, of which each axis has two or more that never fall.
    explicit Grid(std::vector<Span<const double>> edges);

    Index dimension() const { return edges_.size(); }
    Index bins(Index axis) const { return edges_[axis].size() - 1; }
    double cell_count() const;
    /// How many rows to locate at a time.
    Index block() const { return std::max<Index>(8, 2048 / dimension() / 8 * 8); }

    /// Writes the bin of each value of some rows, or -1 if it has none. Returns whether all have one.
    template <class T>
    bool locate(const T* rows, Index count, Id* bins) const;

    /// Calls `visit(rows, bins, all_inside)` for each block of a range.
    template <class T, class Visit>
    void for_blocks(Matrix<const T> rows, Range range, const Context& context, Visit visit) const {
        std::vector<Id> bins(block() * dimension());
        for (Index first = range.begin, blocks = 0; first < range.end; first += block()) {
            const Range part{first, std::min(range.end, first + block())};
            visit(part, bins.data(), locate(rows[first], part.size(), bins.data()));
            if (++blocks % 256 == 0) context.check();
        }
        context.advance(range.size());
    }

    /// Turns the bins of a block, in place, into each row's place in a dense array; `cell_count()` if it is outside.
    void flatten(Id* bins, Index count, bool all_inside) const;

  private:
    Id search(Index axis, double value, Id guess) const;

    std::vector<Span<const double>> edges_;
    std::vector<double> origins_, scales_, margins_, lasts_;  ///< Of a `simd::Ruler` for 8 rows.
};

/// The edges of equal bins from `low` to `high`, or of a unit around them if they are equal. They are those of
/// `numpy.linspace` in precision T, but that rounding puts none past the last.
template <class T>
void space_evenly(T low, T high, Span<double> edges) {
    if (low == high) low -= T(0.5), high += T(0.5);
    const T bins = edges.size() - 1, step = (high - low) / bins;
    for (Index i = 0; double& edge : edges)
        edge = std::min((step ? T(i) * step : T(i) / bins * (high - low)) + low, high), ++i;
    edges.back() = high;
}

/// The least and then the greatest value of each column. NaN makes the greatest infinite.
template <class T>
std::vector<double> column_bounds(Matrix<const T> rows, const Context& context);

}  // namespace clusterkit
