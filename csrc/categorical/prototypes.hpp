#pragma once

#include <vector>

#include "core/buffer.hpp"
#include "core/context.hpp"

namespace clusterkit {

/// Centres: a category and a number for each such column. None is missing.
struct Prototypes {
    Matrix<std::int16_t> codes;
    Matrix<double> numbers;
};

/// Rows of categories and numbers for k-modes and k-prototypes (Huang, 1998). A row's cost at a centre is the sum of
/// its squared differences, plus `gamma` for each mismatch. Missing cells, negative or NaN, cost nothing.
class MixedPoints {
  public:
    /// Copies the two tables, which come one column after another.
    MixedPoints(Matrix<const std::int16_t> codes, Matrix<const double> numbers, double gamma, const Context& context);

    Index size() const { return size_; }
    Index categorical() const { return levels_.size() - 1; }
    Index numeric() const { return numeric_; }

    /// Each row's cheapest centre, the lowest on a tie.
    void assign(const Prototypes& centers, Id* labels, const Context& context) const;

    /// Greedy k-means++: each centre is the best of some rows, drawn in proportion to their costs by a row of `draws`.
    /// A centre keeps its old values where the row has none.
    void seed(Matrix<const double> draws, Weights weights, const Prototypes& centers, const Context& context) const;

    /// Alternates labels with modes and means until no label changes. A tie for a mode keeps the centre's value, or
    /// else takes the lowest. An empty cluster takes the dearest row. Returns the cost and the steps taken.
    std::pair<double, Index> lloyd(const Prototypes& centers, Weights weights, Index max_steps, Id* labels,
                                   const Context& context) const;

  private:
    struct Outcome;

    /// Copies the cells that a row has into a centre.
    void copy_row(Index row, const Prototypes& centers, Index center) const;
    /// Offers the rows these centres, on top of the costs `before` if there are any. Returns the weighted total.
    double offer(const Prototypes& centers, Range chosen, Weights weights, const Outcome* before, Outcome& after,
                 const Context& context) const;
    void update_means(const Prototypes& centers, Weights weights, const Id* labels, const Context& context) const;

    Index size_, numeric_;
    double gamma_;
    std::vector<Index> levels_;   ///< Where each column's categories start, among those of all columns.
    Buffer<std::int16_t> codes_;  ///< In tiles, as are the numbers.
    Buffer<double> numbers_;
};

}  // namespace clusterkit
