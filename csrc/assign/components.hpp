#pragma once

// One round of the methods that assign rows, wholly or in shares, and then refit each cluster from weighted moments.

#include <vector>

#include "assign/points.hpp"

namespace clusterkit {

using simd::Shape;

/// Clusters that put a cost on each row, as `simd::ComponentView` defines it.
class Components {
  public:
    /// Copies its arguments. `factors` has no values, d, or an upper triangular d x d for each centre.
    Components(Matrix<const double> centers, Shape shape, const double* factors, const double* scales,
               const double* offsets, const double* radii);

    Index size() const { return k_; }
    Index dimension() const { return d_; }
    simd::ComponentView view() const;

  private:
    Shape shape_;
    Index k_, d_;
    std::vector<double> centers_, factors_, scales_, offsets_, radii_;
};

/// How rows are shared out. The objective sums the least cost, -log sum exp(-cost), or sum u^m cost.
enum class Rule { kCheapest, kSoftmax, kFuzzy };

enum class Order { kNone, kMeans, kSquares, kProducts };

/// Takes the moments of other features than the columns.
class Lift {
  public:
    virtual ~Lift() = default;
    virtual Index width() const = 0;
    /// Writes the features of a component's members, each at its place in `out`.
    virtual void write(Index component, const simd::Members& members, Matrix<double> out) const = 0;
};

/// Where a pointer is null, that part of the work is left out.
struct Round {
    Index k;
    const Components* components;  ///< Without them, `labels` are given, and negative ones belong nowhere.
    Rule rule;
    double fuzzifier = 2;

    Id* labels = nullptr;
    double* costs = nullptr;        ///< Each row's term of the objective, before its weight.
    double* memberships = nullptr;  ///< n x k.

    Order order = Order::kNone;
    const double* anchors = nullptr;  ///< The k points that moments are taken about, unless there is a `lift`.
    const Lift* lift = nullptr;       ///< For products.
    double *masses = nullptr, *sums = nullptr, *second_sums = nullptr;

    const Components* previous = nullptr;  ///< To compare fuzzy memberships with.
    double tolerance = 0;
};

struct RoundResult {
    double objective;
    bool settled;  ///< No membership is as far as the tolerance from that under the previous components.
};

/// One pass over the rows, a block at a time, with the same bits at any thread count. Sparse rows are expanded.
/// O(n k d) time, or O(n k d^2) with triangular factors or products; memory does not grow with n.
template <class T>
RoundResult run_round(const Points<T>& points, Weights weights, const Round& round, const Context& context);

}  // namespace clusterkit
