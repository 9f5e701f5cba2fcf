#include "partitional/balance.hpp"

#include <cmath>
#include <stdexcept>

#include "assign/center_panels.hpp"
#include "core/parallel.hpp"

namespace clusterkit {
namespace {

/// The rows of one cluster that would lose least by moving to another, cheapest first. It holds all below `limit`,
/// and some that have left.
struct Exits {
    struct Entry {
        double loss;
        Id row;
        bool operator<(const Entry& other) const { return loss != other.loss ? loss > other.loss : row > other.row; }
    };
    std::vector<Entry> heap = {};
    double limit = INFINITY;
    Index room;

    /// While it is being filled.
    void gather(Entry entry) {
        if (entry.loss >= limit) return;
        heap.push_back(entry);
        if (std::ssize(heap) < 2 * room) return;
        std::nth_element(heap.begin(), heap.begin() + room, heap.end(), [](Entry a, Entry b) { return b < a; });
        limit = heap[room].loss, heap.resize(room);
    }
    void push(Entry entry) {
        if (entry.loss < limit) heap.push_back(entry), std::push_heap(heap.begin(), heap.end());
    }
};

/// Node k stands for the bounds. It takes each cluster's quota, and an edge to or from it changes that quota.
template <class T>
class Balancer {
  public:
    Balancer(const Points<T>& points, Selection rows, Matrix<const T> centers, SizeBounds bounds, double* prices,
             Id* labels, const Context& context)
        : rows_(rows),
          k_(centers.rows),
          bounds_(bounds),
          labels_(labels),
          context_(context),
          panels_(context, [&points, centers] { return CenterPanels<T>(points, centers); }),
          prices_(prices, prices + k_),
          quotas_(k_),
          excess_(k_ + 1),
          members_(k_) {
        prices_.push_back(0);
    }

    void run(double* prices) {
        assign_by_price();
        for (Index i = 0; i < rows_.size(); ++i) ++excess_[labels_[i]];
        for (Index j = 0; j < k_; ++j) {
            quotas_[j] = prices_[j] > 0   ? bounds_.most[j]
                         : prices_[j] < 0 ? bounds_.least[j]
                                          : std::clamp(excess_[j], bounds_.least[j], bounds_.most[j]);
            excess_[j] -= quotas_[j], excess_[k_] -= excess_[j];
        }
        if (std::ranges::max(excess_) == 0) return;
        exits_.assign(k_ * k_, {.room = std::max<Index>(8, rows_.size() / (4 * k_ * k_))}), tops_.resize(k_ * k_);
        for (Index i = 0; i < rows_.size(); ++i) members_[labels_[i]].push_back(i);
        parallel_for(context_, k_, [&](Index a, int worker) { refill(a, worker); });
        for (Index source = 0; source <= k_; ++source) {
            while (excess_[source] > 0) context_.check(), augment(source);
        }
        for (Index j = 0; j < k_; ++j) prices[j] = prices_[j] - prices_[k_];
    }

  private:
    void assign_by_price() {
        parallel_ranges(context_, rows_.size(), 1024, [&](Range range, int worker) {
            std::vector<double> costs(k_);
            panels_[worker].scan(rows_.part(range), context_, [&](Index i, const T* squares) {
                std::transform(squares, squares + k_, prices_.begin(), costs.begin(), std::plus());
                labels_[range.begin + i] = simd::typed<double>().argmin(costs.data(), k_);
            });
        });
    }

    /// Lists a cluster's exits afresh.
    void refill(Index a, int worker) {
        std::vector<Id>&members = members_[a], ids;
        std::erase_if(members, [&](Id i) { return labels_[i] != a; });
        const auto arrivals = std::ranges::is_sorted_until(members);
        std::sort(arrivals, members.end()), std::inplace_merge(members.begin(), arrivals, members.end());
        members.erase(std::unique(members.begin(), members.end()), members.end());
        for (const Id i : members) ids.push_back(rows_[i]);
        Exits* const exits = &exits_[a * k_];
        for (Index b = 0; b < k_; ++b) exits[b].heap.clear(), exits[b].limit = b == a ? -INFINITY : INFINITY;
        panels_[worker].scan({ids.data(), std::ssize(ids)}, context_, [&](Index i, const T* squares) {
            for (Index b = 0; b < k_; ++b) exits[b].gather({double{squares[b]} - squares[a], members[i]});
        });
        for (Index b = 0; b < k_; ++b) std::make_heap(exits[b].heap.begin(), exits[b].heap.end());
        find_tops(a);
    }

