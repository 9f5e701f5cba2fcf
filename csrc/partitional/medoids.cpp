#include "partitional/medoids.hpp"

#include <cmath>
#include <numeric>

#include "simd/kernels.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {
namespace {

using simd::kTile;
using simd::Served;

/// Each item's two nearest medoids, and what every swap with a *block* of candidates would change. Candidates lie in
/// the vector lanes, so pricing k swaps takes one pass without scattered writes. After a swap, only the items that it
/// affects are priced again.
template <class T>
class Pricer {
  public:
    /// Starts from the first `count` medoids.
    Pricer(const Space<T>& space, const MedoidProblem& problem, Index count, const Context& context)
        : space_(space),
          items_(problem.items),
          medoids_(problem.medoids),
          count_(count),
          context_(context),
          served_(items_.size()),
          column_(items_.size()),
          tiles_(std::clamp<Index>(items_.size() / 2048, 2, 32)) {
        for (Tile& tile : tiles_)
            tile.batch = space.batch(), tile.table = Buffer<double>((medoids_.size() + 1) * kTile);
        // Before there is any medoid, a candidate's whole sum of distances stands as the loss of medoid 0.
        items_.for_each([&](Index i, Id item) { served_[i] = {0, INFINITY, problem.weights[item], 0, -1}; });
        if (count > 0) serve(items_, served_.data());
        for (const Served& item : served_) cost_ += item.weight * item.nearest;
    }

    Index block_size() const { return tiles_.size() * kTile; }

    /// Borrows the block until the next call.
    void price(Span<const Id> block) {
        block_ = block;
        each_tile([&](Tile& tile, Selection candidates) {
            tile.batch->load(candidates);
            std::fill(tile.table.begin(), tile.table.end(), 0);
            add_costs(tile, items_, served_.data(), nullptr);
        });
    }

    double gain_of_adding(Index i) const { return count_ ? -entry(0, i) : -entry(1, i); }
    double change(Index i, Index medoid) const { return entry(0, i) + entry(medoid + 1, i); }

    Index best_medoid(Index i) const {
        Index best = 0;
        for (Index medoid = 1; medoid < count_; ++medoid) best = change(i, medoid) < change(i, best) ? medoid : best;
        return best;
    }

    /// Writes for each candidate of the block what its best swap would change. Returns the best candidate.
    Index find_best_swaps(double* changes) const {
        for (Index first = 0; first < std::ssize(block_); first += kTile) {
            const double* const table = tiles_[first / kTile].table.data();
            double least[kTile];
            std::fill_n(least, kTile, INFINITY);
            for (Index row = 1; row <= count_; ++row) {
                for (Index i = 0; i < kTile; ++i) least[i] = std::min(least[i], table[row * kTile + i]);
            }
            for (Index i = 0; i < std::min(kTile, std::ssize(block_) - first); ++i)
                changes[first + i] = table[i] + least[i];
        }
        return std::min_element(changes, changes + block_.size()) - changes;
    }

    void add(Id candidate) {
        measure(medoids_[count_] = candidate);
        for (Index i = 0; i < items_.size(); ++i) {
            if (count_ == 0) served_[i].nearest = INFINITY, served_[i].medoid = -1;
            consider(served_[i], column_[i], count_);
        }
        ++count_;
    }

    bool promising(double change) const { return change < -kLeastGain * cost_; }

    /// Makes a swap if a direct sum confirms its gain, and then keeps the block's prices up to date if asked to.
    bool try_swap(Id candidate, Index medoid, bool reprice) {
        measure(candidate);
        double after = 0;
        for (Index i = 0; i < items_.size(); ++i) {
            const Served& item = served_[i];
            after += item.weight * std::min<double>(column_[i], item.medoid == medoid ? item.second : item.nearest);
        }
        if (!promising(after - cost_)) return false;
        medoids_[medoid] = candidate;
        // Those that relied on the old medoid come first, since only they must look at all the others again.
        std::vector<Id> places, gainers, ids;
        for (Index i = 0; i < items_.size(); ++i) {
            const Served& item = served_[i];
            if (item.medoid == medoid || item.runner_up == medoid) {
                places.push_back(i);
            } else if (column_[i] < item.second) {
                gainers.push_back(i);
            }
        }
        const Index orphans = places.size();
        places.insert(places.end(), gainers.begin(), gainers.end());
        std::vector<Served> before;
        for (const Id i : places) ids.push_back(items_[i]), before.push_back(served_[i]);
        const Selection affected(ids.data(), ids.size());
        std::vector<Served> now = before;
        serve(affected.part({0, orphans}), now.data());
        for (Index i = 0; i < affected.size(); ++i) {
            if (i >= orphans) consider(now[i], column_[places[i]], medoid);
            served_[places[i]] = now[i], before[i].weight *= -1;
        }
        cost_ = after;
        if (reprice) each_tile([&](Tile& tile, Selection) { add_costs(tile, affected, now.data(), before.data()); });
        return true;
    }

