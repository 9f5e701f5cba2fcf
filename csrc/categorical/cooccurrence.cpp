#include "categorical/cooccurrence.hpp"

#include <bit>
#include <cmath>

#include "core/buffer.hpp"
#include "core/parallel.hpp"

namespace clusterkit {

void count_pairs(Matrix<const Id> table, const Index* starts, Matrix<double> out, const Context& context) {
    const Index d = table.rows;
    std::fill(out.data, out[out.rows], 0);
    context.begin("counting pairs", d * (d - 1) / 2);
    parallel_ranges(context, d * d, grain_for(table.columns), [&](Range range, int) {
        for (Index task = range.begin; task < range.end; ++task) {
            // Every other pair is taken from below the diagonal, so that each thread's run has as many.
            const Index f = task / d, g = task % d;
            if (f == g || (f < g) == (f + g) % 2) continue;
            const Index height = starts[f + 1] - starts[f] + 1, width = starts[g + 1] - starts[g] + 1;
            std::vector<Id> counts(height * width);  // The first line and column take the gaps.
            const Id *const a = table[f], *const b = table[g];
            for (Index i = 0, n = table.columns; i < n; ++i) ++counts[(a[i] + 1) * width + b[i] + 1];
            for (Index x = 1; x < height; ++x) {
                for (Index y = 1; y < width; ++y)
                    out[starts[f] + x - 1][starts[g] + y - 1] = out[starts[g] + y - 1][starts[f] + x - 1] =
                        counts[x * width + y];
            }
            context.advance();
        }
    });
}

namespace {

template <class Combine, class Finish>
void propagate_basin(Matrix<const Id> table, const Index* starts, const std::vector<double>& weights, double neutral,
                     Combine combine, Finish finish, double* out, const Context& context) {
    constexpr Index kRows = 256;
    const Index d = table.rows;
    std::vector<double> before((d + 1) * kRows), after(kRows);
    for (Index first = 0; first < table.columns; first += kRows) {
        const Index size = std::min(kRows, table.columns - first);
        const auto weight = [&](Index f, Index i) {
            return table[f][first + i] < 0 ? neutral : weights[starts[f] + table[f][first + i]];
        };
        std::fill_n(before.begin(), size, neutral), std::ranges::fill(after, neutral);
        for (Index f = 0; f < d; ++f) {
            for (Index i = 0; i < size; ++i) before[(f + 1) * kRows + i] = combine(before[f * kRows + i], weight(f, i));
        }
        for (Index f = d; f-- > 0;) {
            for (Index i = 0; i < size; ++i) {
                if (const Id level = table[f][first + i]; level >= 0)
                    out[starts[f] + level] += finish(combine(before[f * kRows + i], after[i]));
                after[i] = combine(weight(f, i), after[i]);
            }
        }
        context.check();
    }
}

class Eclat {
  public:
    struct Candidate {
        Id item;
        Index count;
        const std::uint64_t* bits;
    };

    Eclat(Index words, Index least, Index longest, Index most, const Context& context)
        : words_(words), least_(least), longest_(longest), room_(most), context_(context) {}

    bool complete() const { return room_ >= 0; }

    /// Lists the prefix with the first of some candidates, and then all that grow from that by the others.
    void grow(std::vector<Id>& prefix, Span<const Candidate> candidates, Itemsets& out) {
        prefix.push_back(candidates[0].item);
        out.items.add(prefix), out.counts.push_back(candidates[0].count);
        if (--room_ >= 0 && std::ssize(prefix) < longest_) {
            std::vector<Candidate> children;
            for (const Candidate& other : candidates.subspan(1)) {
                Index count = 0;
                for (Index w = 0; w < words_; ++w) count += std::popcount(candidates[0].bits[w] & other.bits[w]);
                if (count >= least_) children.push_back({other.item, count, other.bits});
            }
            context_.check();
            const bool deeper = std::ssize(prefix) + 1 < longest_;
            const Buffer<std::uint64_t> bits(deeper * children.size() * words_);
            for (Index i = 0; deeper && i < std::ssize(children); ++i)
                std::transform(children[i].bits, children[i].bits + words_, candidates[0].bits, &bits[i * words_],
                               std::bit_and()),
                    children[i].bits = &bits[i * words_];
            for (Index i = 0; i < std::ssize(children) && complete(); ++i)
                grow(prefix, Span<const Candidate>(children).subspan(i), out);
        }
        prefix.pop_back();
    }

  private:
    const Index words_, least_, longest_;
    std::atomic<Index> room_;
    const Context& context_;
};

}  // namespace

void propagate(Matrix<const Id> table, const Index* starts, Combiner combiner, double power,
               Matrix<const double> basins, Matrix<double> out, const Context& context) {
    const auto raised = [](double value, double exponent) {
        return std::copysign(std::pow(std::abs(value), exponent), value);
    };
    parallel_for(context, basins.rows, [&](Index basin, int) {
        std::vector<double> weights(basins[basin], basins[basin + 1]);
        std::fill(out[basin], out[basin + 1], 0);
        const auto run = [&](double neutral, auto combine, auto finish) {
            propagate_basin(table, starts, weights, neutral, combine, finish, out[basin], context);
        };
        switch (combiner) {
            case Combiner::kSum:
                return run(0, std::plus(), std::identity());
            case Combiner::kProduct:
                return run(1, std::multiplies(), std::identity());
            case Combiner::kMax:
                return run(0, [](double a, double b) { return std::abs(b) > std::abs(a) ? b : a; }, std::identity());
            case Combiner::kNorm:
                for (double& weight : weights) weight = raised(weight, power);
                return run(0, std::plus(), [&](double sum) { return raised(sum, 1 / power); });
        }
    });
}

std::optional<Itemsets> frequent_itemsets(const Csr<double>& transactions, Index least, Index longest, Index most,
                                          const Context& context) {
    const Index words = ceil_div(transactions.rows, 64);
    std::vector<Index> counts(transactions.columns), places(transactions.columns, -1);
    for (const Id item : Span<const Id>(transactions.indices, transactions.starts[transactions.rows])) ++counts[item];
    std::vector<Eclat::Candidate> singles;
    for (Id item = 0; item < transactions.columns; ++item) {
        if (counts[item] >= least) places[item] = singles.size(), singles.push_back({item, counts[item], nullptr});
    }
    const Buffer<std::uint64_t> bits(singles.size() * words, 0);
    for (Index row = 0; row < transactions.rows; ++row) {
        for (const Id item : neighbors_of(transactions, row)) {
            if (places[item] >= 0) bits[places[item] * words + row / 64] |= 1ull << row % 64;
        }
    }
    for (Eclat::Candidate& single : singles) single.bits = &bits[places[single.item] * words];
    Eclat eclat(words, least, longest, most, context);
    std::vector<Itemsets> branches(singles.size());
    context.begin("itemsets", singles.size());
    parallel_for(context, singles.size(), [&](Index i, int) {
        std::vector<Id> prefix;
        eclat.grow(prefix, Span<const Eclat::Candidate>(singles).subspan(i), branches[i]), context.advance();
    });
    if (!eclat.complete()) return {};
    Itemsets all;
    for (const Itemsets& branch : branches)
        all.items.add(branch.items), all.counts.insert(all.counts.end(), branch.counts.begin(), branch.counts.end());
    return all;
}

}  // namespace clusterkit
