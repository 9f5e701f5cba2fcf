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

// Costs for a tile, in centres searched: that of searching it at all, and that of sorting and sketching it.
constexpr Index kVisitCost = 24, kSortCost = 120;

constexpr Index kLookahead = 4;

/// Within a cluster, rows are sorted into this many classes by the power of two of their margin.
constexpr int kClasses = 8;

int exponent_of(float value) { return std::bit_cast<std::uint32_t>(value) >> 23 & 0xff; }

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
      workers_(context, [this] { return Worker{TileSearch<T>(k_), Buffer<Id>(kLookahead * k_)}; }) {
    std::copy(centers.data, centers[k_], previous_centers_.data());
    parallel_ranges(context, points.size(), grain_for(1),
                    [&](Range range, int) { std::iota(&order_[range.begin], &order_[range.end], range.begin); });
}

template <class T>
Span<const Move> Tracker<T>::update(Index updates_left) {
    if (std::exchange(refine_, false)) {
        screen_.reset();
        screen_ = points_.screen(tiles_, reach_, precision_ = Precision::kFloat, context_);
        stale_ = true;
    }
    if (!first_) measure_drifts();
    if (margin_exponents_.size()) {
        sort_rows();
    } else if (sorting_pays(updates_left)) {
        margin_exponents_ = Buffer<std::uint8_t>(points_.size(), 0xff);  // This update fills them in for the next.
    }
    screen_->set_centers(centers_);

    const Index blocks = ceil_div(tiles_, block_tiles_);
    const Index grain = grain_for(block_tiles_ * tile_cycles(points_.row_length(), k_ / 4 + 2));
    outcomes_.resize(ceil_div(blocks, grain));
    parallel_ranges(context_, blocks, grain, [&](Range range, int worker) {
        Outcome& outcome = outcomes_[range.begin / grain];
        outcome.moves.clear(), outcome.searches = outcome.rechecks = 0;
        // Blocks are planned a few searches ahead, so that their rows are in cache in time.
        Index waiting[kLookahead], planned = 0, searched = 0;
        Span<const Id> plans[kLookahead];
        for (Index block = range.begin; block < range.end || searched < planned;) {
            if (block < range.end && planned - searched < kLookahead) {
                const Index place = planned % kLookahead;
                plans[place] = plan_block(waiting[place] = block++, &workers_[worker].plans[place * k_]);
                planned += !plans[place].empty();
            } else {
                const Index place = searched++ % kLookahead;
                search_block(waiting[place], plans[place], outcome, worker);
            }
        }
    });

    Index searches = 0, rechecks = 0, moves = 0;
    for (Outcome& outcome : outcomes_) {
        searches += outcome.searches, rechecks += outcome.rechecks;
        outcome.place = std::exchange(moves, moves + outcome.moves.size());
    }
    if (moves_.size() < moves) moves_ = Buffer<Move>(moves);
    parallel_ranges(context_, outcomes_.size(), grain_for(20 + 20 * moves / outcomes_.size()), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) {
            std::ranges::copy(outcomes_[i].moves, moves_.data() + outcomes_[i].place);
            // These stores miss the cache. Here they overlap; amid the searches each would hold up all later ones.
            for (const Move& move : outcomes_[i].moves) labels_[move.row] = move.to;
        }
    });
    searches_since_sort_ += last_searches_ = searches;
    moves_since_sort_ += first_ ? points_.size() : moves;
    choose_precision(searches, rechecks);
    first_ = stale_ = false;
    return {moves_.data(), moves_.data() + moves};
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
// ever more rarely, and only if it has time to pay and enough rows have moved to have mixed up the blocks.
template <class T>
bool Tracker<T>::sorting_pays(Index updates_left) const {
    const double price = tiles_ * (k_ + kVisitCost + kSortCost), rate = last_searches_;
    const double saving = 0.6 * (rate - 0.75 * tiles_ * kVisitCost);
    return k_ > 1 && tiles_ > 2 && searches_since_sort_ + rate >= price * std::pow(3.0, sorts_) &&
           saving * updates_left >= price && moves_since_sort_ >= points_.size() / 16;
}

