#include "grid/dbclasd.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <optional>

#include "core/disjoint_sets.hpp"
#include "core/key_table.hpp"

namespace clusterkit {
namespace {

/// Counts distances, in multiples of some unit, by their leading bits: 256 classes an octave. A Fenwick tree.
class DistanceTally {
  public:
    static Index class_of(double distance) {
        return std::clamp<Index>((std::bit_cast<std::int64_t>(distance) >> kShift) - kFirst, 0, kClasses - 1);
    }
    static double start_of(Index number) { return std::bit_cast<double>(std::int64_t(number + kFirst) << kShift); }

    void add(double distance, Id count) {
        for (Index i = class_of(distance) + 1; i <= kClasses; i += i & -i) tree_[i] += count;
    }
    Index below(Index number) const {
        Index sum = 0;
        for (; number > 0; number &= number - 1) sum += tree_[number];
        return sum;
    }
    /// The end of the class of the distance that has this rank, from 1.
    double ceiling(Index rank) const {
        Index number = 0;
        for (Index step = kClasses / 2; step; step /= 2) {
            if (tree_[number + step] < rank) rank -= tree_[number += step];
        }
        return start_of(number + 1);
    }

  private:
    static constexpr Index kShift = 44, kClasses = 32 << 8, kFirst = (1023 - 20) << 8;
    std::vector<Id> tree_ = std::vector<Id>(kClasses + 1);
};

class Grower {
  public:
    Grower(const Neighborhoods& data, const double* limits, const Id* labels, const Context& context)
        : data_(data),
          labels_(labels),
          limits_(limits),
          context_(context),
          d_(std::clamp<Index>(data.dimension, 1, data.rows.columns)),
          ball_(std::pow(std::numbers::pi, d_ / 2.0) / std::tgamma(d_ / 2.0 + 1)),
          nearest_(data.rows.rows, INFINITY),
          states_(data.rows.rows, kOutside) {}

    const std::vector<Id>& members() const { return members_; }
    double spacing() const { return spacing_ * unit_; }
    double reach() const { return reach_ * unit_; }

    /// False if the row and its neighbours fail the test.
    bool grow(Id start) {
        clear();
        start_ = start, unit_ = data_.distances[start][data_.distances.columns - 1];
        enter(start);
        for (const Index row : neighbors(start)) {
            if (labels_[row] < 0) enter(row);
        }
        if (!passes()) return false;
        for (std::size_t before = 0; before < members_.size();) {
            before = members_.size();
            for (const Id row : queue_) states_[row] = states_[row] == kQueued ? kOutside : kMember;
            queue_.clear();
            set_reach();
            for (std::size_t i = 0; i < before; ++i) invite(members_[i]);
            for (std::size_t i = 0; i < queue_.size(); ++i) {
                if (i % 256 == 0) context_.check();
                if (admit(queue_[i])) set_reach(), invite(queue_[i]);
            }
        }
        spacing_ = tally_.ceiling(members_.size() / 2 + 1);
        // The rows that were turned away lie among the members, so they join, but lead no further.
        for (const Id row : queue_) tally_.add(nearest_[row], 1), states_[row] = kMember, members_.push_back(row);
        queue_.clear();
        return true;
    }

  private:
    enum State : char { kOutside, kQueued, kMember };

    Span<const Index> neighbors(Id row) const { return {data_.ids[row], data_.ids[row + 1]}; }

    double distance(Id a, Id b) const {
        double sum = 0;
        for (Index f = 0; f < data_.rows.columns; ++f)
            sum += std::pow((data_.rows[a][f] - data_.rows[b][f]) / unit_, 2);
        return std::sqrt(sum);
    }

    void clear() {
        for (const Id row : members_) tally_.add(nearest_[row], -1), states_[row] = kOutside;
        for (const Id row : touched_) nearest_[row] = INFINITY;
        members_.clear(), touched_.clear(), covers_.clear();
    }

    /// Notes that a member is this near to a row.
    void approach(Id row, double gap) {
        if (gap >= nearest_[row]) return;
        if (nearest_[row] == INFINITY) touched_.push_back(row);
        if (states_[row] == kMember)
            tally_.add(nearest_[row], -1), tally_.add(gap, 1), undo_.push_back({row, nearest_[row]});
        nearest_[row] = gap;
    }

    void enter(Id row) {
        undo_.clear();
        if (members_.size() <= std::size_t(data_.ids.columns)) {  // The first ones need not be on each other's lists.
            for (const Id member : members_)
                approach(row, distance(row, member)), approach(member, distance(row, member));
        }
        for (const double* gap = data_.distances[row]; const Index other : neighbors(row)) {
            if (states_[other] == kMember) approach(row, *gap / unit_), approach(other, *gap / unit_);
            ++gap;
        }
        tally_.add(nearest_[row], 1), states_[row] = kMember, members_.push_back(row);
    }

