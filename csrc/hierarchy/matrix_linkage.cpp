#include <numeric>

#include "hierarchy/folding.hpp"
#include "hierarchy/linkage.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {
namespace {

/// Each pair of items is measured once, into the row of the earlier one's group, and the two triangles are then joined.
template <class T>
void measure_groups(const Space<T>& space, const Groups& groups, const double* cores, Linkage method,
                    Matrix<double> out, const Context& context) {
    if constexpr (std::is_same_v<T, double>) {  // A small matrix is quicker to fill whole.
        if (out.rows == space.size() && out.rows * space.cost() < 50'000 && !cores) {
            cdist(space, space, out, false, Context(1));
            for (double& distance : Span<double>(out.data, has_centers(method) ? out.rows * out.rows : 0))
                distance *= distance;
            for (Index i = 0; i < out.rows; ++i) out[i][i] = INFINITY;
            return;
        }
    }
    const Index n = space.size(), width = std::min<Index>(space.batch_size(), 1024);
    // Members side by side halve the work on their lines, but stored distances are read best in their own order.
    std::vector<Id> order, ranks(n), homes(n);
    for (const std::vector<Id>& members : groups.members) order.insert(order.end(), members.begin(), members.end());
    const bool own_order = space.stored() || out.rows == n;
    if (own_order) std::iota(order.begin(), order.end(), 0);
    for (Id rank = 0; rank < n; ++rank) ranks[order[rank]] = rank;
    for (Id g = 0; g < out.rows; ++g) {
        for (const Id item : groups.members[g]) homes[ranks[item]] = g;
    }
    std::vector<double> shares(n);
    for (Id rank = 0; rank < n; ++rank) shares[rank] = groups.shares[order[rank]];
    const Selection all = own_order ? Selection(Range{0, n}) : Selection(order.data(), n);
    PerWorker<std::unique_ptr<Batch<T>>> batches(context, [&] { return space.batch(); });
    context.begin("distances", out.rows);
    parallel_ranges(context, out.rows, 64, [&](Range band, int worker) {
        std::fill(out[band.begin], out[band.end], 0);
        std::vector<Id> rows;
        for (Index g = band.begin; g < band.end; ++g)
            rows.insert(rows.end(), groups.members[g].begin(), groups.members[g].end());
        constexpr Index kLines = 4;
        const Buffer<T> block(kLines * width);
        T* const lines[kLines] = {&block[0], &block[width], &block[2 * width], &block[3 * width]};
        const Buffer<double> totals(width, 0);
        const Id least = ranks[*std::ranges::min_element(rows, {}, [&](Id row) { return ranks[row]; })];
        std::vector<Id> earlier;
        for (Index left = least + 1; left < n; left += width) {
            const Index right = std::min(n, left + width);
            batches[worker]->load(all.part({left, right})), earlier.clear(), context.check();
            std::ranges::copy_if(rows, std::back_inserter(earlier), [&](Id row) { return ranks[row] < right - 1; });
            for (Index i = 0; i < std::ssize(earlier); ++i) {
                if (i % kLines == 0)
                    batches[worker]->distances(space, {&earlier[i], std::min(kLines, std::ssize(earlier) - i)}, lines);
                const Id row = earlier[i], home = homes[ranks[row]];
                const Index skip = std::max<Index>(ranks[row] + 1 - left, 0);
                const bool alone = out.rows == n;
                fold_line(method, lines[i % kLines] + skip, row, all.part({left + skip, right}), cores,
                          groups.shares[row], (alone ? out[home] + left : totals.data()) + skip);
                if (alone || (i + 1 < std::ssize(earlier) && homes[ranks[earlier[i + 1]]] == home)) continue;
                double* const sums = out[home];
                for (Index j = left; j < right; ++j)
                    sums[homes[j]] = fold(method, sums[homes[j]], std::exchange(totals[j - left], 0), shares[j]);
            }
        }
        context.advance(band.size());
    });
    parallel_ranges(context, out.rows, out.rows < 500 ? 500 : 32, [&](Range band, int) {
        for (Index top = band.begin; top < band.end; top += 16) {
            const Index end = std::min(band.end, top + 16);
            for (Index j = top; j < out.rows; ++j) {
                __builtin_prefetch(out[std::min(j + 8, out.rows - 1)] + top, 1),
                    __builtin_prefetch(out[std::min(j + 8, out.rows - 1)] + end - 1, 1);
                for (Index i = top; i < std::min(end, j); ++i) {
                    const double distance = fold(method, out[i][j], out[j][i], 1);
                    out[i][j] = out[j][i] = has_centers(method) ? distance * distance : distance;
                }
            }
            for (Index i = top; i < end; ++i) out[i][i] = INFINITY;
        }
    });
}

/// Lance and Williams's updates on a square matrix. A merge rewrites one row; other rows catch up on the merges that
/// they missed when they are next read, so no column is ever walked.
class MatrixEngine {
  public:
    MatrixEngine(Matrix<double> distances, std::vector<double> sizes, Linkage method)
        : rows_(distances), sizes_(std::move(sizes)), seen_(size()), method_(method) {
        const bool weighted = std::ranges::count(sizes_, 1) < size();
        for (Index i = 0; method == Linkage::kWard && weighted && i < size(); ++i) {
            for (Index j = 0; j < size(); ++j) rows_[i][j] *= 2 * (sizes_[i] * sizes_[j]) / (sizes_[i] + sizes_[j]);
        }
    }

