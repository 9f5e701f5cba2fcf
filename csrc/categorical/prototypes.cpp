#include "categorical/prototypes.hpp"

#include <cmath>

#include "core/parallel.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {
namespace {

using simd::kTile;

Index cell(Index row, Index column, Index columns) { return (row / kTile * columns + column) * kTile + row % kTile; }

template <class Value>
Buffer<Value> to_tiles(Matrix<const Value> columns, Index n, const Context& context) {
    Buffer<Value> tiles(round_up(n, kTile) * columns.rows);
    parallel_ranges(context, n, kTile * grain_for(32 * columns.rows), [&](Range range, int) {
        for (Index first = range.begin; first < range.end; first += kTile) {
            for (Index f = 0; f < columns.rows; ++f) {
                Value* const out = &tiles[cell(first, f, columns.rows)];
                std::fill(std::copy_n(columns[f] + first, std::min(kTile, n - first), out), out + kTile, 0);
            }
        }
    });
    return tiles;
}

}  // namespace

struct MixedPoints::Outcome {
    explicit Outcome(Index n) : costs(round_up(n, kTile), 1), labels(round_up(n, kTile), -1) {}
    Buffer<double> costs;
    Buffer<Id> labels;
};

MixedPoints::MixedPoints(Matrix<const std::int16_t> codes, Matrix<const double> numbers, double gamma,
                         const Context& context)
    : size_(codes.columns),
      numeric_(numbers.rows),
      gamma_(gamma),
      levels_{0},
      codes_(to_tiles(codes, size_, context)),
      numbers_(to_tiles(numbers, size_, context)) {
    for (Index f = 0; f < codes.rows; ++f)
        levels_.push_back(levels_.back() + std::max<Index>(*std::max_element(codes[f], codes[f + 1]), 0) + 1);
}

double MixedPoints::offer(const Prototypes& centers, Range chosen, Weights weights, const Outcome* before,
                          Outcome& after, const Context& context) const {
    const Index c = categorical(), cycles = chosen.size() * (40 + 4 * c + 16 * numeric_) + 64;
    return parallel_sum(context, size_, kTile * grain_for(cycles), [&](Range range) {
        for (Index first = range.begin; first < range.end; first += kTile) {
            const simd::MixedRows tile{&codes_[first * c], &numbers_[first * numeric_], c, numeric_};
            if (before != &after)
                before ? std::copy_n(&before->costs[first], kTile, &after.costs[first])
                       : std::fill_n(&after.costs[first], kTile, INFINITY);
            for (Index j = chosen.begin; j < chosen.end; ++j) {
                simd::kernels().offer_prototype(tile, {centers.codes[j], centers.numbers[j], c, numeric_}, gamma_, j,
                                                &after.costs[first], &after.labels[first]);
            }
        }
        return simd::typed<double>().weighted_sum(&after.costs[range.begin], weights.from(range.begin), range.size());
    });
}

void MixedPoints::assign(const Prototypes& centers, Id* labels, const Context& context) const {
    Outcome outcome(size_);
    offer(centers, {0, centers.codes.rows}, {}, nullptr, outcome, context);
    std::copy_n(outcome.labels.data(), size_, labels);
}

void MixedPoints::copy_row(Index row, const Prototypes& centers, Index center) const {
    for (Index f = 0; f < categorical(); ++f) {
        if (const std::int16_t code = codes_[cell(row, f, categorical())]; code >= 0) centers.codes[center][f] = code;
    }
    for (Index f = 0; f < numeric_; ++f) {
        if (const double number = numbers_[cell(row, f, numeric_)]; !std::isnan(number))
            centers.numbers[center][f] = number;
    }
}