  private:
    static constexpr double kLeastGain = 1e-12;

    struct Tile {
        std::unique_ptr<Batch<T>> batch;
        Buffer<double> table;
    };

    double entry(Index row, Index i) const { return tiles_[i / kTile].table[row * kTile + i % kTile]; }

    template <class Action>
    void each_tile(Action action) {
        parallel_ranges(context_, block_.size(), kTile, [&](Range range, int) {
            action(tiles_[range.begin / kTile], Selection(&block_[range.begin], range.size()));
        });
    }

    void add_costs(Tile& tile, Selection items, const Served* served, const Served* also) const {
        constexpr Index kLines = 16384 / kTile / sizeof(T);
        alignas(64) T distances[kLines][kTile] = {};
        T* lines[kLines];
        for (Index i = 0; i < kLines; ++i) lines[i] = distances[i];
        for (Index first = 0; first < items.size(); first += kLines) {
            const Index count = std::min(kLines, items.size() - first);
            if (first % (16 * kLines) == 0) context_.check();
            tile.batch->distances(space_, items.part({first, first + count}), lines);
            simd::typed<T>().add_swap_costs(distances[0], served + first, count, tile.table.data());
            if (also) simd::typed<T>().add_swap_costs(distances[0], also + first, count, tile.table.data());
        }
    }

    static void consider(Served& item, double distance, Id medoid) {
        if (distance < item.nearest) {
            item = {distance, item.nearest, item.weight, medoid, item.medoid};
        } else if (distance < item.second) {
            item.second = distance, item.runner_up = medoid;
        }
    }

    void serve(Selection items, Served* served) const {
        scan_distances(space_, items, space_, {medoids_.data(), count_}, context_,
                       [&](Index i, Range medoids, const T* distances) {
                           if (medoids.begin == 0) served[i] = {INFINITY, INFINITY, served[i].weight, 0, -1};
                           for (Index m = medoids.begin; m < medoids.end; ++m)
                               consider(served[i], distances[m - medoids.begin], m);
                       });
    }

    void measure(Id candidate) {
        scan_distances(space_, items_, space_, {&candidate, 1}, context_,
                       [&](Index i, Range, const T* distance) { column_[i] = *distance; });
    }

    const Space<T>& space_;
    const Selection items_;
    const Span<Id> medoids_;
    Index count_;
    const Context& context_;
    Buffer<Served> served_;
    Buffer<T> column_;
    std::vector<Tile> tiles_;
    Span<const Id> block_;
    double cost_ = 0;
};

/// Prices the candidates block by block, and calls `visit(first, block)` after each while that returns true.
template <class T, class Visit>
void for_blocks(Pricer<T>& pricer, Span<const Id> candidates, const char* stage, const Context& context, Visit visit) {
    for (Index first = 0; first < std::ssize(candidates); first += pricer.block_size()) {
        const Span<const Id> block =
            candidates.subspan(first, std::min(pricer.block_size(), std::ssize(candidates) - first));
        context.begin(stage, candidates.size()), context.advance(first);
        pricer.price(block);
        if (!visit(first, block)) return;
    }
}

}  // namespace

