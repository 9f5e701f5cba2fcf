#include "assign/sparse_points.hpp"

#include <cmath>

#include "core/parallel.hpp"

namespace clusterkit {
namespace {

constexpr Index kMostLanes = 16;

/// A sum that keeps its rounding error (Knuth's two-sum), so that terms can be taken out again without cancellation.
struct LongSum {
    double high = 0, low = 0;

    void add(double term) {
        const double sum = high + term, part = sum - high;
        low += (high - (sum - part)) + (term - part);
        high = sum;
    }
};

/// Dense centres made ready for sparse rows: transposed into panels of S, with their squared norms.
template <class T, class S>
class CenterTable {
  public:
    const Index lanes = simd::typed<S>().lanes;

    void set(Matrix<const T> centers, double unit, const Context& context) {
        const Index d = centers.columns, size = round_up(centers.rows, lanes) * d;
        if (panels_.size() != size) panels_ = Buffer<S>(size);
        centers_ = centers;
        squares_.assign(centers.rows, {});
        parallel_ranges(context, centers.rows, round_up(grain_for(3 * d), lanes), [&](Range range, int) {
            for (Index first = range.begin; first < range.end; first += lanes) {
                const Index count = std::min(lanes, range.end - first);
                S* const panel = &panels_[first * d];
                for (Index left = 0; left < d; left += 256) {  // So that this part of the panel stays in the cache.
                    const Index right = std::min(d, left + 256);
                    std::fill(panel + left * lanes, panel + right * lanes, 0);
                    for (Index j = 0; j < count; ++j) {
                        const T* const center = centers[first + j];
                        LongSum square = squares_[first + j];
                        Id stored[256], *end = stored;  // Centres of sparse rows are mostly zeros too.
                        for (Id f = left; f < right; ++f) *end = f, end += center[f] != 0;
                        for (const Id f : Span<const Id>(stored, end))
                            panel[f * lanes + j] = center[f] * unit, square.add(double{center[f]} * center[f]);
                        squares_[first + j] = square;
                    }
                }
            }
        });
    }

    /// The panel that holds a centre.
    const S* panel(Index center) const { return &panels_[center / lanes * lanes * centers_.columns]; }
    double square(Index center) const { return squares_[center].high + squares_[center].low; }

    /// The direct formula on the row's stored columns, plus what is left of the centre's norm without them.
    double exact(Csr<T> rows, Index row, Index center) const {
        double stored = 0;
        LongSum rest = squares_[center];
        for (Index e = rows.starts[row]; e < rows.starts[row + 1]; ++e) {
            const double value = centers_[center][rows.indices[e]], difference = rows.values[e] - value;
            stored += difference * difference;
            rest.add(-value * value);
        }
        const double left = rest.high + rest.low;
        return stored + (left > 1e-20 * square(center) ? left : unstored(rows, row, center));
    }

  private:
    /// The centre's squares over the columns that the row does not store, summed one by one.
    double unstored(Csr<T> rows, Index row, Index center) const {
        double sum = 0;
        Index from = 0;
        for (Index e = rows.starts[row]; e <= rows.starts[row + 1]; ++e) {
            const Index to = e < rows.starts[row + 1] ? rows.indices[e] : rows.columns;
            if (to > from) sum += simd::typed<T>().squared_norm(centers_[center] + from, to - from);
            from = to + 1;
        }
        return sum;
    }

    Matrix<const T> centers_;
    Buffer<S> panels_;
    std::vector<LongSum> squares_;
};

template <class T>
double squared_norm(Csr<T> rows, Index row) {
    return simd::typed<T>().squared_norm(rows.values + rows.starts[row], rows.entries(row).size());
}

template <class T>
class SparseScreen final : public Screen<T> {
  public:
    SparseScreen(Csr<T> rows, Index slots, double magnitude, const Context& context)
        : rows_(rows), unit_(sketch_unit(magnitude, sizeof(T) == sizeof(float))), slots_(slots), context_(context) {}

    double unit() const override { return unit_; }
    void set_centers(Matrix<const T> centers) override { table_.set(centers, unit_, context_); }

    void load(Index slot, Selection rows, int) override {
        Slot& tile = slots_[slot];
        tile.count = rows.size(), tile.longest = 0;
        for (Index i = 0; i < kTile; ++i) {
            tile.rows[i] = rows[std::min(i, rows.size() - 1)];
            tile.squares[i] = squared_norm(rows_, tile.rows[i]) * unit_ * unit_;
            tile.norms[i] = std::max(std::sqrt(tile.squares[i]), simd::kLeastNorm);
            tile.longest = std::max(tile.longest, rows_.entries(tile.rows[i]).size());
        }
    }