void MixedPoints::seed(Matrix<const double> draws, Weights weights, const Prototypes& centers,
                       const Context& context) const {
    Outcome current(size_), best(size_), trial(size_);
    const Buffer<double> ends(size_);
    context.begin("seeding", draws.rows);
    for (Index j = 0; j < draws.rows; ++j, context.advance()) {
        double total = 0, least = INFINITY;
        for (Index i = 0; i < size_; ++i) ends[i] = total += weights[i] * current.costs[i];
        const std::vector<std::int16_t> codes(centers.codes[j], centers.codes[j + 1]);
        const std::vector<double> numbers(centers.numbers[j], centers.numbers[j + 1]);
        const auto take = [&](Index row) {
            std::ranges::copy(codes, centers.codes[j]), std::ranges::copy(numbers, centers.numbers[j]),
                copy_row(row, centers, j);
        };
        Index winner = 0;
        for (Index t = 0; t < (j ? draws.columns : 1); ++t) {
            const Index row =
                total > 0 ? std::min(std::upper_bound(ends.begin(), ends.end(), draws[j][t] * total) - ends.begin(),
                                     size_ - 1)
                          : 0;
            take(row);
            if (const double cost = offer(centers, {j, j + 1}, weights, j ? &current : nullptr, trial, context);
                cost < least)
                least = cost, winner = row, std::swap(best, trial);
        }
        take(winner), std::swap(current, best);
    }
}

void MixedPoints::update_means(const Prototypes& centers, Weights weights, const Id* labels,
                               const Context& context) const {
    parallel_ranges(context, numeric_, grain_for(3 * size_), [&](Range columns, int) {
        for (Index f = columns.begin; f < columns.end; ++f) {
            std::vector<std::pair<double, double>> sums(centers.numbers.rows);
            for (Index i = 0; i < size_; ++i) {
                const double offset = numbers_[cell(i, f, numeric_)] - centers.numbers[labels[i]][f];
                if (!std::isnan(offset))
                    sums[labels[i]].first += weights[i] * offset, sums[labels[i]].second += weights[i];
            }
            for (Index j = 0; const auto& [sum, weight] : sums)
                centers.numbers[j++][f] += weight > 0 ? sum / weight : 0;
        }
    });
}

std::pair<double, Index> MixedPoints::lloyd(const Prototypes& centers, Weights weights, Index max_steps, Id* labels,
                                            const Context& context) const {
    const Index k = centers.codes.rows, c = categorical();
    const Buffer<double> counts(levels_.back() * k, 0);  // By column, then cluster, then category.
    std::vector<Index> members(k);
    Outcome outcome(size_);
    std::fill_n(labels, size_, -1);
    context.begin("steps", max_steps);
    for (Index step = 0;; ++step, context.advance()) {
        const double cost = offer(centers, {0, k}, weights, nullptr, outcome, context);
        std::vector<Id> moved =
            parallel_filter(context, size_, [&](Index i) { return labels[i] != outcome.labels[i]; });
        if (moved.empty() || step == max_steps)
            return std::copy_n(outcome.labels.data(), size_, labels), std::pair(cost, step);
        parallel_ranges(context, c, grain_for(4 * moved.size()), [&](Range columns, int) {
            for (Index f = columns.begin; f < columns.end; ++f) {
                const Index levels = levels_[f + 1] - levels_[f];
                double* const table = &counts[levels_[f] * k];
                for (const Id i : moved) {
                    const Index code = codes_[cell(i, f, c)];
                    if (code < 0) continue;
                    table[outcome.labels[i] * levels + code] += weights[i];
                    if (labels[i] >= 0) table[labels[i] * levels + code] -= weights[i];
                }
                for (Index j = 0; j < k; ++j) {
                    const double *const own = table + j * levels, *const top = std::max_element(own, own + levels);
                    std::int16_t& mode = centers.codes[j][f];
                    if (*top > (mode < levels ? own[mode] : 0) * (1 + 1e-9)) mode = top - own;
                }
            }
        });
        for (const Id i : moved) {
            if (weights[i] > 0 && labels[i] >= 0) --members[labels[i]];
            members[labels[i] = outcome.labels[i]] += weights[i] > 0;
        }
        update_means(centers, weights, labels, context);
        for (Index j = 0; j < k; ++j) {
            if (members[j]) continue;
            Index dearest = 0;
            const auto price = [&](Index i) { return weights[i] > 0 ? outcome.costs[i] : 0; };
            for (Index i = 0; i < size_; ++i) dearest = price(i) > price(dearest) ? i : dearest;
            if (price(dearest) > 0)
                copy_row(dearest, centers, j), offer(centers, {j, j + 1}, weights, &outcome, outcome, context);
        }
    }
}

}  // namespace clusterkit