template <class T>
void build_medoids(const Space<T>& space, const MedoidProblem& problem, const Context& context) {
    Pricer<T> pricer(space, problem, 0, context);
    // After the first medoid a candidate's gain can only fall, so most need no second look.
    const Index n = problem.candidates.size();
    std::vector<double> gains(n, INFINITY);
    std::vector<Id> order(n), ids;
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t count = 0; count < problem.medoids.size(); ++count) {
        const auto better = [&](Id a, Id b) { return gains[a] != gains[b] ? gains[a] > gains[b] : a < b; };
        if (count == 1) std::ranges::fill(gains, INFINITY);
        std::ranges::sort(order, better);
        ids.clear();
        for (const Id place : order) ids.push_back(problem.candidates[place]);
        Id best = order[0];
        for_blocks(pricer, ids, "building", context, [&](Index first, Span<const Id> block) {
            const Index end = first + block.size();
            for (Index i = first; i < end; ++i)
                gains[order[i]] = pricer.gain_of_adding(i - first), best = std::min(best, order[i], better);
            return end < std::ssize(order) && better(order[end], best);
        });
        pricer.add(problem.candidates[best]);
        std::erase(order, best);
    }
}

template <class T>
Index swap_best(const Space<T>& space, const MedoidProblem& problem, Index max_passes, const Context& context) {
    Pricer<T> pricer(space, problem, problem.medoids.size(), context);
    std::vector<double> changes(pricer.block_size());
    for (Index pass = 1; pass <= max_passes; ++pass) {
        double least = INFINITY;
        Index candidate = problem.candidates[0], medoid = 0;
        for_blocks(pricer, problem.candidates, "swapping", context, [&](Index, Span<const Id> block) {
            const Index best = pricer.find_best_swaps(changes.data());
            if (changes[best] < least)
                least = changes[best], candidate = block[best], medoid = pricer.best_medoid(best);
            return true;
        });
        if (!pricer.try_swap(candidate, medoid, false)) return pass;
    }
    return max_passes;
}

template <class T>
Index swap_eagerly(const Space<T>& space, const MedoidProblem& problem, Index max_passes, const Context& context) {
    Pricer<T> pricer(space, problem, problem.medoids.size(), context);
    const Index n = problem.candidates.size();
    std::vector<double> changes(pricer.block_size());
    std::vector<std::pair<double, Id>> ranking;
    Index tried = 0;
    for (bool swapped = true; swapped && tried / n < max_passes;) {
        swapped = false, ranking.clear();
        Index last_swap = 0;
        for_blocks(pricer, problem.candidates, "swapping", context, [&](Index first, Span<const Id> block) {
            for (bool again = true; again;) {
                const Index best = pricer.find_best_swaps(changes.data());
                again = pricer.promising(changes[best]) && pricer.try_swap(block[best], pricer.best_medoid(best), true);
                if (again) swapped = true, last_swap = first + block.size();
            }
            for (std::size_t i = 0; i < block.size(); ++i) ranking.emplace_back(changes[i], block[i]);
            // A pass with a swap proves nothing, so it ends once the swaps have thinned out.
            return !swapped || std::ssize(ranking) < 2 * last_swap;
        });
        std::ranges::sort(ranking);
        std::ranges::transform(ranking, problem.candidates.begin(), &std::pair<double, Id>::second);
        tried += ranking.size();
    }
    return std::min(ceil_div(tried, n), max_passes);
}

template <class T>
void swap_at_random(const Space<T>& space, const MedoidProblem& problem, const Id* offsets, Index patience,
                    const Context& context) {
    const Index k = problem.medoids.size();
    Pricer<T> pricer(space, problem, k, context);
    patience = std::min(patience, k * (std::ssize(problem.candidates) - k));
    Index failures = 0;
    const auto hopeful = [&] { return failures < patience; };
    for (Index round = 0; hopeful(); ++round) {
        for_blocks(pricer, problem.candidates, "swapping", context, [&](Index first, Span<const Id> block) {
            for (std::size_t i = 0; i < block.size() && hopeful(); ++i) {
                if (std::ranges::find(problem.medoids, block[i]) != problem.medoids.end()) continue;
                const Index medoid = (offsets[first + i] + round) % k;
                failures = pricer.promising(pricer.change(i, medoid)) && pricer.try_swap(block[i], medoid, true)
                               ? 0
                               : failures + 1;
            }
            return hopeful();
        });
    }
}

#define INSTANTIATE(T)                                                                         \
    template void build_medoids(const Space<T>&, const MedoidProblem&, const Context&);        \
    template Index swap_best(const Space<T>&, const MedoidProblem&, Index, const Context&);    \
    template Index swap_eagerly(const Space<T>&, const MedoidProblem&, Index, const Context&); \
    template void swap_at_random(const Space<T>&, const MedoidProblem&, const Id*, Index, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