    Index size() const { return rows_.rows; }
    bool alive(Id cluster) const { return seen_[cluster] >= 0; }
    double distance(Id a, Id b) { return current(a)[b]; }

    Link nearest(Id cluster) {
        const double* const row = current(cluster);
        const Id best = simd::typed<double>().argmin(row, size());
        return row[best] < INFINITY ? Link{row[best], best} : Link{};
    }

    Id merge(Id a, Id b) {
        if (a > b) std::swap(a, b);
        double* __restrict const kept = current(a), * __restrict const gone = current(b);
        const bool halves = method_ == Linkage::kWeighted || method_ == Linkage::kMedian;
        const double total = sizes_[a] + sizes_[b], first = halves ? 0.5 : sizes_[a] / total,
                     second = halves ? 0.5 : sizes_[b] / total;
        const Step step = log_.emplace_back(Step{a, b, first, second,
                                                 method_ == Linkage::kWard ? kept[b]
                                                 : has_centers(method_)    ? first * second * kept[b]
                                                                           : 0,
                                                 1 / total});
        with_update([&, n = size(), sizes = sizes_.data()](auto update) {
            for (Index j = 0; j < n; ++j) kept[j] = update(step, kept[j], gone[j], sizes[j]);
        });
        kept[a] = kept[b] = INFINITY;
        sizes_[a] = total, seen_[a] = log_.size(), seen_[b] = -1;
        return a;
    }

  private:
    struct Step {
        Id kept, gone;
        double first, second, gap, inverse_size;
    };

    template <class Action>
    void with_update(Action action) const {
        if (method_ == Linkage::kComplete)
            return action([](const Step&, double a, double b, double) { return std::max(a, b); });
        if (!has_centers(method_))
            return action(
                [](const Step& step, double a, double b, double) { return step.first * a + step.second * b; });
        if (method_ != Linkage::kWard)
            return action([](const Step& step, double a, double b, double) {
                return std::max(step.first * a + step.second * b - step.gap, 0.0);
            });
        action([](const Step& step, double a, double b, double size) {
            const double other = size * step.inverse_size;
            return std::max((step.first + other) * a + (step.second + other) * b - other * step.gap, 0.0) / (1 + other);
        });
    }

    double* current(Id cluster) {
        double* const row = rows_[cluster];
        // Many scattered updates to a cold row go quicker once it has been streamed in.
        for (Index j = 0, end = size() > 1000 && 32 * (std::ssize(log_) - seen_[cluster]) > size() ? size() : 0;
             j < end; j += 8)
            __builtin_prefetch(row + j, 1);
        with_update([&, size = sizes_[cluster]](auto update) {
            for (const Step& step : Span<const Step>(log_).subspan(seen_[cluster]))
                row[step.kept] = update(step, row[step.kept], row[step.gone], size), row[step.gone] = INFINITY;
        });
        seen_[cluster] = log_.size();
        return row;
    }

    Matrix<double> rows_;
    std::vector<double> sizes_;
    std::vector<Index> seen_;  ///< How much of the log each row has; -1 once it is gone.
    std::vector<Step> log_;
    Linkage method_;
};

}  // namespace

Groups single_items(Index n) {
    Groups groups{{}, std::vector<std::vector<Id>>(n), std::vector<double>(n, 1)};
    for (Id i = 0; i < n; ++i) groups.members[i] = {i};
    return groups;
}

template <class T>
std::vector<Edge> link_in_matrix(const Space<T>& space, Groups groups, Weights weights, const double* cores,
                                 Linkage method, const Context& context) {
    const Index m = groups.members.size();
    const Buffer<double> distances(m * m);
    measure_groups(space, groups, cores, method, {distances.data(), m, m}, context);
    std::vector<double> sizes(m);
    for (Index g = 0; g < m; ++g) {
        for (const Id item : groups.members[g]) sizes[g] += weights[item];
    }
    MatrixEngine engine({distances.data(), m, m}, std::move(sizes), method);
    std::vector<Edge> rest;
    reducible(method) ? merge_by_chain(engine, rest, context) : merge_by_heap(engine, rest, context);
    for (const auto [height, a, b] : rest)
        groups.merges.push_back(Edge::between(groups.members[a][0], groups.members[b][0],
                                              has_centers(method) ? std::sqrt(height) : height));
    if (reducible(method)) sort_merges(groups.merges, space.size());
    return std::move(groups.merges);
}

template std::vector<Edge> link_in_matrix(const Space<float>&, Groups, Weights, const double*, Linkage, const Context&);
template std::vector<Edge> link_in_matrix(const Space<double>&, Groups, Weights, const double*, Linkage,
                                          const Context&);

}  // namespace clusterkit
