#pragma once

#include <vector>

#include "assign/points.hpp"

namespace clusterkit {

/// Exact squared distances from rows to every centre, a few rows at a time. One thread uses it.
template <class T>
class CenterPanels {
  public:
    CenterPanels(const Points<T>& points, Matrix<const T> centers)
        : points_(points),
          k_(centers.rows),
          d_(centers.columns),
          panels_(round_up(k_, kTile) * d_),
          rows_(kLines * d_),
          squares_(kLines * k_) {
        std::vector<const T*> rows(k_);
        for (Index j = 0; j < k_; ++j) rows[j] = centers[j];
        simd::typed<T>().pack(rows.data(), k_, d_, panels_.data());
    }

    /// Calls `visit(position, squares)` for each row.
    template <class Visit>
    void scan(Selection rows, const Context& context, Visit visit) {
        for (Index first = 0; first < rows.size(); first += kLines) {
            const Index count = std::min(kLines, rows.size() - first);
            const T* in[kLines];
            T* out[kLines];
            for (Index i = 0; i < count; ++i)
                in[i] = points_.dense_rows({rows[first + i], rows[first + i] + 1}, &rows_[i * d_]),
                out[i] = &squares_[i * k_];
            simd::typed<T>().cross({simd::Formula::kSquared, d_}, in, count, panels_.data(), k_, out);
            for (Index i = 0; i < count; ++i) visit(first + i, out[i]);
            if (first % 256 == 240) context.check();
        }
    }

  private:
    static constexpr Index kLines = 16;

    const Points<T>& points_;
    const Index k_, d_;
    Buffer<T> panels_, rows_, squares_;
};

}  // namespace clusterkit
