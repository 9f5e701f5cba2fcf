#include "hierarchy/moving_points.hpp"

#include <numeric>

#include "simd/kernels.hpp"

namespace clusterkit {

MovingPoints::MovingPoints(Matrix<double> rows, std::vector<double> sizes, const Context& context)
    : rows_(rows), sizes_(std::move(sizes)), owners_(rows.rows), positions_(rows.rows), context_(context) {
    std::iota(owners_.begin(), owners_.end(), 0);
    points_ = owners_;
    rebuild();
}

void MovingPoints::rebuild() {
    const Index d = rows_.columns;
    std::vector<Id> present;
    std::ranges::copy_if(points_, std::back_inserter(present), [&](Id point) { return alive(point); });
    const Index n = present.size();
    const Buffer<double> copy(n * d);
    parallel_each(context_, n, [&](Index i) { std::copy_n(rows_[present[i]], d, &copy[i * d]); });
    const Tree& tree = tree_.emplace(Matrix<const double>{copy.data(), n, d}, kLeaf, context_);
    points_.resize(n), parents_.assign(tree.node_count(), -1), gone_ = 0;
    panels_ = Buffer<double>(round_up(n, kLeaf) * d), boxes_ = Buffer<double>(tree.node_count() * 2 * d);
    const auto fill_leaf = [&](const Node& leaf) {
        const double* rows[kLeaf];
        double least = INFINITY;
        for (Index i = leaf.begin; i < leaf.end; ++i) {
            const Id point = points_[i] = present[tree.ids()[i]];
            positions_[point] = i, rows[i - leaf.begin] = rows_[point], least = std::min(least, sizes_[point]);
        }
        simd::typed<double>().pack(rows, leaf.size(), d, &panels_[leaf.begin * d]);
        simd::typed<double>().bound(rows, leaf.size(), d, box(tree.leaf(leaf.begin / kLeaf)));
        return least;
    };
    least_sizes_ = tree.summarize<double>(context_, fill_leaf, [](double a, double b) { return std::min(a, b); });
    for (Index node = tree.node_count() - 1; node >= 0; --node) {
        if (tree[node].leaf()) continue;
        const double *const left = box(node + 1), *const right = box(tree[node].right);
        for (Index f = 0; f < d; ++f)
            box(node)[f] = std::min(left[f], right[f]), box(node)[d + f] = std::max(left[d + f], right[d + f]);
        parents_[node + 1] = parents_[(*tree_)[node].right] = node;
    }
}

void MovingPoints::write(Id position, const double* row) {
    const Index lanes = simd::typed<double>().lanes;
    double* const first = &panels_[(position & -lanes) * rows_.columns + (position & (lanes - 1))];
    for (Index f = 0; f < (row ? rows_.columns : 1); ++f) first[f * lanes] = row ? row[f] : INFINITY;
}

void MovingPoints::place(Id point, const double* row, double size, Id owner) {
    const Index d = rows_.columns;
    std::copy_n(row, d, rows_[point]), write(positions_[point], row);
    sizes_[point] = size, owners_[point] = owner;
    bool grew = true;
    for (Index node = tree_->leaf(positions_[point] / kLeaf); grew && node >= 0; node = parents_[node]) {
        double *const low = box(node), *const high = low + d;
        grew = false;
        for (Index f = 0; f < d; ++f)
            grew |= (row[f] < low[f]) | (row[f] > high[f]), low[f] = std::min(low[f], row[f]),
                                                            high[f] = std::max(high[f], row[f]);
    }
}

void MovingPoints::remove(Id point) {
    if (gone_ % 4096 == 4095) context_.check();  // A round may merge most of the points at once.
    sizes_[point] = 0, write(positions_[point], nullptr), ++gone_;
    // Sizes only grow, so refreshing the least of each node now is enough to keep the bounds sharp.
    Index node = tree_->leaf(positions_[point] / kLeaf);
    double least = INFINITY;
    for (Index i = (*tree_)[node].begin; i < (*tree_)[node].end; ++i)
        least = std::min(least, alive(points_[i]) ? sizes_[points_[i]] : least);
    while (least > least_sizes_[node]) {
        least_sizes_[node] = least;
        if ((node = parents_[node]) < 0) break;
        least = std::min(least_sizes_[node + 1], least_sizes_[(*tree_)[node].right]);
    }
}

Link MovingPoints::nearest(Id point, bool ward, Link best) const {
    const Tree& tree = *tree_;
    const simd::TypedKernels<double>& kernels = simd::typed<double>();
    const Index d = rows_.columns;
    const double *const query = rows_[point], own = sizes_[point];
    const Id owner = owners_[point];
    // The squared distance below which a point of this size is better than the best.
    const auto reach = [&](double size) {
        return ward ? best.distance * (0.5 / own + 0.5 / size) * kSameDistance : best.distance;
    };
    const auto scan = [&](Index node) {
        const Node& leaf = tree[node];
        double squares[kLeaf];
        for (auto hits = kernels.squares_below(query, &panels_[leaf.begin * d], leaf.size(), d,
                                               reach(least_sizes_[node]), squares);
             hits; hits &= hits - 1) {
            const int i = std::countr_zero(hits);
            const Id other = points_[leaf.begin + i];
            const double distance =
                ward ? squares[i] * (2 * (own * sizes_[other]) / (own + sizes_[other])) : squares[i];
            if (distance < best.distance && owners_[other] != owner) best = {distance, owners_[other]};
        }
    };
    Index stack[40], depth = 0, home = tree.leaf(positions_[point] / kLeaf);
    scan(home);
    for (; home > 0; home = parents_[home]) {
        for (stack[depth++] = home == parents_[home] + 1 ? tree[parents_[home]].right : parents_[home] + 1;
             depth > 0;) {
            const Index node = stack[--depth];
            if (least_sizes_[node] == INFINITY ||
                !(kernels.square_to_box(query, {box(node), box(node) + d}, d) < reach(least_sizes_[node])))
                continue;
            if (tree[node].leaf()) {
                scan(node);
                continue;
            }
            const bool right_first = query[tree[node].axis] > tree[node].split;
            stack[depth++] = right_first ? node + 1 : tree[node].right,
            stack[depth++] = right_first ? tree[node].right : node + 1;
        }
    }
    return best;
}

}  // namespace clusterkit
