#include "cells/grid.hpp"

#include <cmath>

namespace clusterkit {

Grid::Grid(std::vector<Span<const double>> edges) : edges_(std::move(edges)) {
    // The estimate never falls as a value rises. So if it is within some error of every edge's number, a value whose
    // estimate is farther than that from a whole number is in the bin that it names.
    for (const Span<const double> axis : edges_) {
        const double bins = axis.size() - 1, scale = bins / (axis.back() - axis[0]);
        double error = std::isnormal(scale) ? 0 : 1;
        for (Index i = 0; i <= bins && error < 1; ++i)
            error = std::max(error, std::abs(((axis[i] - axis[0]) * scale - 0.5) - (i - 0.5)));
        origins_.push_back(axis[0]), scales_.push_back(std::isnormal(scale) ? scale : 0);
        margins_.push_back(0.5 - error - 1e-12), lasts_.push_back(bins - 1);
    }
    for (std::vector<double>* values : {&origins_, &scales_, &margins_, &lasts_}) {
        values->resize(8 * dimension());
        for (Index i = dimension(); i < 8 * dimension(); ++i) (*values)[i] = (*values)[i - dimension()];
    }
}

double Grid::cell_count() const {
    double count = 1;
    for (Index axis = 0; axis < dimension(); ++axis) count *= bins(axis);
    return count;
}

inline Id Grid::search(Index axis, double value, Id guess) const {
    const Span<const double> edges = edges_[axis];
    if (!(value >= edges[0] && value < edges.back())) return value == edges.back() ? bins(axis) - 1 : -1;
    guess += (value >= edges[guess + 1]) - (value < edges[guess]);
    if (value >= edges[guess] && value < edges[guess + 1]) return guess;
    guess = 0;
    for (Index size = bins(axis); size > 1; size -= size / 2) guess += edges[guess + size / 2] <= value ? size / 2 : 0;
    return guess;
}

template <class T>
bool Grid::locate(const T* rows, Index count, Id* bins) const {
    const Index d = dimension(), whole = count / 8 * 8 * d;
    const simd::Ruler ruler{8 * d, origins_.data(), scales_.data(), margins_.data(), lasts_.data()};
    const bool doubtful = simd::typed<T>().estimate_bins(rows, whole, ruler, bins);
    std::fill(bins + whole, bins + count * d, -2);
    Id signs = 0;
    for (Index at = doubtful ? 0 : whole; at < count * d; at += d) {
        for (Index axis = 0; axis < d; ++axis) {
            if (Id& bin = bins[at + axis]; bin < 0) signs |= bin = search(axis, rows[at + axis], -2 - bin);
        }
    }
    return signs >= 0;
}

void Grid::flatten(Id* bins, Index count, bool all_inside) const {
    const Id outside = cell_count();
    const auto run = [&]<int D>() {
        const Index d = D ? D : dimension();
        Id sizes[D ? D : 1];
        for (int axis = 0; axis < D; ++axis) sizes[axis] = this->bins(axis);
        for (Index i = 0; i < count; ++i) {
            Id place = 0, signs = 0;
            for (Index axis = 0; axis < d; ++axis)
                place = place * (D ? sizes[axis] : Id(this->bins(axis))) + bins[i * d + axis],
                signs |= bins[i * d + axis];
            bins[i] = all_inside || signs >= 0 ? place : outside;
        }
    };
    switch (dimension()) {
        case 1:
            return run.operator()<1>();
        case 2:
            return run.operator()<2>();
        case 3:
            return run.operator()<3>();
        case 4:
            return run.operator()<4>();
        default:
            return run.operator()<0>();
    }
}

template <class T>
std::vector<double> column_bounds(Matrix<const T> rows, const Context& context) {
    const Index d = rows.columns, group = d < 8 ? 32 : 8, period = group * d;
    const Index grain = group * std::max(ceil_div(1 << 17, period), ceil_div(rows.rows, 64 * group));
    std::vector<std::vector<double>> parts(ceil_div(rows.rows, grain));
    const auto empty = [](Index size) {
        std::vector<double> bounds(2 * size, -INFINITY);
        return std::fill_n(bounds.begin(), size, INFINITY), bounds;
    };
    parallel_ranges(context, rows.rows, grain, [&](Range range, int) {
        std::vector<double>& bounds = parts[range.begin / grain] = empty(period);
        const Index whole = range.size() / group * group;
        simd::typed<T>().widen_bounds(rows[range.begin], whole * d, period, &bounds[0], &bounds[period]);
        for (Index i = 0; const double value : Span<const T>(rows[range.begin + whole], rows[range.end])) {
            bounds[i] = std::min(bounds[i], value);
            bounds[period + i] = std::max<double>(bounds[period + i], std::isnan(value) ? INFINITY : value), ++i;
        }
    });
    std::vector<double> bounds = empty(d);
    for (const std::vector<double>& part : parts) {
        for (Index i = 0; i < period; ++i)
            bounds[i % d] = std::min(bounds[i % d], part[i]),
                       bounds[d + i % d] = std::max(bounds[d + i % d], part[period + i]);
    }
    return bounds;
}

#define INSTANTIATE(T)                                      \
    template bool Grid::locate(const T*, Index, Id*) const; \
    template std::vector<double> column_bounds(Matrix<const T>, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