    bool admit(Id row) {
        enter(row);
        if (passes()) return true;
        tally_.add(nearest_[row], -1), states_[row] = kQueued, members_.pop_back();
        for (const auto& [member, gap] : undo_) tally_.add(nearest_[member], -1), tally_.add(nearest_[member] = gap, 1);
        return false;
    }

    /// Queues the free rows in reach of a member, unless it has so little company there that it may be on a bridge.
    void invite(Id member) {
        const double* gap = data_.distances[member];
        if (gap[std::min(company_, data_.ids.columns) - 1] > reach_ * unit_) return;
        for (const Index row : neighbors(member)) {
            const double own = *gap++ / unit_;
            if (own > reach_) break;
            if (states_[row] == kMember || labels_[row] >= 0) continue;
            approach(row, own);
            if (states_[row] == kOutside) states_[row] = kQueued, queue_.push_back(row);
        }
    }

    /// A hash of the cell. Two cells of a cluster share one with a chance of about size^2 / 2^64.
    std::int64_t cell_of(Id row, double side) const {
        std::uint64_t hash = 0;
        for (Index f = 0; f < data_.rows.columns; ++f) {
            hash += std::int64_t(std::floor((data_.rows[row][f] - data_.rows[start_][f]) / (side * unit_)));
            hash *= 0x9e3779b97f4a7c15, hash ^= hash >> 29;
        }
        return hash;
    }

    /// The cells that the members occupy. Each side's table catches up when it is next asked, but never takes in the
    /// last member, which is on trial.
    Index count_cells(double side) {
        auto& [cells, covered] = covers_[side];
        for (; covered + 1 < members_.size(); ++covered) cells.add(cell_of(members_[covered], side));
        return cells.size() + (cells.find(cell_of(members_.back(), side)) < 0);
    }

    /// The distance that a share `beyond` of the nearest-neighbour distances exceed under uniform scatter.
    double quantile(double beyond, double cells, double side) const {
        return side * std::pow(cells / ball_ * -std::expm1(std::log(beyond) / members_.size()), 1.0 / d_);
    }

    /// The radius that holds this many rows on average, going by the median distance, which strays do not move.
    double radius_holding(double count) const {
        return tally_.ceiling(members_.size() / 2 + 1) * std::pow(count / std::numbers::ln2, 1.0 / d_);
    }

    /// About log n rows in reach keep uniform scatter connected; 3.25 times as many keep its edges so too.
    void set_reach() {
        const double expected = 3.25 * std::log(members_.size());
        reach_ = radius_holding(expected), company_ = std::max<Index>(1, 0.45 * expected);
    }

    bool passes() {
        const Index n = members_.size(), bins = std::min<Index>(10, n / 5);
        const double widest = tally_.ceiling(n);
        // Rows that are more evenly spaced than chance would put them show no change of density either.
        if (widest <= 0.75 * radius_holding(std::log(n))) return true;
        // The side is the greatest nearest-neighbour distance, rounded up to one of 8 steps an octave.
        const double side = DistanceTally::start_of(round_up(DistanceTally::class_of(widest), 32));
        const double cells =
            d_ == data_.rows.columns ? count_cells(side) : n * ball_ * std::pow(radius_holding(1) / side, d_);
        double statistic = 0, expected_before = 0, seen_before = 0;
        for (Index bin = 1; bins > 2 && bin <= bins; ++bin) {
            double expected = n, seen = n;
            if (bin < bins) {
                const Index number = DistanceTally::class_of(quantile(1 - double(bin) / bins, cells, side));
                const double share =
                    std::min(ball_ * std::pow(DistanceTally::start_of(number) / side, d_) / cells, 1.0);
                expected = n * -std::expm1(n * std::log1p(-share)), seen = tally_.below(number);
            }
            statistic +=
                std::pow((seen - seen_before) - (expected - expected_before), 2) / (expected - expected_before);
            expected_before = expected, seen_before = seen;
        }
        return bins <= 2 || statistic <= limits_[bins];
    }

    const Neighborhoods& data_;
    const Id* const labels_;
    const double* const limits_;
    const Context& context_;
    const Index d_;
    const double ball_;  ///< The volume of the unit ball.

