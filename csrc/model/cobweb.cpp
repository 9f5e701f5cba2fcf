#include "model/cobweb.hpp"

#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/parallel.hpp"

namespace clusterkit {
namespace {

/// Scores that differ by less than this share of their size are tied.
constexpr double kRounding = 1e-13;

}  // namespace

void Cobweb::insert(const Instances& rows, const Context& context) {
    context.begin("inserting", rows.size());
    for (Index i = 0; i < rows.size(); ++i, context.advance()) {
        context.check();
        leaves_.push_back(place(rows[i]));
    }
}

Cobweb::Ranking Cobweb::rank(Id node, const Instance& row, Span<const Acuity> acuities) const {
    Ranking ranking;
    double second_gain = 0;
    for (Index i = 0; i < std::ssize(nodes_[node].children); ++i) {
        const Concept& child = nodes_[nodes_[node].children[i]].summary;
        const double score = child.score(acuities), gain = child.score(acuities, &row) - score;
        const double margin = kRounding * score;
        ranking.total += score;
        if (ranking.best < 0 || gain > ranking.best_gain + margin) {
            ranking.second = std::exchange(ranking.best, i), second_gain = std::exchange(ranking.best_gain, gain);
            ranking.second_score = std::exchange(ranking.best_score, score);
        } else if (ranking.second < 0 || gain > second_gain + margin) {
            ranking.second = i, second_gain = gain, ranking.second_score = score;
        }
    }
    return ranking;
}

Id Cobweb::add_node(Concept summary, Id parent) {
    if (unused_.empty()) unused_.push_back(nodes_.size()), nodes_.push_back({Concept(0), -1, {}});
    const Id node = unused_.back();
    unused_.pop_back(), nodes_[node] = {std::move(summary), parent, {}};
    return node;
}

Id Cobweb::place(const Instance& row) {
    Concept alone(row.numbers.size()), columns(0, {}, nodes_[0].summary.moments());
    alone.add(row), columns.add(Instance{{}, row.numbers});
    const std::vector<Acuity> acuities = acuities_for(columns, acuity_);
    const double own = alone.score(acuities);
    for (Id node = 0;;) {
        const double size = nodes_[node].summary.size();
        const double before = size ? nodes_[node].summary.score(acuities) : 0;
        const double after = nodes_[node].summary.score(acuities, &row), margin = kRounding * (after + own);
        if (nodes_[node].children.empty()) {
            // A leaf takes a row that it cannot tell from its own: equal, or within the acuity.
            if (before + own <= after + margin) return nodes_[node].summary.add(row), node;
            // A new parent takes the leaf's place, so that rows keep their leaves. The root stays node 0.
            const Id copy = add_node(nodes_[node].summary, nodes_[node].parent);
            if (node == 0) {
                nodes_[copy].parent = 0, nodes_[0].children = {copy};
                std::ranges::fill(leaves_, copy);
            } else {
                *std::ranges::find(nodes_[nodes_[node].parent].children, node) = copy;
                nodes_[node].parent = copy, nodes_[copy].children = {node}, node = copy;
            }
            return add_leaf(node, row, std::move(alone));
        }
        const Ranking ranking = rank(node, row, acuities);
        const double count = nodes_[node].children.size();
        const Id best = nodes_[node].children[ranking.best], second = nodes_[node].children[ranking.second];

        // Each is a category utility, times size + 1.
        const double join = (ranking.total + ranking.best_gain - after) / count;
        const double create = (ranking.total + own - after) / (count + 1);
        double merge = -INFINITY, split = -INFINITY;
        Concept merged(0);
        if (count > 2) {
            merged = nodes_[best].summary, merged.add(nodes_[second].summary);
            merge = (ranking.total - ranking.best_score - ranking.second_score + merged.score(acuities, &row) - after) /
                    (count - 1);
        }
        if (const std::vector<Id>& parts = nodes_[best].children; !parts.empty()) {
            double total = ranking.total - ranking.best_score;
            for (const Id part : parts) total += nodes_[part].summary.score(acuities);
            split = (total - before) / (count - 1 + parts.size()) * (size + 1) / size;
        }
        const double enough = std::max({join, create, merge, split}) - margin;

        if (join >= enough) {
            nodes_[node].summary.add(row), node = best;
        } else if (create >= enough) {
            return add_leaf(node, row, std::move(alone));
        } else if (merge >= enough) {
            const Id parent = add_node(std::move(merged), node);
            nodes_[parent].children = {best, second}, nodes_[best].parent = nodes_[second].parent = parent;
            nodes_[node].children[ranking.best] = parent, std::erase(nodes_[node].children, second);
            nodes_[node].summary.add(row), node = parent;
        } else {
            if (nodes_[best].children.empty()) throw std::invalid_argument("The tree's scores are not numbers.");
            std::erase(nodes_[node].children, best);
            for (const Id part : nodes_[best].children)
                nodes_[part].parent = node, nodes_[node].children.push_back(part);
            nodes_[best] = {Concept(0), -1, {}}, unused_.push_back(best);
        }
    }
}

Id Cobweb::add_leaf(Id parent, const Instance& row, Concept alone) {
    const Id leaf = add_node(std::move(alone), parent);
    nodes_[parent].summary.add(row), nodes_[parent].children.push_back(leaf);
    return leaf;
}

void Cobweb::predict(const Instances& rows, Index* labels, const Context& context) const {
    const std::vector<Acuity> acuities = acuities_for(nodes_[0].summary, acuity_);
    const Index cycles = 20 * nodes_[0].children.size() * (rows.values.columns + rows.numbers.columns);
    parallel_ranges(context, rows.size(), grain_for(cycles), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) labels[i] = std::max<Index>(rank(0, rows[i], acuities).best, 0);
    });
}

std::vector<Id> Cobweb::walk() const {
    std::vector<Id> order{0};
    for (std::size_t i = 0; i < order.size(); ++i)
        order.insert(order.end(), nodes_[order[i]].children.begin(), nodes_[order[i]].children.end());
    return order;
}

std::vector<Index> Cobweb::labels() const {
    std::vector<Index> tops(nodes_.size()), labels;
    Index top = 0;
    for (const Id node : walk())
        tops[node] = node == 0 ? 0 : nodes_[node].parent == 0 ? top++ : tops[nodes_[node].parent];
    for (const Id leaf : leaves_) labels.push_back(tops[leaf]);
    return labels;
}

double Cobweb::utility() const {
    std::vector<const Concept*> parts;
    for (const Id child : nodes_[0].children) parts.push_back(&nodes_[child].summary);
    return parts.empty() ? 0 : category_utility(parts, acuity_);
}

void Cobweb::restore(std::vector<Node> nodes, std::vector<Id> leaves) {
    nodes_ = std::move(nodes), leaves_ = std::move(leaves), unused_.clear();
    for (Id node = 1; node < std::ssize(nodes_); ++node) nodes_[nodes_[node].parent].children.push_back(node);
}

}  // namespace clusterkit
