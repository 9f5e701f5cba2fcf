#pragma once

#include <memory>

#include "core/context.hpp"
#include "space/sketch.hpp"

namespace clusterkit {

/// Squared Euclidean distances between the rows of some Points and a set of centres: quick estimates for a tile of
/// rows at a time, and exact values for single pairs. Threads may share it if they keep to different slots.
template <class T>
class Screen {
  public:
    virtual ~Screen() = default;

    /// Estimates are of distances multiplied by this.
    virtual double unit() const = 0;

    /// Borrows the centres, and must be called again when they change.
    virtual void set_centers(Matrix<const T> centers) = 0;
    /// Puts 1 to kTile rows in a slot. The last one fills the spare places.
    virtual void load(Index slot, Selection rows, int worker) = 0;

    /// out[i * kTile + j] = the estimate between centers[i] and row j of the slot, for at most kTile centres.
    virtual void estimate(Index slot, Span<const Id> centers, float* out) const = 0;
    virtual void get_tolerance(Index slot, simd::Tolerance& out) const = 0;
    /// Hints that a slot is about to be used.
    virtual void prefetch(Index /*slot*/) const {}

    /// out[i] = the squared distance between rows[i] and centers[i].
    virtual void exact(Selection rows, const Id* centers, T* out, int worker) = 0;
};

using simd::Transfer;

/// Rows with coordinates, dense or sparse: what methods that take means work on.
template <class T>
class Points {
  public:
    Points(Index size, Index dimension, double magnitude) : size_(size), dimension_(dimension), magnitude_(magnitude) {}
    virtual ~Points() = default;

    Index size() const { return size_; }
    Index dimension() const { return dimension_; }
    /// No value is larger in size.
    double magnitude() const { return magnitude_; }
    /// The mean number of values stored for a row.
    virtual Index row_length() const = 0;

    virtual void copy_row(Index row, T* out) const = 0;
    /// Some consecutive rows, where they lie or else written to `scratch`.
    virtual const T* dense_rows(Range rows, T* scratch) const {
        for (Index i = rows.begin; i < rows.end; ++i) copy_row(i, scratch + (i - rows.begin) * dimension_);
        return scratch;
    }
    /// All the rows, if they lie in memory as they are; else null.
    virtual const T* plain_rows() const { return nullptr; }
    virtual bool same_row(Index a, Index b) const = 0;

    /// Writes the point from which to measure rows that lie near `row`: the row itself, or zero if they are sparse.
    virtual void anchor(Index row, T* out) const = 0;
    /// Adds each weight times (row - the cluster's anchor) to the cluster's line of `sums`, and counts it in the
    /// tallies that follow. Takes at most kTile transfers.
    virtual void add(Span<const Transfer> transfers, const T* anchors, Matrix<double> sums) const = 0;

    /// A screen with `slots` empty slots, for centres whose values are at most `reach` in size.
    virtual std::unique_ptr<Screen<T>> screen(Index slots, double reach, Precision precision,
                                              const Context& context) const = 0;

  private:
    Index size_, dimension_;
    double magnitude_;
};

}  // namespace clusterkit