    void estimate(Index slot, Span<const Id> centers, float* out) const override {
        const Slot& tile = slots_[slot];
        const auto dots_of = simd::typed<T>().sparse_float_dots;
        simd::TileMask done = 0;
        for (Index first = 0; first < std::ssize(centers); ++first) {
            if (done >> first & 1) continue;
            const float* const panel = table_.panel(centers[first]);
            float dots[kTile][kMostLanes];
            for (Index j = 0; j < tile.count; ++j) {
                const Range entries = rows_.entries(tile.rows[j]);
                dots_of(rows_.values + entries.begin, rows_.indices + entries.begin, entries.size(), unit_, panel,
                        dots[j]);
            }
            for (Index i = first; i < std::ssize(centers); ++i) {
                if (table_.panel(centers[i]) != panel) continue;
                done |= simd::TileMask{1} << i;
                const float square = table_.square(centers[i]) * unit_ * unit_;
                const Index lane = centers[i] % table_.lanes;
                float* const line = out + i * kTile;
                for (Index j = 0; j < tile.count; ++j) line[j] = (tile.squares[j] + square) - 2 * dots[j][lane];
                std::fill(line + tile.count, line + kTile, line[tile.count - 1]);
            }
        }
    }

    // The expansion is off by at most `error` (|x| + |c|)^2, which is at most `error` (8 |x|^2 + 2 distance^2).
    void get_tolerance(Index slot, simd::Tolerance& out) const override {
        const double error = (slots_[slot].longest / 8 + 9) * kRoundoff;
        out = {float(1 / (1 - std::min(2 * error + rounding_error(1), 0.999))), 0, float(9 * error),
               slots_[slot].norms};
    }

    void exact(Selection rows, const Id* centers, T* out, int) override {
        for (Index i = 0; i < rows.size(); ++i) out[i] = table_.exact(rows_, rows[i], centers[i]);
    }

  private:
    struct Slot {
        Id rows[kTile];
        float squares[kTile], norms[kTile];
        Index count, longest;
    };

    Csr<T> rows_;
    double unit_;
    Buffer<Slot> slots_;
    const Context& context_;
    CenterTable<T, float> table_;
};

template <class T>
class SparsePoints final : public Points<T> {
  public:
    SparsePoints(Csr<T> rows, double magnitude) : Points<T>(rows.rows, rows.columns, magnitude), rows_(rows) {}

    Index row_length() const override { return rows_.starts[rows_.rows] / rows_.rows + 1; }

    void copy_row(Index row, T* out) const override {
        std::fill_n(out, rows_.columns, 0);
        for (Index e = rows_.starts[row]; e < rows_.starts[row + 1]; ++e) out[rows_.indices[e]] = rows_.values[e];
    }

    bool same_row(Index a, Index b) const override {
        for (Range left = rows_.entries(a), right = rows_.entries(b);; ++left.begin, ++right.begin) {
            while (left.size() && rows_.values[left.begin] == 0) ++left.begin;
            while (right.size() && rows_.values[right.begin] == 0) ++right.begin;
            if (!left.size() || !right.size()) return left.size() == right.size();
            if (rows_.indices[left.begin] != rows_.indices[right.begin]) return false;
            if (rows_.values[left.begin] != rows_.values[right.begin]) return false;
        }
    }

    void anchor(Index, T* out) const override { std::fill_n(out, rows_.columns, 0); }

    void add(Span<const Transfer> transfers, const T*, Matrix<double> sums) const override {
        for (const auto [row, cluster, weight] : transfers) {
            double* const sum = sums[cluster];
            for (Index e = rows_.starts[row]; e < rows_.starts[row + 1]; ++e) {
                sum[rows_.indices[e]] += weight * rows_.values[e];
            }
            simd::kernels().add_tallies(sum + rows_.columns, weight, squared_norm(rows_, row));
        }
    }

    std::unique_ptr<Screen<T>> screen(Index slots, double reach, Precision, const Context& context) const override {
        return std::make_unique<SparseScreen<T>>(rows_, slots, std::max(this->magnitude(), reach), context);
    }

  private:
    Csr<T> rows_;
};

}  // namespace

template <class T>
std::unique_ptr<Points<T>> sparse_points(Csr<T> rows, double magnitude) {
    return std::make_unique<SparsePoints<T>>(rows, magnitude);
}

template <class T>
void squared_distances(Csr<T> rows, Matrix<const T> centers, Matrix<T> out, const Context& context) {
    CenterTable<T, double> table;
    table.set(centers, 1, context);
    const auto dots_of = simd::typed<T>().sparse_double_dots;
    const Index cycles = (rows.starts[rows.rows] / rows.rows + 8) * ceil_div(centers.rows, table.lanes);
    parallel_ranges(context, rows.rows, std::max<Index>(grain_for(cycles), 16), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) {
            const Range entries = rows.entries(i);
            const double square = squared_norm(rows, i);
            double dots[kMostLanes];
            for (Index first = 0; first < centers.rows; first += table.lanes) {
                dots_of(rows.values + entries.begin, rows.indices + entries.begin, entries.size(), 1,
                        table.panel(first), dots);
                for (Index j = first; j < std::min(first + table.lanes, centers.rows); ++j) {
                    const double squares = square + table.square(j), expansion = squares - 2 * dots[j - first];
                    out[i][j] = expansion > 1e-3 * squares ? expansion : table.exact(rows, i, j);
                }
            }
        }
    });
}

#define INSTANTIATE(T)                                                 \
    template std::unique_ptr<Points<T>> sparse_points(Csr<T>, double); \
    template void squared_distances(Csr<T>, Matrix<const T>, Matrix<T>, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
