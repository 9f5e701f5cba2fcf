#include "partitional/kmeans_1d.hpp"

#include <cmath>
#include <numeric>

#include "core/buffer.hpp"
#include "core/parallel.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {
namespace {

/// Cuts from 0 to n, and the sum over their runs of sum^2 / weight, which is greatest for the least error.
struct Split {
    std::vector<Index> cuts;
    double merit = 0;
    Index runs() const { return std::ssize(cuts) - 1; }
};

/// Prefix sums at the places where a cut may fall.
class Line {
  public:
    explicit Line(Index n)
        : n(n), weights(n + 1 + kSpare), sums(n + 1 + kSpare), squares(n + 1), costs_(n + 1 + kSpare), starts_(n + 1) {
        for (auto* each : {&weights, &sums, &costs_}) std::fill(&(*each)[n + 1], each->end(), 0);
        weights[0] = sums[0] = squares[0] = 0;
    }

    /// The best k runs. `penalty` is a guess on the way in, and the last one tried on the way out.
    Split solve(Index k, double& penalty, const Context& context) {
        if (n > 64 * k && n > 1024) {  // The same problem with fewer places nearly always gives the right penalty.
            Line coarse(ceil_div(n, 8));
            for (Index i = 1; i <= coarse.n; ++i) {
                const Index place = std::min(8 * i, n);
                coarse.weights[i] = weights[place], coarse.sums[i] = sums[place], coarse.squares[i] = squares[place];
            }
            coarse.solve(k, penalty, context);
        }
        Split few = measured({0, n}), many;
        for (Index tries = 0; k > 1; ++tries) {
            const bool chord = !many.cuts.empty() && (few.runs() > 1 || tries > 8);
            if (chord) penalty = (many.merit - few.merit) / (many.runs() - few.runs());
            Split found = penalty > 0 ? best_under(penalty, context) : all_apart();
            if (found.runs() == k) return found;
            if (chord && (found.runs() <= few.runs() || found.runs() >= many.runs())) return spliced(few, many, k);
            // The gain from one more run falls about as the cube of their number.
            if (!chord) penalty = tries == 8 ? 0 : penalty * std::pow(double(found.runs()) / k, 3 + tries * tries);
            (found.runs() < k ? few : many) = std::move(found);
        }
        return few;
    }

    const Index n;
    Buffer<double> weights, sums, squares;

  private:
    static constexpr Index kSpare = 8;

    double merit(Index begin, Index end) const {
        const double sum = sums[end] - sums[begin];
        return sum * (sum / (weights[end] - weights[begin]));
    }

    Split measured(std::vector<Index> cuts) const {
        Split split{std::move(cuts)};
        for (Index i = 0; i < split.runs(); ++i) split.merit += merit(split.cuts[i], split.cuts[i + 1]);
        return split;
    }

    Split all_apart() const {
        std::vector<Index> cuts(n + 1);
        std::iota(cuts.begin(), cuts.end(), 0);
        return measured(std::move(cuts));
    }

    /// Both are best under one penalty. Then so is the head of one with the tail of the other, where a run of `many`
    /// lies within one of `few`.
    Split spliced(const Split& few, const Split& many, Index k) const {
        const Index lead = k - few.runs();
        Index i = 0;
        while (many.cuts[i + lead + 1] > few.cuts[i + 1]) ++i;
        std::vector<Index> cuts(many.cuts.begin(), many.cuts.begin() + i + lead + 1);
        cuts.insert(cuts.end(), few.cuts.begin() + i + 1, few.cuts.end());
        return measured(std::move(cuts));
    }

    Split best_under(double penalty, const Context& context) {
        penalty_ = penalty, context_ = &context;
        costs_[0] = 0, starts_[0] = starts_[n] = 0, costs_[n] = penalty - merit(0, n);
        settle(0, n);
        std::vector<Index> cuts{n};
        while (cuts.back() > 0) cuts.push_back(starts_[cuts.back()]);
        std::ranges::reverse(cuts);
        return measured(std::move(cuts));
    }

    /// Offers `end` the starts from `first` to `last`.
    void offer(Index first, Index last, Index end) {
        double cost = costs_[first] - merit(first, end);
        Index start = first;
        if (last > first) start = best_start_({weights.data(), sums.data(), costs_.data()}, first, last, end, &cost);
        if (cost + penalty_ < costs_[end]) costs_[end] = cost + penalty_, starts_[end] = start;
    }

