#pragma once

#include <cmath>
#include <vector>

#include "simd/kernels.hpp"
#include "space/space.hpp"

namespace clusterkit {

/// The rows of a matrix under a measure. It borrows both the rows and the measure's weights.
template <class T>
class DenseSpace final : public Space<T> {
  public:
    /// No value is larger in size than `magnitude`, which is not finite if some are missing. With a `sphere` radius the
    /// rows are unit vectors, whose squared distances become arcs.
    DenseSpace(Matrix<const T> rows, double magnitude, simd::Measure<T> measure, T sphere = 0)
        : rows_(rows), magnitude_(magnitude), measure_(measure), sphere_(sphere) {}

    Index size() const override { return rows_.rows; }
    Index cost() const override;
    Index batch_size() const override;
    std::unique_ptr<Batch<T>> batch() const override;

    Matrix<const T> rows() const { return rows_; }
    double magnitude() const { return magnitude_; }
    bool complete() const { return std::isfinite(magnitude_); }
    bool on_sphere() const { return sphere_ > 0; }
    const simd::Measure<T>& measure() const { return measure_; }

    /// Whether distances rise with the Euclidean distance between the rows, as `from_squared` tells.
    bool euclidean() const { return measure_.formula == simd::Formula::kSquared && !measure_.weights; }
    void from_squared(Span<T> values) const {
        if (on_sphere()) {
            simd::typed<T>().chords_to_arcs(values.data(), values.size(), sphere_);
        } else if (measure_.root) {
            for (T& value : values) value = std::sqrt(value);
        } else {
            for (const T divisor = measure_.divisor; T& value : values) value /= divisor;
        }
    }

  private:
    Matrix<const T> rows_;
    double magnitude_;
    simd::Measure<T> measure_;
    T sphere_;
};

}  // namespace clusterkit
