#pragma once

// Sketches are centred, low-precision copies of rows. They give squared Euclidean distances several times faster
// than the rows do, within a proven tolerance, so that only close calls need the exact formula.

#include <vector>

#include "core/buffer.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {

using simd::kTile;

enum class Precision { kFloat, kInt16 };

/// The unit roundoff of a float.
constexpr double kRoundoff = 0x1p-24;

/// The faster precision for rows of `d` columns, unless they call for many rechecks.
Precision default_precision(Index d);

/// The power of two that takes `magnitude` to about 2^40, leaving a float's range free on both sides of its square.
double sketch_unit(double magnitude, bool single_precision);

/// A bound on the relative rounding error of an estimate and of an exact distance together, with room to spare for
/// the few operations that compare them.
double rounding_error(Index d);

/// A point amid the given 27 rows that a few outliers do not move: their median of medians of medians, by column.
template <class T>
std::vector<T> robust_middle(const T* const* rows, Index d);

/// The rows that `robust_middle` should get of n. The stride of 10 mixes the ends of sorted data into every three.
inline Index middle_sample(Index i, Index n) { return (2 * (i * 10 % 27) + 1) * n / 54; }

/// Makes sketches in one frame and compares them. A *tile* is the sketch of kTile rows side by side; a *probe* is
/// the sketch of one row. Each is an array of floats that the caller owns, and starts with the norms. Distances are in
/// multiples of 1 / unit.
template <class T>
class Sketcher {
  public:
    /// No value of a row or of the origin is larger in size than `magnitude`.
    Sketcher(std::vector<T> origin, double magnitude, Precision precision);

    double unit() const { return unit_; }
    Index probe_size() const { return precision_ == Precision::kFloat ? 1 + d_ : simd::code_width(d_); }
    Index tile_size() const { return probe_size() * kTile; }

    /// Takes exactly kTile rows. `scratch` is grown as needed.
    void make_tile(const T* const* rows, float* tile, Buffer<float>& scratch) const;
    /// Copies one row of a tile into a probe.
    void extract_probe(const float* tile, Index row, float* probe) const;

    /// out[i * kTile + j] = the estimate between probes[i] and row j of the tile, for at most kTile probes.
    void estimate(const float* const* probes, Index count, const float* tile, float* out) const;
    simd::Tolerance tolerance(const float* tile) const { return {stretch_, linear_, quadratic_, tile}; }

  private:
    std::vector<T> origin_;
    Index d_;
    double unit_;
    Precision precision_;
    float stretch_, linear_, quadratic_;
    const simd::Kernels& kernels_ = simd::kernels();
};

}  // namespace clusterkit
