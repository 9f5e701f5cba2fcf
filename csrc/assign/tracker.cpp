#include "assign/tracker.hpp"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "assign/center_order.hpp"
#include "core/sort.hpp"
#include "space/rows.hpp"

namespace clusterkit {
namespace {

constexpr Index kMostSlacks = (64 << 20) / sizeof(float);

/// Sorting and sketching a tile costs about as much as searching it for this many centres.
constexpr Index kSortCost = 100;

}  // namespace

template <class T>
Tracker<T>::Tracker(const Points<T>& points, Matrix<const T> centers, Id* labels, const Context& context)
    : points_(points),
      context_(context),
      centers_(centers),
      labels_(labels),
      k_(centers.rows),
      tiles_(ceil_div(points.size(), kTile)),
      slack_stride_(round_up(k_, 16)),
      block_tiles_(ceil_div(tiles_ * slack_stride_, kMostSlacks)),
      reach_(extent<T>({centers.data, centers[k_]}, context).largest),
      precision_(default_precision(points.dimension())),
      screen_(points.screen(tiles_, reach_, precision_, context)),
      order_(points.size()),
      sorted_labels_(points.size()),
      slacks_(ceil_div(tiles_, block_tiles_) * slack_stride_),
      drifts_(slack_stride_, 0),
      previous_centers_(k_ * centers.columns),
      workers_(context, [this] { return Worker{TileSearch<T>(k_), Buffer<Id>(k_)}; }) {
    std::copy(centers.data, centers[k_], previous_centers_.data());
    parallel_ranges(context, points.size(), grain_for(1), [&](Range range, int) {
        std::iota(&order_[range.begin], &order_[range.end], range.begin);
    });
}

template <class T>
const std::vector<Move>& Tracker<T>::update(Index updates_left) {
    if (std::exchange(refine_, false)) {
        screen_.reset();
        screen_ = points_.screen(tiles_, reach_, precision_ = Precision::kFloat, context_);
        stale_ = true;
    }
    if (!first_) measure_drifts();
    if (sorting_pays(updates_left)) sort_rows();
    screen_->set_centers(centers_);

    const Index blocks = ceil_div(tiles_, block_tiles_);
    const Index grain = grain_for(block_tiles_ * tile_cycles(points_.row_length(), k_ / 4 + 2));
    outcomes_.resize(ceil_div(blocks, grain));
    parallel_ranges(context_, blocks, grain, [&](Range range, int worker) {
        Outcome& outcome = outcomes_[range.begin / grain];
        outcome.moves.clear(), outcome.searches = outcome.rechecks = 0;
        for (Index block = range.begin; block < range.end; ++block) update_block(block, outcome, worker);
    });

    moves_.clear();
    Index searches = 0, rechecks = 0;
    for (const Outcome& outcome : outcomes_) {
        moves_.insert(moves_.end(), outcome.moves.begin(), outcome.moves.end());
        searches += outcome.searches, rechecks += outcome.rechecks;
    }
    searches_since_sort_ += searches;
    moves_since_sort_ += first_ ? points_.size() : moves_.size();
    choose_precision(searches, rechecks);
    first_ = stale_ = false;
    return moves_;
}

template <class T>
void Tracker<T>::squared_distances(Range rows, T* out, int worker) {
    screen_->exact(rows, labels_ + rows.begin, out, worker);
}

template <class T>
void Tracker<T>::measure_drifts() {
    const Index d = centers_.columns;
    const double factor = screen_->unit() * (1 + 4 * rounding_error(d));
    PerWorker<std::vector<double>> steps(context_, [&] { return std::vector<double>(d); });
    parallel_ranges(context_, k_, grain_for(d + 30), [&](Range range, int worker) {
        double* const step = steps[worker].data();
        for (Index j = range.begin; j < range.end; ++j) {
            T* const previous = &previous_centers_[j * d];
            for (Index f = 0; f < d; ++f) step[f] = double{centers_[j][f]} - previous[f];
            std::copy_n(centers_[j], d, previous);
            drifts_[j] = factor / inverse_norm(step, d);
        }
    });
}

// Sorting is an investment of one pass and one full search. It is made once as much has gone into searches, then
// ever more rarely, and only if enough rows have moved to have mixed up the blocks.
template <class T>
bool Tracker<T>::sorting_pays(Index updates_left) const {
    const double price = tiles_ * (k_ + kSortCost) * std::pow(3.0, sorts_);
    return k_ > 2 && updates_left >= 10 && searches_since_sort_ >= price && moves_since_sort_ >= points_.size() / 8;
}

template <class T>
void Tracker<T>::sort_rows() {
    const std::vector<Id> ranks = rank_by_closeness(centers_);
    counting_sort(
        context_, points_.size(), k_, [&](Index row) { return ranks[labels_[row]]; },
        [&](Index row, Index position) { order_[position] = row, sorted_labels_[position] = labels_[row]; });
    stale_ = true;
    ++sorts_, searches_since_sort_ = moves_since_sort_ = 0;
}

template <class T>
void Tracker<T>::update_block(Index block, Outcome& outcome, int worker) {
    const Index begin = block * block_tiles_ * kTile, end = std::min(points_.size(), begin + block_tiles_ * kTile);
    auto& [search, spent] = workers_[worker];
    float* const slacks = &slacks_[block * slack_stride_];
    Index count = 0;
    if (stale_) {
        std::fill_n(slacks, slack_stride_, FLT_MAX);
        const auto list = [&](Id center) {
            if (std::exchange(slacks[center], 0) != 0) spent[count++] = center;
        };
        if (!first_) std::for_each(&sorted_labels_[begin], &sorted_labels_[end], list);
        for (Id center = 0; center < k_; ++center) list(center);
    } else {
        count = simd::kernels().spend_slacks(slacks, drifts_.data(), k_, spent.data());
        if (count == 1) return;
    }
    const Span<const Id> centers(spent.data(), count);
    for (Index first = begin; first < end; first += kTile) {
        const Range positions{first, std::min(end, first + kTile)};
        const Selection rows(&order_[first], positions.size());
        if (first > begin) context_.check();
        if (stale_) screen_->load(first / kTile, rows, worker);
        Id found[kTile];
        outcome.rechecks += search.run(*screen_, first / kTile, rows, centers, found, worker);
        outcome.searches += count;
        const float* const fresh = search.slacks();
        for (Index i = 0; i < count; ++i) {
            slacks[centers[i]] = first == begin ? fresh[i] : std::min(slacks[centers[i]], fresh[i]);
        }
        note_moves(positions, found, outcome);
    }
}

template <class T>
void Tracker<T>::note_moves(Range positions, const Id* found, Outcome& outcome) {
    Id* const known = &sorted_labels_[positions.begin];
    if (first_) {
        std::copy_n(found, positions.size(), known);
        std::copy_n(found, positions.size(), labels_ + positions.begin);
        return;
    }
    for (simd::TileMask moved = simd::kernels().differing(found, known, positions.size()); moved; moved &= moved - 1) {
        const int lane = std::countr_zero(moved);
        const Id row = order_[positions.begin + lane];
        outcome.moves.push_back({row, known[lane], found[lane]});
        labels_[row] = known[lane] = found[lane];
    }
}

// Tight clusters far from one another are beyond 16 bits. Floats double the cost of a search, and a recheck costs
// about half of one.
template <class T>
void Tracker<T>::choose_precision(Index searches, Index rechecks) {
    refine_ = precision_ == Precision::kInt16 && rechecks > 2 * searches + 8 * tiles_;
}

template class Tracker<float>;
template class Tracker<double>;

}  // namespace clusterkit