// Rows deep inside a cluster come to share blocks, which keep their slack for many updates.
template <class T>
void Tracker<T>::sort_rows() {
    const Index n = points_.size();
    std::vector<int> sample;
    for (Index i = 0; i < n; i += n / 256 + 1) sample.push_back(margin_exponents_[i]);
    std::ranges::sort(sample);
    const int lowest = sample[sample.size() / 8] - 3;
    const std::vector<Id> ranks = rank_by_closeness(centers_);
    Buffer<Id> order(n), labels(n);
    counting_sort(
        context_, n, k_ * kClasses,
        [&](Index i) {
            return Index{ranks[sorted_labels_[i]]} * kClasses +
                   std::clamp(margin_exponents_[i] - lowest, 0, kClasses - 1);
        },
        [&](Index i, Index position) { order[position] = order_[i], labels[position] = sorted_labels_[i]; });
    order_ = std::move(order), sorted_labels_ = std::move(labels), margin_exponents_ = {};
    stale_ = true;
    ++sorts_, searches_since_sort_ = moves_since_sort_ = 0;
}

template <class T>
Range Tracker<T>::positions_of(Index block) const {
    return {block * block_tiles_ * kTile, std::min(points_.size(), (block + 1) * block_tiles_ * kTile)};
}

template <class T>
Span<const Id> Tracker<T>::plan_block(Index block, Id* centers) {
    const Range positions = positions_of(block);
    float* const slacks = &slacks_[block * slack_stride_];
    if (stale_) {
        Id* end = centers;
        std::fill_n(slacks, slack_stride_, FLT_MAX);
        const auto list = [&](Id center) {
            if (std::exchange(slacks[center], 0) != 0) *end++ = center;
        };
        if (!first_) std::for_each(&sorted_labels_[positions.begin], &sorted_labels_[positions.end], list);
        for (Id center = 0; center < k_; ++center) list(center);
        return {centers, end};
    }
    const Index count = simd::kernels().spend_slacks(slacks, drifts_.data(), k_, centers);
    if (count == 1) return {};
    screen_->prefetch(positions.begin / kTile);
    for (Index i = positions.begin; i < std::min(positions.end, positions.begin + kTile); i += 16) {
        __builtin_prefetch(&order_[i]), __builtin_prefetch(&sorted_labels_[i]);
    }
    return {centers, centers + count};
}

template <class T>
void Tracker<T>::search_block(Index block, Span<const Id> centers, Outcome& outcome, int worker) {
    const auto [begin, end] = positions_of(block);
    TileSearch<T>& search = workers_[worker].search;
    float* const slacks = &slacks_[block * slack_stride_];
    for (Index first = begin; first < end; first += kTile) {
        const Range positions{first, std::min(end, first + kTile)};
        const Selection rows(&order_[first], positions.size());
        if (first > begin) context_.check();
        if (stale_) screen_->load(first / kTile, rows, worker);
        Id found[kTile];
        float buffer[kTile], *const margins = margin_exponents_.size() ? buffer : nullptr;
        outcome.rechecks += search.run(*screen_, first / kTile, rows, centers, found, margins, worker);
        outcome.searches += kVisitCost + centers.size();
        if (margins) std::transform(margins, margins + rows.size(), &margin_exponents_[first], exponent_of);
        note_moves(positions, found, outcome);
        const float* fresh = search.slacks();
        if (first == begin) {
            for (const Id center : centers) slacks[center] = *fresh++;
        } else {
            for (const Id center : centers) slacks[center] = std::min(*fresh++, slacks[center]);
        }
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
        known[lane] = found[lane];
    }
}

// Tight clusters far from one another are beyond 16 bits. Floats double the cost of searching a tile for a centre,
// which is about that of a recheck.
template <class T>
void Tracker<T>::choose_precision(Index searches, Index rechecks) {
    refine_ = precision_ == Precision::kInt16 && rechecks > searches;
}

template class Tracker<float>;
template class Tracker<double>;

}  // namespace clusterkit