    Id start_ = 0;
    Index company_ = 1;
    double unit_ = 1, reach_ = 0, spacing_ = 0;  ///< All other lengths are in multiples of the unit.
    std::vector<double> nearest_;                ///< From each row to another that is a member.
    std::vector<State> states_;
    std::vector<Id> members_, touched_, queue_;
    std::vector<std::pair<Id, double>> undo_;
    DistanceTally tally_;
    std::map<double, std::pair<KeyTable, std::size_t>> covers_;
};

struct Cluster {
    double spacing, reach;
    Index size;
};

/// The earlier cluster that a grown one is part of; -1 if it is background; none if it stands alone.
std::optional<Id> earlier_home(const Neighborhoods& data, const Grower& grown, const Id* labels,
                               const std::vector<Cluster>& clusters) {
    std::map<Id, Index> contacts;
    Index touching = 0;
    const double reach = data.rows.columns == 1 ? INFINITY : grown.reach();  // A line has no way around a chance gap.
    for (const Id row : grown.members()) {
        const Index* const last =
            data.ids[row] +
            (std::upper_bound(data.distances[row], data.distances[row + 1], reach) - data.distances[row]);
        const Index* const taken = std::find_if(data.ids[row], last, [&](Index other) { return labels[other] >= 0; });
        if (taken != last) ++contacts[labels[*taken]], ++touching;
    }
    if (touching == 0) return {};
    const auto [beside, most] =
        *std::ranges::max_element(contacts, {}, [](const auto& contact) { return contact.second; });
    const double sparseness = grown.spacing() / clusters[beside].spacing;
    if (data.dimension == 1) return sparseness <= 8 ? beside : -1;  // On a line, any contact is a whole seam.
    // A fringe belongs to its cluster if it is nearly as dense, or is a halo around that one alone.
    if (4 * touching > std::ssize(grown.members())) return sparseness <= (most >= 0.9 * touching ? 8 : 2) ? beside : -1;
    // A test that failed by chance leaves a long seam between equal densities, or a small cluster within a larger.
    if ((most >= 15 && sparseness < 1.25) || (4 * most > clusters[beside].size && sparseness <= 3)) return beside;
    return {};
}

/// On a line, a chance gap cuts a cluster through. Joins those that a grown one touches, unless it is a valley.
void bridge(const Neighborhoods& data, const Grower& grown, Id home, const Id* labels,
            const std::vector<Cluster>& clusters, DisjointSets& joined) {
    for (const Id row : grown.members()) {
        for (const Index* other = data.ids[row]; other != data.ids[row + 1]; ++other) {
            const Id beside = labels[*other];
            if (beside >= 0 && grown.spacing() <= 2 * std::max(clusters[home].spacing, clusters[beside].spacing))
                joined.unite(home, beside);
        }
    }
}

}  // namespace

std::vector<double> dbclasd(const Neighborhoods& data, const double* limits, Id* labels, const Context& context) {
    const Index n = data.rows.rows, k = data.ids.columns;
    std::vector<Id> starts(n);
    std::iota(starts.begin(), starts.end(), 0);
    std::ranges::stable_sort(starts, {}, [&](Id row) { return data.distances[row][k - 1]; });
    std::fill_n(labels, n, -1);
    std::vector<Cluster> clusters;
    DisjointSets joined;
    std::vector<char> grown(n);
    Grower grower(data, limits, labels, context);
    context.begin("growing", n);
    for (const Id start : starts) {
        context.advance();
        if (grown[start]) continue;
        context.check();
        const Index taken =
            std::count_if(data.ids[start], data.ids[start + 1], [&](Index row) { return labels[row] >= 0; });
        if (2 * taken > k || !grower.grow(start)) continue;
        const Index size = grower.members().size();
        const Id label = earlier_home(data, grower, labels, clusters).value_or(size > k ? clusters.size() : -1);
        if (label == std::ssize(clusters)) clusters.push_back({}), joined.add();
        if (label >= 0 && data.rows.columns == 1) bridge(data, grower, label, labels, clusters, joined);
        if (label >= 0 && size > clusters[label].size)
            clusters[label].spacing = grower.spacing(), clusters[label].reach = grower.reach();
        if (label >= 0) clusters[label].size += size;
        for (const Id row : grower.members()) labels[row] = label, grown[row] = true;
    }
    for (Id c = 0; c < std::ssize(clusters); ++c)
        clusters[joined.find(c)].reach = std::max(clusters[joined.find(c)].reach, clusters[c].reach);
    for (Index row = 0; row < n; ++row) labels[row] = labels[row] < 0 ? -1 : joined.find(labels[row]);
    std::vector<double> reaches;
    for (const Id c : number_by_appearance(Span<Id>(labels, n), clusters.size())) reaches.push_back(clusters[c].reach);
    return reaches;
}

}  // namespace clusterkit
