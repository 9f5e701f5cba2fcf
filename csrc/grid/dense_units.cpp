#include "grid/dense_units.hpp"

#include <bit>
#include <numeric>

#include "core/parallel.hpp"

namespace clusterkit {
namespace {

/// Those of the rows that are in an item.
std::vector<Id> rows_in(Matrix<const Id> located, Index bins, const std::vector<Id>& rows, Id item) {
    const Id *const column = located.data + item / bins, bin = item % bins;
    std::vector<Id> kept(rows.size() + 1);
    Id* end = kept.data();
    for (const Id row : rows) *end = row, end += column[row * located.columns] == bin;
    kept.resize(end - kept.data());
    return kept;
}

class Miner {
  public:
    struct Unit {
        std::vector<Id> items;
        double count;
    };

    Miner(Matrix<const Id> located, Weights weights, const UnitSearch& search, const Context& context)
        : located_(located), weights_(weights), search_(search), context_(context) {}

    bool complete() const { return found_ <= search_.most_units; }

    /// The dense units that add one of some axes to a unit that has these rows.
    std::vector<Unit> extensions(const Unit& unit, const std::vector<Id>& rows, Span<const Id> axes) {
        const Index width = search_.bins + 1;
        std::vector<double> tallies(axes.size() * width);
        for (Index i = 0; i < std::ssize(rows); ++i) {
            const Id* const row = located_[rows[i]];
            const double weight = weights_[rows[i]];
            for (double* line = tallies.data() + 1; const Id axis : axes) line[row[axis]] += weight, line += width;
            if (i % 4096 == 0) context_.check();
        }
        std::vector<Unit> dense;
        for (Index a = 0; a < std::ssize(axes); ++a) {
            for (Index bin = 0; bin < search_.bins; ++bin) {
                if (const double count = tallies[a * width + 1 + bin]; count > search_.threshold)
                    dense.push_back({unit.items, count}), dense.back().items.push_back(axes[a] * search_.bins + bin);
            }
        }
        // All 2^q - 1 projections of a dense unit are dense, so one deep unit can prove that there are too many.
        const bool too_deep =
            !dense.empty() && std::ssize(unit.items) >= Index(std::bit_width(std::size_t(search_.most_units + 1)));
        found_ += too_deep ? search_.most_units + 1 : dense.size();
        return dense;
    }

    /// Lists one of some siblings, and all that grow from it. Only the axes of later siblings can extend it.
    void descend(const std::vector<Unit>& siblings, Index chosen, const std::vector<Id>& parent_rows,
                 std::vector<Unit>& out) {
        const Unit& unit = out.emplace_back(siblings[chosen]);
        std::vector<Id> axes{Id(unit.items.back() / search_.bins)};
        for (const Unit& sibling : Span<const Unit>(siblings).subspan(chosen)) {
            if (const Id axis = sibling.items.back() / search_.bins; axis > axes.back()) axes.push_back(axis);
        }
        if (axes.size() == 1 || std::ssize(unit.items) >= search_.most_axes || !complete()) return;
        const std::vector<Id> rows = rows_in(located_, search_.bins, parent_rows, unit.items.back());
        const std::vector<Unit> children = extensions(unit, rows, Span<const Id>(axes).subspan(1));
        for (Index i = 0; i < std::ssize(children) && complete(); ++i) descend(children, i, rows, out);
    }

  private:
    const Matrix<const Id> located_;
    const Weights weights_;
    const UnitSearch search_;
    const Context& context_;
    std::atomic<Index> found_ = 0;
};

std::vector<Id> all_below(Index size) {
    std::vector<Id> all(size);
    return std::iota(all.begin(), all.end(), 0), all;
}

}  // namespace

DenseUnits find_dense_units(Matrix<const Id> located, Weights weights, const UnitSearch& search,
                            const Context& context) {
    Miner miner(located, weights, search, context);
    const std::vector<Id> rows = all_below(located.rows);
    const std::vector<Miner::Unit> firsts = miner.extensions({}, rows, all_below(located.columns));
    std::vector<std::vector<Miner::Unit>> branches(firsts.size());
    context.begin("searching", firsts.size());
    parallel_for(context, firsts.size(),
                 [&](Index i, int) { miner.descend(firsts, i, rows, branches[i]), context.advance(); });
    DenseUnits found;
    if (!(found.complete = miner.complete())) return found;
    for (const auto& branch : branches) {
        for (const Miner::Unit& unit : branch) found.width = std::max(found.width, std::ssize(unit.items));
    }
    for (auto& branch : branches) {
        for (auto& [items, count] : branch) {
            items.resize(found.width, -1);
            found.items.insert(found.items.end(), items.begin(), items.end()), found.counts.push_back(count);
        }
    }
    return found;
}

std::vector<std::vector<Index>> rows_of_clusters(Matrix<const Id> located, Index bins, Matrix<const Id> units,
                                                 const Id* clusters, Index count, const Context& context) {
    std::vector<std::vector<Index>> members(count);
    std::vector<std::vector<Id>> stack{all_below(located.rows)};  // The rows of each prefix of the last unit.
    for (Index u = 0; u < units.rows; ++u) {
        const Id *const items = units[u], *const end = std::find(items, units[u + 1], -1);
        stack.resize(1 + (u ? std::mismatch(items, end, units[u - 1]).first - items : 0));
        while (std::ssize(stack) <= end - items)
            stack.push_back(rows_in(located, bins, stack.back(), items[stack.size() - 1]));
        members[clusters[u]].insert(members[clusters[u]].end(), stack.back().begin(), stack.back().end());
        context.check();
    }
    parallel_for(context, count, [&](Index cluster, int) { std::ranges::stable_sort(members[cluster]); });
    return members;
}

}  // namespace clusterkit
