#include "model/conjunctions.hpp"

#include <cmath>
#include <numeric>

#include "core/parallel.hpp"

namespace clusterkit {
namespace {

bool covers(const bool* conjunction, const Id* row, Index d) {
    return std::all_of(row, row + d, [&](Id level) { return level < 0 || conjunction[level]; });
}

class Grower {
  public:
    Grower(const Levels& levels, Matrix<bool> conjunctions, const Context& context)
        : levels_(levels),
          conjunctions_(conjunctions),
          context_(context),
          d_(levels.rows.columns),
          open_(levels.rows.rows),
          offers_(conjunctions.rows) {}

    void run() {
        std::iota(open_.begin(), open_.end(), 0);
        for (Index j = 0; j < conjunctions_.rows; ++j) close(j);
        for (Index j = 0; j < conjunctions_.rows; ++j) offer(j);
        for (;;) {
            context_.check();
            const Index j = std::ranges::min_element(offers_, {}, &Offer::growth) - offers_.begin();
            const Id row = offers_[j].row;
            if (row < 0) return;
            // The others have grown since the offer was made, which can only have made this one's best dearer.
            if (std::ranges::binary_search(open_, row) && stays_disjoint(barriers(j), levels_.rows[row])) {
                for (Index f = 0; f < d_; ++f) {
                    const Range added = additions(j, f, levels_.rows[row][f]);
                    std::fill(conjunctions_[j] + added.begin, conjunctions_[j] + added.end, true);
                }
                close(j);
            }
            offer(j);
        }
    }

  private:
    struct Offer {
        double growth = INFINITY;  ///< The logarithm of the cells added.
        Id row = -1;
    };
    /// A column in which two conjunctions share nothing, and the levels that would end that.
    struct Barrier {
        Index column;
        const bool* forbidden;  ///< Of a set.
        Range allowed;
    };

    Range column(Index f) const { return {levels_.starts[f], levels_.starts[f + 1]}; }

    Range interval(Index j, Index f) const {
        const bool *const flags = conjunctions_[j], *const end = flags + column(f).end;
        const bool* const first = std::find(flags + column(f).begin, end, true);
        return {first - flags, std::find(first, end, false) - flags};
    }

    /// The levels that come in with this one.
    Range additions(Index j, Index f, Id level) const {
        if (level < 0 || conjunctions_[j][level]) return {0, 0};
        if (!levels_.ordered[f]) return {level, level + 1};
        const Range held = interval(j, f);
        return level < held.begin ? Range{level, held.begin} : Range{held.end, level + 1};
    }

    /// For each other conjunction.
    std::vector<std::vector<Barrier>> barriers(Index j) const {
        std::vector<std::vector<Barrier>> all;
        for (Index other = 0; other < conjunctions_.rows; ++other) {
            if (other == j) continue;
            all.emplace_back();
            for (Index f = 0; f < d_; ++f) {
                Range allowed = column(f);
                bool shared = false;
                for (Index v = allowed.begin; v < allowed.end; ++v)
                    shared |= conjunctions_[j][v] && conjunctions_[other][v];
                if (shared) continue;
                if (const Range theirs = interval(other, f); levels_.ordered[f])
                    interval(j, f).begin < theirs.begin ? allowed.end = theirs.begin : allowed.begin = theirs.end;
                all.back().push_back({f, conjunctions_[other], allowed});
            }
        }
        return all;
    }

    static bool stays_disjoint(const std::vector<std::vector<Barrier>>& all, const Id* row) {
        const auto holds = [&](const Barrier& barrier) {
            const Id level = row[barrier.column];
            return level < 0 ||
                   (!barrier.forbidden[level] && level >= barrier.allowed.begin && level < barrier.allowed.end);
        };
        return std::ranges::all_of(all, [&](const auto& some) { return std::ranges::any_of(some, holds); });
    }

    void close(Index j) {
        std::erase_if(open_, [&](Id row) { return covers(conjunctions_[j], levels_.rows[row], d_); });
    }

    void offer(Index j) {
        std::vector<double> table(conjunctions_.columns + 1);
        double *const growths = table.data() + 1, volume = 0, least = INFINITY;  // Logarithms. A gap adds nothing.
        for (Index f = 0; f < d_; ++f) {
            const double held = std::count(conjunctions_[j] + column(f).begin, conjunctions_[j] + column(f).end, true);
            volume += std::log(held);
            for (Index v = column(f).begin; v < column(f).end; ++v)
                growths[v] = std::log1p(additions(j, f, v).size() / held);
        }
        const auto all = barriers(j);
        offers_[j] = {};
        for (const Id id : open_) {
            const Id* const row = levels_.rows[id];
            double growth = 0;
            for (Index f = 0; f < d_; ++f) growth += growths[row[f]];
            if (growth < least * (1 - 1e-12) && stays_disjoint(all, row)) least = growth, offers_[j].row = id;
        }
        offers_[j].growth = volume + least + std::log(-std::expm1(-least));
    }

    const Levels levels_;
    const Matrix<bool> conjunctions_;
    const Context& context_;
    const Index d_;
    std::vector<Id> open_;  ///< The rows that nothing covers yet.
    std::vector<Offer> offers_;
};

}  // namespace

void grow_conjunctions(const Levels& levels, Matrix<bool> conjunctions, const Context& context) {
    Grower(levels, conjunctions, context).run();
}

void match_conjunctions(Matrix<const Id> rows, Matrix<const bool> conjunctions, Id* labels, const Context& context) {
    parallel_ranges(context, rows.rows, grain_for(20 * conjunctions.rows + rows.columns), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) {
            labels[i] = -1;
            for (Index j = 0; j < conjunctions.rows && labels[i] < 0; ++j) {
                if (covers(conjunctions[j], rows[i], rows.columns)) labels[i] = j;
            }
        }
    });
}

}  // namespace clusterkit
