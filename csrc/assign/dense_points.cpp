#include "assign/dense_points.hpp"

#include "core/parallel.hpp"

namespace clusterkit {
namespace {

template <class T>
class DensePoints final : public Points<T> {
  public:
    DensePoints(Matrix<const T> rows, double magnitude, const double* scales)
        : Points<T>(rows.rows, rows.columns, magnitude), rows_(rows), scales_(scales) {}

    Index row_length() const override { return rows_.columns; }

    void copy_row(Index row, T* out) const override {
        const double scale = scales_ ? scales_[row] : 1;
        std::transform(rows_[row], rows_[row + 1], out, [=](T value) { return value * scale; });
    }

    const T* dense_rows(Range rows, T* scratch) const override {
        return scales_ ? Points<T>::dense_rows(rows, scratch) : rows_[rows.begin];
    }

    const T* plain_rows() const override { return scales_ ? nullptr : rows_.data; }

    bool same_row(Index a, Index b) const override {
        const double left = scales_ ? scales_[a] : 1, right = scales_ ? scales_[b] : 1;
        return std::equal(rows_[a], rows_[a + 1], rows_[b], [=](T x, T y) { return T(x * left) == T(y * right); });
    }

    void anchor(Index row, T* out) const override { copy_row(row, out); }

    void add(Span<const Transfer> transfers, const T* anchors, Matrix<double> sums) const override {
        if (transfers.empty()) return;
        Id ids[kTile];
        const T* rows[kTile];
        std::ranges::transform(transfers, ids, &Transfer::row);
        Buffer<T> scratch;
        point_to({ids, std::ssize(transfers)}, rows, scratch);
        simd::typed<T>().add_rows(rows, transfers.data(), transfers.size(), rows_.columns, anchors, sums.data,
                                  sums.columns);
    }

    std::unique_ptr<Screen<T>> screen(Index slots, double reach, Precision precision,
                                      const Context& context) const override;

    /// Points at the chosen rows, which go through `scratch` if they are scaled.
    void point_to(Selection rows, const T** pointers, Buffer<T>& scratch) const {
        if (!scales_) {
            const Index ahead = std::min<Index>(rows_.columns, 128 / sizeof(T)) - 1;
            for (Index i = 0; i < rows.size(); ++i) {
                pointers[i] = rows_[rows[i]];
                __builtin_prefetch(pointers[i]), __builtin_prefetch(pointers[i] + ahead / 2),
                    __builtin_prefetch(pointers[i] + ahead);
            }
            return;
        }
        const Index d = rows_.columns;
        if (scratch.size() < rows.size() * d) scratch = Buffer<T>(rows.size() * d);
        for (Index i = 0; i < rows.size(); ++i) copy_row(rows[i], &scratch[i * d]), pointers[i] = &scratch[i * d];
    }

    std::vector<T> middle() const {
        Id ids[27];
        const T* sample[27];
        for (Index i = 0; i < 27; ++i) ids[i] = middle_sample(i, rows_.rows);
        Buffer<T> scratch;
        point_to({ids, 27}, sample, scratch);
        return robust_middle(sample, rows_.columns);
    }

  private:
    Matrix<const T> rows_;
    const double* scales_;
};

template <class T>
class DenseScreen final : public Screen<T> {
  public:
    DenseScreen(const DensePoints<T>& points, Index slots, double reach, Precision precision, const Context& context)
        : points_(points),
          context_(context),
          sketcher_(points.middle(), std::max(points.magnitude(), reach), precision),
          tiles_(slots * sketcher_.tile_size()),
          scratch_(context, [] { return Scratch{}; }) {}

    double unit() const override { return sketcher_.unit(); }

    void set_centers(Matrix<const T> centers) override {
        centers_ = centers;
        const Index size = sketcher_.probe_size();
        if (probes_.size() != centers.rows * size) probes_ = Buffer<float>(centers.rows * size);
        parallel_ranges(context_, centers.rows, round_up(grain_for(2 * size), kTile), [&](Range range, int worker) {
            Scratch& scratch = scratch_[worker];
            if (!scratch.tile.size()) scratch.tile = Buffer<float>(sketcher_.tile_size());
            for (Index first = range.begin; first < range.end; first += kTile) {
                const T* rows[kTile];
                for (Index i = 0; i < kTile; ++i) rows[i] = centers[std::min(first + i, range.end - 1)];
                sketcher_.make_tile(rows, scratch.tile.data(), scratch.floats);
                for (Index j = first; j < std::min(first + kTile, range.end); ++j) {
                    sketcher_.extract_probe(scratch.tile.data(), j - first, &probes_[j * size]);
                }
            }
        });
    }

    void load(Index slot, Selection rows, int worker) override {
        const T* pointers[kTile];
        points_.point_to(rows, pointers, scratch_[worker].rows);
        std::fill(pointers + rows.size(), pointers + kTile, pointers[rows.size() - 1]);
        sketcher_.make_tile(pointers, tile(slot), scratch_[worker].floats);
    }

    void estimate(Index slot, Span<const Id> centers, float* out) const override {
        if (centers.empty()) return;
        const float* probes[kTile];
        const Index size = sketcher_.probe_size();
        for (Index i = 0; i < std::ssize(centers); ++i) probes[i] = &probes_[centers[i] * size];
        sketcher_.estimate(probes, centers.size(), tile(slot), out);
    }

    void get_tolerance(Index slot, simd::Tolerance& out) const override { out = sketcher_.tolerance(tile(slot)); }

    // The hardware takes over once it sees the stream.
    void prefetch(Index slot) const override {
        const Index size = std::min<Index>(sketcher_.tile_size(), 1024);
        for (Index i = 0; i < size; i += 16) __builtin_prefetch(tile(slot) + i);
    }

    void exact(Selection rows, const Id* centers, T* out, int worker) override {
        const simd::Measure<T> squared{simd::Formula::kSquared, points_.dimension()};
        for (Index first = 0; first < rows.size(); first += kTile) {
            const Index count = std::min(kTile, rows.size() - first);
            const T *a[kTile], *b[kTile];
            points_.point_to(rows.part({first, first + count}), a, scratch_[worker].rows);
            for (Index i = 0; i < count; ++i) b[i] = centers_[centers[first + i]];
            simd::typed<T>().pairs(squared, a, b, count, out + first);
        }
    }

  private:
    struct Scratch {
        Buffer<T> rows;
        Buffer<float> floats, tile;
    };

    float* tile(Index slot) const { return &tiles_[slot * sketcher_.tile_size()]; }

    const DensePoints<T>& points_;
    const Context& context_;
    Sketcher<T> sketcher_;
    Buffer<float> tiles_, probes_;
    Matrix<const T> centers_;
    PerWorker<Scratch> scratch_;
};

template <class T>
std::unique_ptr<Screen<T>> DensePoints<T>::screen(Index slots, double reach, Precision precision,
                                                  const Context& context) const {
    return std::make_unique<DenseScreen<T>>(*this, slots, reach, precision, context);
}

}  // namespace

template <class T>
std::unique_ptr<Points<T>> dense_points(Matrix<const T> rows, double magnitude, const double* scales) {
    return std::make_unique<DensePoints<T>>(rows, magnitude, scales);
}

template std::unique_ptr<Points<float>> dense_points(Matrix<const float>, double, const double*);
template std::unique_ptr<Points<double>> dense_points(Matrix<const double>, double, const double*);

}  // namespace clusterkit
