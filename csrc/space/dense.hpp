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
    /// No value is larger in size than `magnitude`.
    DenseSpace(Matrix<const T> rows, double magnitude, simd::Measure<T> measure)
        : rows_(rows), magnitude_(magnitude), measure_(measure) {}

    Index size() const override { return rows_.rows; }
    Index cost() const override;
    Index batch_size() const override;
    std::unique_ptr<Batch<T>> batch() const override;

    Matrix<const T> rows() const { return rows_; }
    double magnitude() const { return magnitude_; }
    const simd::Measure<T>& measure() const { return measure_; }

    /// Whether distances rise with the Euclidean distance between the rows, as `from_squared` tells.
    bool euclidean() const { return measure_.formula == simd::Formula::kSquared && !measure_.weights; }
    void from_squared(Span<T> values) const {
        if (measure_.root) {
            for (T& value : values) value = std::sqrt(value);
        } else {
            for (const T divisor = measure_.divisor; T& value : values) value /= divisor;
        }
    }

  private:
    Matrix<const T> rows_;
    double magnitude_;
    simd::Measure<T> measure_;
};

}  // namespace clusterkit
