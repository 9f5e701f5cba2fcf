#include "hierarchical/diana.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "simd/kernels.hpp"
#include "space/pairwise.hpp"

namespace clusterkit {
namespace {

constexpr double kTie = 1e-12;

template <class T>
class Divider {
  public:
    Divider(const Space<T>& space, const Context& context)
        : space_(space), context_(context), batch_(space.batch()), states_(space.size()), homes_(space.size()) {}

    std::vector<Edge> run() {
        std::vector<std::vector<Id>> open(1, std::vector<Id>(space_.size()));
        std::iota(open[0].begin(), open[0].end(), 0);
        context_.begin("splitting", space_.size());
        while (!open.empty()) {
            const std::vector<Id> members = std::move(open.back());
            open.pop_back();
            if (members.size() > 1) split(members, open), context_.advance();
        }
        std::ranges::reverse(splits_);
        std::ranges::stable_sort(splits_, {}, &Edge::weight);
        return std::move(splits_);
    }

  private:
    struct State {
        double total = 0, fresh_total = INFINITY;  ///< Now, and when it was last summed directly.
        double farthest = 0;
        Id partner = 0;  ///< It is that far; the bound is exact while the two are together.
    };

    void refresh(Selection members) {
        members.for_each([&](Index, Id item) { states_[item] = {0, 0, 0, item}; });
        scan_distances(space_, members, space_, members, context_, [&](Index i, Range columns, const T* line) {
            State& state = states_[members[i]];
            state.fresh_total = state.total += simd::typed<T>().weighted_sum(line, nullptr, columns.size());
            if (state.total == INFINITY)
                throw std::invalid_argument("DIANA needs finite distances, but those of row " +
                                            std::to_string(members[i]) + " are not.");
            note_farthest(state, line, members.part(columns));
        });
    }

    static void note_farthest(State& state, const T* line, Selection items) {
        const double largest = simd::typed<T>().extent(line, items.size()).largest;
        if (largest > state.farthest)
            state.farthest = largest, state.partner = items[std::find(line, line + items.size(), T(largest)) - line];
    }

    void measure(const Id& item) {
        T* const out = line_.data();
        batch_->distances(space_, {&item, 1}, &out), context_.check();
    }

    double diameter(const std::vector<Id>& members) {
        std::vector<std::pair<double, Id>> doubtful;
        double known = 0;
        for (const Id item : members)
            known = std::max(known, homes_[states_[item].partner] == homes_[item] ? states_[item].farthest : 0);
        for (const Id item : members) {
            if (states_[item].farthest > known) doubtful.emplace_back(states_[item].farthest, item);
        }
        std::ranges::make_heap(doubtful);
        for (; !doubtful.empty() && doubtful[0].first > known; std::ranges::pop_heap(doubtful), doubtful.pop_back()) {
            State& state = states_[doubtful[0].second];
            measure(doubtful[0].second);
            state.farthest = 0, note_farthest(state, line_.data(), {members.data(), std::ssize(members)});
            known = std::max(known, state.farthest);
        }
        return known;
    }

    void split(const std::vector<Id>& members, std::vector<std::vector<Id>>& open) {
        const Index m = members.size();
        // A sum that has lost most of its size to subtraction has lost digits too.
        if (std::ranges::any_of(members,
                                [&](Id item) { return states_[item].total < 1e-3 * states_[item].fresh_total; }))
            refresh({members.data(), m});
        batch_->load({members.data(), m}), line_.resize(m);
        const double height = diameter(members);
        if (height == 0) {
            for (Index i = m - 1; i > 0; --i) splits_.push_back(Edge::between(members[0], members[i], 0));
            return;
        }
        std::vector<double> totals(m), to_splinter(m), scores(m);
        for (Index i = 0; i < m; ++i) totals[i] = states_[members[i]].total;
        for (Index moved = 0; moved < m - 1; ++moved) {
            // The negated difference between the mean distances to the others and to the splinter group.
            const double own = 1.0 / (m - moved - 1), both = moved ? own + 1.0 / moved : 0;
            for (Index i = 0; i < m; ++i) scores[i] = to_splinter[i] * both - totals[i] * own;
            Index best = simd::typed<double>().argmin(scores.data(), m);
            const double margin = kTie * totals[best] * own;
            if (scores[best] >= -margin) break;
            best = std::find_if(scores.begin(), scores.end(),
                                [bar = scores[best] + margin](double score) { return score <= bar; }) -
                   scores.begin();
            measure(members[best]);
            simd::typed<T>().fold_line(line_.data(), m, 1, false, to_splinter.data());
            totals[best] = -INFINITY;
        }
        std::vector<Id> splinter, rest;
        for (Index i = 0; i < m; ++i) {
            State& state = states_[members[i]];
            if (totals[i] == -INFINITY) {
                splinter.push_back(members[i]), homes_[members[i]] = splits_.size() + 1,
                                                state.fresh_total = state.total = to_splinter[i];
            } else {
                rest.push_back(members[i]), state.total -= to_splinter[i];
            }
        }
        splits_.push_back(Edge::between(splinter[0], rest[0], height));
        open.push_back(std::move(rest)), open.push_back(std::move(splinter));
    }

    const Space<T>& space_;
    const Context& context_;
    std::unique_ptr<Batch<T>> batch_;
    std::vector<State> states_;
    std::vector<Id> homes_;
    std::vector<T> line_;
    std::vector<Edge> splits_;
};

}  // namespace

template <class T>
std::vector<Edge> diana(const Space<T>& space, const Context& context) {
    return Divider<T>(space, context).run();
}

template std::vector<Edge> diana(const Space<float>&, const Context&);
template std::vector<Edge> diana(const Space<double>&, const Context&);

}  // namespace clusterkit
