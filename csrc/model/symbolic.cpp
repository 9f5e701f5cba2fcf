#include "model/symbolic.hpp"

#include <bit>
#include <numeric>

#include "core/buffer.hpp"
#include "core/parallel.hpp"
#include "hierarchy/agglomerate.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {
namespace {

constexpr Index kRun = 512;

/// A copy that can change, with room to read whole vectors past the last object.
class Store {
  public:
    explicit Store(const SymbolicObjects& objects)
        : size(objects.lows.columns),
          form_(objects),
          stride_(round_up(size, 8)),
          lows_(objects.lows.rows * stride_, 0),
          highs_(lows_.size(), 0),
          words_(objects.words.rows * stride_) {
        for (Index f = 0; f < objects.lows.rows; ++f)
            std::copy_n(objects.lows[f], size, &lows_[f * stride_]),
                std::copy_n(objects.highs[f], size, &highs_[f * stride_]);
        for (Index w = 0; w < objects.words.rows; ++w) std::copy_n(objects.words[w], size, &words_[w * stride_]);
    }

    Index cycles() const { return 1 + 2 * form_.lows.rows + 4 * form_.words.rows; }

    /// The nearest of at most kRun objects to object i of `from`, other than itself.
    Link nearest(const Store& from, Index i, Range run) const {
        alignas(64) double totals[kRun] = {};
        for (Index f = 0; f < form_.lows.rows; ++f) {
            const Index own = f * from.stride_ + i, at = f * stride_ + run.begin;
            simd::kernels().components.add_interval_gaps(from.lows_[own], from.highs_[own], &lows_[at], &highs_[at],
                                                         run.size(), form_.ranges[f] > 0 ? 1 / form_.ranges[f] : 0,
                                                         totals);
        }
        for (Index first = 0; const Index end : form_.word_ends) {
            int sizes[kRun] = {}, overlaps[kRun] = {}, own = 0;
            for (; first < end; ++first) {
                const std::uint64_t word = from.words_[first * from.stride_ + i],
                                    *const others = &words_[first * stride_ + run.begin];
                own += std::popcount(word);
                for (Index j = 0; j < run.size(); ++j)
                    sizes[j] += std::popcount(others[j]), overlaps[j] += std::popcount(others[j] & word);
            }
            for (Index j = 0; j < run.size(); ++j)
                totals[j] += 2.0 * (std::max(own, sizes[j]) - overlaps[j]) / std::max(own + sizes[j] - overlaps[j], 1);
        }
        if (&from == this && i >= run.begin && i < run.end) totals[i - run.begin] = INFINITY;
        const Index best = simd::typed<double>().argmin(totals, run.size());
        return {totals[best], Id(totals[best] < INFINITY ? run.begin + best : -1)};
    }

    /// Makes a the join of a and b, and moves the last object to b's place.
    void join(Index a, Index b) {
        --size;
        const auto apply = [&](auto& values, auto combine) {
            for (auto* line = values.begin(); line < values.end(); line += stride_)
                line[a] = combine(line[a], line[b]), line[b] = line[size];
        };
        apply(lows_, std::ranges::min), apply(highs_, std::ranges::max), apply(words_, std::bit_or());
    }

    Index size;

  private:
    const SymbolicObjects form_;
    const Index stride_;
    Buffer<double> lows_, highs_;
    Buffer<std::uint64_t> words_;
};

class Engine {
  public:
    Engine(const SymbolicObjects& objects, const Context& context)
        : store_(objects), context_(context), places_(store_.size), links_(ceil_div(store_.size, kRun)) {
        std::iota(places_.begin(), places_.end(), 0);
        clusters_ = places_;
    }

    Index size() const { return places_.size(); }

    Link nearest(Id cluster) {
        const Index runs = ceil_div(store_.size, kRun);
        parallel_ranges(context_, runs, grain_for(4 * kRun * store_.cycles()), [&](Range range, int) {
            for (Index run = range.begin; run < range.end; ++run)
                links_[run] =
                    store_.nearest(store_, places_[cluster], {run * kRun, std::min(store_.size, (run + 1) * kRun)});
        });
        const Link link = std::ranges::min(Span<Link>(links_).first(runs), {}, &Link::distance);
        return {link.distance, link.other < 0 ? -1 : clusters_[link.other]};
    }

    Id merge(Id a, Id b) {
        if (places_[a] > places_[b]) std::swap(a, b);
        store_.join(places_[a], places_[b]);
        const Id moved = clusters_[store_.size];
        clusters_[places_[moved] = places_[b]] = moved;
        return a;
    }

  private:
    Store store_;
    const Context& context_;
    std::vector<Id> places_, clusters_;
    std::vector<Link> links_;
};

}  // namespace

std::vector<Edge> merge_symbolic(const SymbolicObjects& objects, const Context& context) {
    Engine engine(objects, context);
    std::vector<Edge> merges;
    merge_by_heap(engine, merges, context);
    return merges;
}

void nearest_symbolic(const SymbolicObjects& objects, const SymbolicObjects& queries, Id* nearest,
                      const Context& context) {
    const Store store(objects), asking(queries);
    parallel_ranges(context, asking.size, grain_for(store.size * store.cycles()), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) {
            Link best{INFINITY, 0};
            for (Index first = 0; first < store.size; first += kRun) {
                const Link link = store.nearest(asking, i, {first, std::min(store.size, first + kRun)});
                if (link.distance < best.distance) best = link;
            }
            nearest[i] = best.other;
        }
    });
}

}  // namespace clusterkit
