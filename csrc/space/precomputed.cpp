#include "space/precomputed.hpp"

#include <cmath>

#include "core/parallel.hpp"
#include "simd/kernels.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {
namespace {

/// A batch that asks the queries for their distances.
template <class T, class Source>
class Lookups final : public Batch<T> {
  public:
    void load(Selection items) override { items_ = items; }

    void distances(const Space<T>& queries, Selection rows, T* const* out) override {
        const Source& source = dynamic_cast<const Source&>(queries);
        source.look_up(rows, items_, out);
    }

  private:
    Selection items_ = Range{0, 0};
};

template <class T>
class MatrixSpace final : public Space<T> {
  public:
    MatrixSpace(Matrix<const T> matrix, MatrixLayout layout) : matrix_(matrix), layout_(layout) {}

    Index size() const override { return matrix_.rows; }
    bool stored() const override { return true; }
    Index cost() const override { return 32; }
    Index batch_size() const override { return 4096; }
    std::unique_ptr<Batch<T>> batch() const override { return std::make_unique<Lookups<T, MatrixSpace>>(); }

    void look_up(Selection rows, Selection items, T* const* out) const {
        if (layout_ != MatrixLayout::kSymmetric || items.is_range() ||
            (!rows.is_range() && rows.size() < items.size())) {
            return rows.for_each([&](Index place, Id i) { look_up(i, items, out[place]); });
        }
        // Scattered items are read along their own rows.
        items.for_each([&](Index column, Id j) {
            const T* const coming = matrix_[items[std::min(column + 4, items.size() - 1)]];
            for (Index place = 0; place < rows.size(); place += 64 / sizeof(T))
                __builtin_prefetch(coming + rows[place]);
            rows.for_each(
                [&, row = matrix_[j]](Index place, Id i) { out[place][column] = i == j ? 0 : row[i] + T(0); });
        });
    }

  private:
    // Adding 0 turns -0 into 0, whose bits sort first.
    void look_up(Index i, Selection items, T* __restrict out) const {
        using enum MatrixLayout;
        if (layout_ == kRectangle || layout_ == kSymmetric || (items.is_range() && i < items[0])) {
            const Id own = layout_ == kRectangle ? -1 : i;
            const T* const row = layout_ == kCondensed ? matrix_.data + condensed_place(size(), i, 0) : matrix_[i];
            return items.for_each([&](Index place, Id j) {
                const T distance = row[j] + T(0);
                out[place] = j == own ? 0 : distance;
            });
        }
        items.for_each([&](Index place, Index j) {
            const auto [low, high] = std::minmax({i, j});
            out[place] =
                i == j
                    ? 0
                    : matrix_.data[layout_ == kUpper ? low * size() + high : condensed_place(size(), low, high)] + T(0);
        });
    }

    Matrix<const T> matrix_;
    MatrixLayout layout_;
};

}  // namespace

template <class T>
std::unique_ptr<Space<T>> matrix_space(Matrix<const T> distances, MatrixLayout layout) {
    return std::make_unique<MatrixSpace<T>>(distances, layout);
}

template <class T>
void GraphSpace<T>::look_up(Selection rows, Selection items, T* const* out) const {
    rows.for_each([&](Index line, Id i) {
        items.for_each([&](Index place, Id j) {
            const Index entry = graph_.first_from(i, j);
            out[line][place] =
                entry < graph_.starts[i + 1] && graph_.indices[entry] == j ? graph_.values[entry] + T(0) : INFINITY;
        });
    });
}

template <class T>
std::unique_ptr<Batch<T>> GraphSpace<T>::batch() const {
    return std::make_unique<Lookups<T, GraphSpace>>();
}

template <class T>
Edge find_asymmetry(Matrix<const T> square, const Context& context) {
    constexpr Index kBand = 16;
    const Index n = square.rows;
    std::vector<Edge> worst(ceil_div(n, kBand));
    parallel_ranges(context, n, kBand, [&](Range band, int) {
        Edge found{0, 0, 0};
        for (Index j = band.begin; j < n; ++j) {
            const T* const coming = square[std::min(j + 16, n - 1)];
            __builtin_prefetch(coming + band.begin), __builtin_prefetch(coming + (band.begin + band.end) / 2),
                __builtin_prefetch(coming + band.end - 1);
            for (Index i = band.begin; i < band.end; ++i) {
                if (const T gap = std::abs(square[i][j] - square[j][i]); gap > found.weight) [[unlikely]]
                    found = Edge::between(i, j, gap);
            }
        }
        worst[band.begin / kBand] = found;
    });
    return *std::ranges::max_element(worst, {}, &Edge::weight);
}

template <class T>
std::pair<Index, bool> inspect_distances(Span<const T> values, const Context& context) {
    std::atomic<bool> negative = false, infinite = false;
    parallel_ranges(context, values.size(), 1 << 13, [&](Range range, int) {
        T any = 0;
        for (Index i = range.begin; i < range.end; ++i) any = values[i] >= 0 ? any : 1;
        if (any) negative = true;
        if (simd::typed<T>().extent(&values[range.begin], range.size()).largest == INFINITY) infinite = true;
    });
    return {negative ? std::ranges::find_if(values, [](T value) { return !(value >= 0); }) - values.begin() : -1,
            infinite};
}

#define INSTANTIATE(T)                                                              \
    template std::unique_ptr<Space<T>> matrix_space(Matrix<const T>, MatrixLayout); \
    template class GraphSpace<T>;                                                   \
    template Edge find_asymmetry(Matrix<const T>, const Context&);                  \
    template std::pair<Index, bool> inspect_distances(Span<const T>, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
