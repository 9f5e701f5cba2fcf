#pragma once

#include "assign/tile_search.hpp"
#include "core/parallel.hpp"

namespace clusterkit {

/// A row that changes cluster. `from` is -1 if it had none.
struct Move {
    Id row, from, to;
};

/// Keeps every row's nearest centre up to date while the centres move, with the labels of `nearest_centers`.
///
/// Rows are sketched once, sorted by cluster and by depth within it, and cut into blocks. Each block keeps a slack for
/// each centre: a lower bound on how much farther that centre is from any of its rows than the row's nearest. Moving
/// centres use up slack by the triangle inequality (Elkan, 2003), and only the centres with none left are searched.
/// Bounds by block rather than by row keep the vector lanes full and the table small: blocks grow until it fits in 64
/// MiB.
template <class T>
class Tracker {
  public:
    /// Borrows `centers`, which may move between updates within the reach of their start and of the points.
    Tracker(const Points<T>& points, Matrix<const T> centers, Id* labels, const Context& context);

    /// Relabels the rows. Returns the moves, in an order that threads do not affect; none the first time.
    /// `updates_left` tells whether sorting the rows can still pay.
    Span<const Move> update(Index updates_left);

    /// Each row's squared distance to the centre that labels it.
    void squared_distances(Range rows, T* out, int worker);

  private:
    struct Worker {
        TileSearch<T> search;
        Buffer<Id> plans;
    };
    struct alignas(64) Outcome {
        std::vector<Move> moves;
        Index searches = 0, rechecks = 0, place = 0;
    };

    void measure_drifts();
    bool sorting_pays(Index updates_left) const;
    void sort_rows();
    Range positions_of(Index block) const;
    /// Lists in `centers` those that a block must be searched for, its own first; none if its labels stand.
    Span<const Id> plan_block(Index block, Id* centers);
    void search_block(Index block, Span<const Id> centers, Outcome& outcome, int worker);
    void note_moves(Range positions, const Id* found, Outcome& outcome);
    void choose_precision(Index searches, Index rechecks);

    const Points<T>& points_;
    const Context& context_;
    const Matrix<const T> centers_;
    Id* const labels_;
    const Index k_, tiles_, slack_stride_, block_tiles_;
    const double reach_;

    Precision precision_;
    std::unique_ptr<Screen<T>> screen_;
    Buffer<Id> order_, sorted_labels_;
    Buffer<std::uint8_t> margin_exponents_;  ///< Empty but for the update before a sort.
    Buffer<float> slacks_, drifts_;
    Buffer<T> previous_centers_;
    PerWorker<Worker> workers_;
    std::vector<Outcome> outcomes_;
    Buffer<Move> moves_;

    bool first_ = true;    ///< No row has a label yet.
    bool stale_ = true;    ///< The screen's slots and the slacks must be made anew.
    bool refine_ = false;  ///< The next update should move to a finer screen.
    Index sorts_ = 0, last_searches_ = 0, searches_since_sort_ = 0, moves_since_sort_ = 0;
};

}  // namespace clusterkit