    void find_tops(Index a) {
        bool spent = false;
        for (Index b = 0; b < k_; ++b) {
            auto& [heap, limit, room] = exits_[a * k_ + b];
            for (; !heap.empty() && labels_[heap[0].row] != a; heap.pop_back()) std::pop_heap(heap.begin(), heap.end());
            tops_[a * k_ + b] = heap.empty() ? INFINITY : heap[0].loss;
            if (heap.empty() && std::isfinite(limit)) spent = true, room *= 8;
        }
        if (spent) refill(a, 0);
    }

    /// Sends one unit along the shortest path to a node that lacks one (Dijkstra, on costs less prices).
    void augment(Index source) {
        std::vector<double> distances(k_ + 1, INFINITY), settled(k_ + 1, INFINITY);
        std::vector<Id> before(k_ + 1, -1);
        Index node = source;
        for (distances[source] = 0;; node = simd::typed<double>().argmin(distances.data(), k_ + 1)) {
            const double reach = settled[node] = std::exchange(distances[node], INFINITY);
            if (reach == INFINITY) throw std::invalid_argument("the sizes cannot be met");
            if (excess_[node] < 0) break;
            const auto relax = [&](Index to, double cost) {
                const double distance = reach + std::max(cost + prices_[to] - prices_[node], 0.0);
                if (distance < distances[to] && settled[to] == INFINITY) distances[to] = distance, before[to] = node;
            };
            if (node < k_ && quotas_[node] < bounds_.most[node]) relax(k_, 0);
            for (Index b = 0; b < k_; ++b)
                relax(b, node < k_ ? tops_[node * k_ + b] : quotas_[b] > bounds_.least[b] ? 0 : INFINITY);
        }
        for (Index j = 0; j <= k_; ++j) prices_[j] += std::max(settled[node] - settled[j], 0.0);
        --excess_[source], ++excess_[node];
        // From the end back, each cluster has given its row before it gets one.
        for (Index to = node; to != source; to = before[to]) {
            const Index from = before[to];
            to == k_ ? void(++quotas_[from]) : from == k_ ? void(--quotas_[to]) : move(from, to);
        }
    }

    void move(Index from, Index to) {
        const Id i = exits_[from * k_ + to].heap[0].row;
        labels_[i] = to, members_[to].push_back(i);
        panels_[0].scan(rows_.part({i, i + 1}), context_, [&](Index, const T* squares) {
            for (Index b = 0; b < k_; ++b) exits_[to * k_ + b].push({double{squares[b]} - squares[to], i});
        });
        find_tops(from), find_tops(to);
    }

    const Selection rows_;
    const Index k_;
    const SizeBounds bounds_;
    Id* const labels_;
    const Context& context_;
    PerWorker<CenterPanels<T>> panels_;
    std::vector<double> prices_, tops_;
    std::vector<Index> quotas_, excess_;
    std::vector<std::vector<Id>> members_;
    std::vector<Exits> exits_;
};

}  // namespace

template <class T>
void assign_within_bounds(const Points<T>& points, Selection rows, Matrix<const T> centers, SizeBounds bounds,
                          double* prices, Id* labels, const Context& context) {
    Balancer<T>(points, rows, centers, bounds, prices, labels, context).run(prices);
}

template void assign_within_bounds(const Points<float>&, Selection, Matrix<const float>, SizeBounds, double*, Id*,
                                   const Context&);
template void assign_within_bounds(const Points<double>&, Selection, Matrix<const double>, SizeBounds, double*, Id*,
                                   const Context&);

}  // namespace clusterkit