    /// Places up to `left` are final, and `right` has been offered those. Makes all up to `right` final. The best
    /// start never moves back as the end moves on.
    void settle(Index left, Index right) {
        if (right - left < 2) return;
        if (right - left > 100'000) context_->check();
        const Index middle = (left + right) / 2;
        const auto [first, last] = std::minmax({starts_[left], starts_[right]});
        costs_[middle] = INFINITY, starts_[middle] = first;
        offer(first, last, middle);
        settle(left, middle);
        // A longer prefix never costs less, so the first of the new starts bounds them all.
        if (costs_[left + 1] + squares[left + 1] + penalty_ < costs_[right] + squares[right])
            offer(left + 1, middle, right);
        settle(middle, right);
    }

    Buffer<double> costs_;  ///< Of each prefix, less its sum of squares.
    Buffer<Id> starts_;     ///< Of its last run.
    double penalty_ = 0;
    const Context* context_ = nullptr;
    const decltype(simd::ComponentKernels::best_start) best_start_ = simd::kernels().components.best_start;
};

}  // namespace

Runs kmeans_1d(Span<const double> values, Weights weights, Index k, const Context& context) {
    const Index size = values.size();
    const Buffer<Id> firsts(size + 1);  // Of each distinct value.
    const Buffer<double> masses(size);
    Index n = 0;
    for (Index i = 0; i < size; ++i) {
        if (i == 0 || values[i] != values[i - 1]) firsts[n] = i, masses[n++] = 0;
        masses[n - 1] += weights[i];
    }
    firsts[n] = size, k = std::min(k, n);

    const auto describe = [&](const std::vector<Index>& cuts) {
        Runs runs;
        for (std::size_t j = 0; j + 1 < cuts.size(); ++j) {
            const double anchor = values[firsts[(cuts[j] + cuts[j + 1]) / 2]];
            double mass = 0, sum = 0;
            for (Index i = cuts[j]; i < cuts[j + 1]; ++i)
                mass += masses[i], sum += masses[i] * (values[firsts[i]] - anchor);
            for (Index i = cuts[j]; i < cuts[j + 1]; ++i) {
                const double gap = values[firsts[i]] - anchor - sum / mass;
                runs.squared_error += masses[i] * gap * gap;
            }
            runs.ends.push_back(firsts[cuts[j + 1]]), runs.means.push_back(anchor + sum / mass);
        }
        return runs;
    };

    // Prefix sums lose the digits of narrow runs that lie far apart. But no best run spans a gap that alone would cost
    // more than a known split, so such gaps can be narrowed, and the problem solved again.
    Line line(n);
    const double lightest = 0x1p-50 * std::accumulate(&masses[0], &masses[n], 0.0);  // That a prefix sum can register.
    const Buffer<double> positions(n);
    Runs best{{}, {}, INFINITY};
    context.begin("solving", 1);
    for (double spread = INFINITY;;) {
        const Index middle = n / 2;
        positions[middle] = 0;
        for (const Index step : {-1, 1}) {
            double anchor = values[firsts[middle]], shift = 0;
            for (Index i = middle + step; i >= 0 && i < n; i += step) {
                const double value = values[firsts[i]], gap = value - values[firsts[i - step]];
                if (const double mass = std::min(masses[i], masses[i - step]);
                    gap * gap * mass > 8 * best.squared_error)
                    anchor = value, shift = positions[i - step] + step * std::sqrt(8 * best.squared_error / mass);
                positions[i] = value - anchor + shift;
            }
        }
        for (Index i = 0; i < n; ++i) {
            const double mass = std::max(masses[i], lightest), moment = mass * positions[i];
            line.weights[i + 1] = line.weights[i] + mass, line.sums[i + 1] = line.sums[i] + moment;
            line.squares[i + 1] = line.squares[i] + moment * positions[i];
        }
        if (!(line.squares[n] < spread / 4)) break;
        spread = line.squares[n];
        double penalty = k == n ? 0 : spread / k / k / k;
        if (Runs runs = describe(line.solve(k, penalty, context).cuts); runs.squared_error < best.squared_error)
            best = std::move(runs);
        if (best.squared_error == 0 || spread < 1e4 * best.squared_error) break;
    }
    context.advance();
    return best;
}

template <class T>
void count_below(Span<const double> breaks, Span<const T> values, Id* counts, const Context& context) {
    // All searches of a run take each step together, so that none waits for another.
    parallel_ranges(context, values.size(), 4096, [&](Range range, int) {
        std::fill(counts + range.begin, counts + range.end, 0);
        for (Id size = breaks.size() + 1; size > 1; size -= size / 2) {
            for (Index i = range.begin; i < range.end; ++i)
                counts[i] += (breaks[counts[i] + size / 2 - 1] < values[i]) * (size / 2);
        }
    });
}

template void count_below(Span<const double>, Span<const float>, Id*, const Context&);
template void count_below(Span<const double>, Span<const double>, Id*, const Context&);

}  // namespace clusterkit
