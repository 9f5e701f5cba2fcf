#include "hierarchical/cure.hpp"

#include "hierarchy/moving_points.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {
namespace {

/// A cluster's representatives take the places of some of its members among the moving points.
class CureEngine {
  public:
    CureEngine(Matrix<const double> rows, Index count, double shrink, const Context& context)
        : rows_(rows),
          count_(std::min(count, rows.rows)),
          shrink_(shrink),
          moved_(rows.data, rows[rows.rows]),
          chosen_(count_ * rows.columns),
          points_({moved_.data(), rows.rows, rows.columns}, std::vector<double>(rows.rows, 1), context),
          members_(rows.rows) {
        for (Id i = 0; i < rows.rows; ++i) members_[i] = {i};
        places_ = members_;
    }

    Index size() const { return rows_.rows; }

    Link nearest(Id cluster) {
        Link best;
        points_.tidy();
        for (const Id point : places_[cluster]) best = points_.nearest(point, false, best);
        return best;
    }

    Id merge(Id a, Id b) {
        if (members_[a].size() < members_[b].size()) std::swap(a, b);
        members_[a].insert(members_[a].end(), members_[b].begin(), members_[b].end()), members_[b] = std::vector<Id>();
        std::vector<Id> free = std::exchange(places_[a], {});
        free.insert(free.end(), places_[b].begin(), places_[b].end());
        const Index d = rows_.columns, count = scatter(rows_, members_[a], count_, shrink_, chosen_.data());
        // Each takes the nearest free place, so that the boxes grow least.
        for (const double* row = chosen_.data(); row < chosen_.data() + count * d; row += d) {
            const auto square = [&](Id point) {
                return simd::typed<double>().square_to_box(row, {points_.row(point), points_.row(point)}, d);
            };
            const auto place = std::ranges::min_element(free, {}, square);
            points_.place(*place, row, 1, a), places_[a].push_back(*place), free.erase(place);
        }
        for (const Id point : free) points_.remove(point);
        return a;
    }

  private:
    Matrix<const double> rows_;
    Index count_;
    double shrink_;
    std::vector<double> moved_, chosen_;
    MovingPoints points_;
    std::vector<std::vector<Id>> members_, places_;
};

}  // namespace

Index scatter(Matrix<const double> rows, Span<const Id> members, Index count, double shrink, double* out) {
    const Index d = rows.columns, m = members.size();
    const simd::TypedKernels<double>& kernels = simd::typed<double>();
    std::vector<double> mean(d), gaps(m), squares(m);
    std::vector<const double*> pointers;
    for (const Id member : members) {
        pointers.push_back(rows[member]);
        for (Index f = 0; f < d; ++f) mean[f] += rows[member][f];
    }
    for (double& sum : mean) sum /= m;
    const Buffer<double> panels(round_up(m, kernels.lanes) * d);
    kernels.pack(pointers.data(), m, d, panels.data());
    const double* last = mean.data();
    double* const line = squares.data();
    count = std::min(count, m);
    for (Index i = 0; i < count; ++i, out += d) {
        kernels.cross({simd::Formula::kSquared, d}, &last, 1, panels.data(), m, &line);
        for (Index j = 0; j < m; ++j) gaps[j] = i > 1 ? std::max(gaps[j], -line[j]) : -line[j];
        last = pointers[kernels.argmin(gaps.data(), m)];
        for (Index f = 0; f < d; ++f) out[f] = last[f] * (1 - shrink) + mean[f] * shrink;
    }
    return count;
}

std::vector<Edge> cure(Matrix<const double> rows, Index count, double shrink, const Context& context) {
    CureEngine engine(rows, count, shrink, context);
    std::vector<Edge> merges;
    merge_by_heap(engine, merges, context);
    for (Edge& merge : merges) merge.weight = std::sqrt(merge.weight);
    return merges;
}

}  // namespace clusterkit
