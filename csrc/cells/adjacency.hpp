#pragma once

#include "core/context.hpp"
#include "core/disjoint_sets.hpp"

namespace clusterkit {

/// Finds the pairs of distinct, sorted cells that share a face or, if `diagonal`, touch at all.
///
/// Runs of cells that are still near on the axes so far are split by the next axis. So the cost follows the cells that
/// are there, at most that of all pairs, and never 3^d. It recurses d deep.
template <class Visit>
class AdjacentCells {
  public:
    AdjacentCells(Matrix<const Id> cells, bool diagonal, const Context& context, Visit visit)
        : cells_(cells), diagonal_(diagonal), context_(context), visit_(visit) {}

    /// Calls `visit(a, b)` once for each pair, with a < b.
    void run() { join({0, cells_.rows}, {0, cells_.rows}, 0, true); }

  private:
    /// `b` is `a` or lies after it. `may_step` tells whether they can still differ on an axis.
    void join(Range a, Range b, Index axis, bool may_step) {
        if (++calls_ % 4096 == 0) context_.check();
        if (a.size() * b.size() <= 8 || axis == cells_.columns) return compare(a, b, axis, may_step);
        for (Index i = a.begin, j = b.begin; i < a.end;) {
            const Range left = run_from(i, a.end, axis);
            const Id value = cells_[i][axis];
            if (a.begin == b.begin) j = i;
            while (j < b.end && cells_[j][axis] < value - may_step) ++j;
            for (Index at = j; at < b.end && cells_[at][axis] <= value + may_step;) {
                const Range right = run_from(at, b.end, axis);
                join(left, right, axis + 1, diagonal_ || (may_step && cells_[at][axis] == value));
                at = right.end;
            }
            i = left.end;
        }
    }

    Range run_from(Index first, Index end, Index axis) const {
        Index last = first + 1;
        while (last < end && cells_[last][axis] == cells_[first][axis]) ++last;
        return {first, last};
    }

    void compare(Range a, Range b, Index from, bool may_step) {
        for (Index i = a.begin; i < a.end; ++i) {
            for (Index j = std::max(b.begin, i + 1); j < b.end; ++j) {
                Id widest = 0, steps = 0;
                for (Index axis = from; axis < cells_.columns; ++axis) {
                    const Id gap = std::abs(cells_[i][axis] - cells_[j][axis]);
                    widest = std::max(widest, gap), steps += gap > 0;
                }
                if (widest <= 1 && (diagonal_ || steps <= may_step)) visit_(Id(i), Id(j));
            }
        }
    }

    const Matrix<const Id> cells_;
    const bool diagonal_;
    const Context& context_;
    Visit visit_;
    Index calls_ = 0;
};

/// Labels the connected components of sorted cells, in order of their first cells.
inline void connect_cells(Matrix<const Id> cells, bool diagonal, Id* labels, const Context& context) {
    DisjointSets sets(cells.rows);
    AdjacentCells(cells, diagonal, context, [&](Id a, Id b) { sets.unite(a, b); }).run();
    for (Id cell = 0; cell < cells.rows; ++cell) labels[cell] = sets.find(cell);
    number_by_appearance<Id>({labels, labels + cells.rows}, cells.rows);
}

/// Gives each cell that has no label that of the fullest labelled cell that it touches; the first on a tie.
inline void attach_borders(Matrix<const Id> cells, const double* counts, const Id* labels, Id* out,
                           const Context& context) {
    std::vector<Id> fullest(cells.rows, -1);
    AdjacentCells(cells, true, context, [&](Id a, Id b) {
        if (labels[a] >= 0) std::swap(a, b);
        if (Id& best = fullest[a];
            labels[a] < 0 && labels[b] >= 0 && (best < 0 || std::pair(counts[b], best) > std::pair(counts[best], b)))
            best = b;
    }).run();
    for (Index cell = 0; cell < cells.rows; ++cell) out[cell] = labels[fullest[cell] < 0 ? cell : fullest[cell]];
}

}  // namespace clusterkit
