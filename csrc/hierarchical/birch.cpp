#include "hierarchical/birch.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "simd/kernels.hpp"

namespace clusterkit {
namespace {

double square_between(const double* a, const double* b, Index d) {
    return simd::typed<double>().square_to_box(a, {b, b}, d);
}

}  // namespace

FeatureTree::FeatureTree(Index d, Index branching, double threshold, Index most_leaves, Matrix<const double> saved)
    : d_(d),
      lanes_(simd::typed<double>().lanes),
      branching_(branching),
      most_leaves_(most_leaves),
      limit_(threshold * threshold),
      root_(make_node()) {
    std::vector<std::pair<Id, double>> open{
        {root_, saved.rows ? saved[0][2] : 0}};  // Nodes, and the entries that they lack.
    for (Index i = 1; i < saved.rows; ++i) {
        while (!open.empty() && open.back().second <= 0) open.pop_back();
        const bool finite = std::all_of(saved[i], saved[i + 1], [](double value) { return std::isfinite(value); });
        if (open.empty() || !finite || saved[i][0] <= 0 || (saved[i][2] > 0 && i + 1 == saved.rows))
            throw std::invalid_argument("The saved tree is malformed.");
        const Id child = saved[i][2] > 0 ? make_node() : -1;
        append(open.back().first, saved[i] + kHeader, {saved[i][0], saved[i][1], child}), --open.back().second;
        child < 0 ? void(++leaves_) : void(open.emplace_back(child, saved[i][2]));
    }
}

std::vector<double> FeatureTree::save() const {
    std::vector<double> records(kHeader + d_);
    records[2] = nodes_[root_].entries.size();
    for (std::vector<std::pair<Id, Index>> open{{root_, 0}}; !open.empty();) {
        const auto [node, place] = open.back();
        if (open.back().second++ == std::ssize(nodes_[node].entries)) {
            open.pop_back();
            continue;
        }
        const auto [weight, scatter, child] = nodes_[node].entries[place];
        records.insert(records.end(), {weight, scatter, child < 0 ? 0.0 : nodes_[child].entries.size()});
        records.resize(records.size() + d_), get(node, place, &records.end()[-d_]);
        if (child >= 0) open.emplace_back(child, 0);
    }
    return records;
}

Id FeatureTree::make_node() { return nodes_.emplace_back(), nodes_.size() - 1; }

void FeatureTree::append(Id node, const double* mean, Entry entry) {
    Branch& branch = nodes_[node];
    const Index place = branch.entries.size();
    if (place * d_ == branch.panels.size()) {  // Spare lanes are infinitely far.
        Buffer<double> wider((place + round_up(place / 2 + 1, 2 * lanes_)) * d_, INFINITY);
        std::ranges::copy(branch.panels, wider.begin()), branch.panels = std::move(wider);
    }
    branch.entries.push_back(entry), put(node, place, mean, entry);
}

void FeatureTree::put(Id node, Index place, const double* mean, Entry entry) {
    nodes_[node].entries[place] = entry;
    for (Index f = 0; f < d_; ++f) lane(node, place)[f * lanes_] = mean[f];
}

void FeatureTree::get(Id node, Index place, double* mean) const {
    for (Index f = 0; f < d_; ++f) mean[f] = lane(node, place)[f * lanes_];
}

void FeatureTree::absorb(Id node, Index place, const double* mean, const Entry& feature, double square) {
    Entry& entry = nodes_[node].entries[place];
    const double share = feature.weight / (entry.weight + feature.weight);
    entry.scatter += feature.scatter + square * entry.weight * share, entry.weight += feature.weight;
    double* own = lane(node, place);
    for (Index f = 0, d = d_, step = lanes_; f < d; ++f, own += step) *own += share * (mean[f] - *own);
}

// Above the leaves only weights and means are ever read.
FeatureTree::Entry FeatureTree::summarize(Id node, double* mean) const {
    double weight = 0;
    std::fill_n(mean, d_, 0);
    for (Index place = 0; const Entry& entry : nodes_[node].entries) {
        const double share = entry.weight / (weight += entry.weight), *const own = lane(node, place++);
        for (Index f = 0; f < d_; ++f) mean[f] += share * (own[f * lanes_] - mean[f]);
    }
    return {weight, 0, node};
}

void FeatureTree::add(const double* mean, Entry feature) {
    const auto nearest_row = simd::typed<double>().nearest_row;
    path_.clear();
    Id node = root_;
    while (!nodes_[node].entries.empty()) {
        double square;
        const Index place = nearest_row(mean, nodes_[node].panels.data(), nodes_[node].entries.size(), d_, &square);
        const Entry& entry = nodes_[node].entries[place];
        if (entry.child < 0) {
            const double weight = entry.weight + feature.weight;
            if ((entry.scatter + feature.scatter) * weight + square * entry.weight * feature.weight >
                limit_ * weight * weight)
                break;
            return absorb(node, place, mean, feature, square);
        }
        absorb(node, place, mean, feature, square);
        path_.emplace_back(std::exchange(node, entry.child), place);
    }
    append(node, mean, feature), ++leaves_;
    while (std::ssize(nodes_[node].entries) > branching_) {
        if (path_.empty()) root_ = make_node(), append(root_, mean, {}), path_.emplace_back(root_, 0);
        const auto [parent, place] = path_.back();
        std::vector<double> middle(d_);
        split(node), path_.pop_back();
        put(parent, place, middle.data(), summarize(node, middle.data()));
        append(parent, middle.data(), summarize(nodes_.size() - 1, middle.data()));
        node = parent;
    }
}

// Around the farthest pair. The second half becomes the last node.
void FeatureTree::split(Id node) {
    const Index count = nodes_[node].entries.size();
    std::vector<double> means(count * d_), squares(count);
    for (Index i = 0; i < count; ++i) get(node, i, &means[i * d_]);
    Index first = 0, second = 1;
    double widest = 0, *const line = squares.data();
    for (Index i = 0; i < count; ++i) {
        const double* const mean = &means[i * d_];
        simd::typed<double>().cross({simd::Formula::kSquared, d_}, &mean, 1, nodes_[node].panels.data(), count, &line);
        for (Index j = i + 1; j < count; ++j) {
            if (line[j] > widest) widest = line[j], first = i, second = j;
        }
    }
    const Branch old = std::exchange(nodes_[node], {});
    const Id other = make_node();
    for (Index i = 0; i < count; ++i) {
        const double* const mean = &means[i * d_];
        const bool stays =
            i == first || square_between(mean, &means[first * d_], d_) < square_between(mean, &means[second * d_], d_);
        append(stays ? node : other, mean, old.entries[i]);
    }
}

// The threshold rises to the mean radius that a leaf entry would have with the nearest in its node, and by at least a
// tenth.
void FeatureTree::shrink() {
    std::vector<double> means;
    std::vector<Entry> features;
    double radii = 0, pairs = 0;
    for (Id node = 0; node < std::ssize(nodes_); ++node) {
        const std::vector<Entry>& entries = nodes_[node].entries;
        for (Index i = 0; i < std::ssize(entries) && entries[i].child < 0; ++i) {
            features.push_back(entries[i]), means.resize(means.size() + d_);
            double *const mean = &means.end()[-d_], square;
            get(node, i, mean);
            if (entries.size() == 1) continue;
            *lane(node, i) = INFINITY;
            const Entry& other = entries[simd::typed<double>().nearest_row(mean, nodes_[node].panels.data(),
                                                                           entries.size(), d_, &square)];
            *lane(node, i) = *mean;
            const double weight = entries[i].weight + other.weight;
            radii += std::sqrt(
                (entries[i].scatter + other.scatter + square * entries[i].weight * other.weight / weight) / weight),
                ++pairs;
        }
    }
    limit_ = std::max({1.21 * limit_, std::pow(radii / std::max(pairs, 1.0), 2), 1e-300});
    nodes_.clear(), root_ = make_node(), leaves_ = 0;
    for (std::size_t i = 0; i < features.size(); ++i) add(&means[i * d_], features[i]);
}

void FeatureTree::insert(const double* row, const Context& context) {
    add(row, {1, 0, -1});
    while (leaves_ > most_leaves_) shrink(), context.check();
}

}  // namespace clusterkit
