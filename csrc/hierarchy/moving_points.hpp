#pragma once

#include <optional>

#include "hierarchy/agglomerate.hpp"
#include "neighbors/tree.hpp"

namespace clusterkit {

/// Points that move and vanish, with nearest-neighbour queries. Each has an owner and a size.
///
/// A k-d tree's boxes grow to follow the points. Threads may query it at once.
class MovingPoints {
  public:
    /// Borrows the rows, and writes them as the points move. Those of size 0 are absent.
    MovingPoints(Matrix<double> rows, std::vector<double> sizes, const Context& context);

    bool alive(Id point) const { return sizes_[point] > 0; }
    double size(Id point) const { return sizes_[point]; }
    const double* row(Id point) const { return rows_[point]; }

    /// Of a point that is present. Its size may only grow.
    void place(Id point, const double* row, double size, Id owner);
    void remove(Id point);

    /// Improves on `best` with the nearest point of another owner, by squared distance; under `ward`, times
    /// 2 a b / (a + b) for their sizes. The link names that owner.
    Link nearest(Id point, bool ward, Link best = {}) const;

    /// Builds the tree anew if a third of the points have gone.
    void tidy() {
        if (3 * gone_ > tree_->size() && tree_->size() > kLeaf) rebuild();
    }
    /// Near points have near positions.
    Id position(Id point) const { return positions_[point]; }

  private:
    static constexpr Index kLeaf = 32;

    void rebuild();
    void write(Id position, const double* row);
    double* box(Index node) const { return &boxes_[node * 2 * rows_.columns]; }

    Matrix<double> rows_;
    std::vector<double> sizes_;
    std::vector<Id> owners_, positions_, points_, parents_;
    const Context& context_;
    std::optional<Tree> tree_;
    Buffer<double> panels_, boxes_, least_sizes_;
    Index gone_ = 0;
};

}  // namespace clusterkit
