#include "model/concept.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace clusterkit {
namespace {

/// The first count of `value` or of a greater one, without branches to mispredict.
const Concept::Count* seek(const std::vector<Concept::Count>& counts, Id value) {
    const Concept::Count* first = counts.data();
    Index size = counts.size();
    for (; size > 1; size -= size / 2) first += first[size / 2 - 1].value < value ? size / 2 : 0;
    return first + (size && first->value < value);
}

}  // namespace

Concept::Concept(Index size, std::vector<Count> counts, std::vector<Moments> moments)
    : size_(size), counts_(std::move(counts)), moments_(std::move(moments)) {
    for (const Count& each : counts_) squares_ += double(each.count) * each.count;
}

void Concept::Moments::add(const Moments& other) {
    if (other.count == 0) return;
    const double gap = other.mean - mean, share = other.count / (count + other.count);
    scatter += other.scatter + gap * share * count * gap;
    mean += gap * share, count += other.count;
}

void Concept::add(const Instance& row) {
    if (size_++ == 0) counts_.reserve(row.values.size());
    for (const Id value : row.values) {
        if (value < 0) continue;
        auto place = counts_.begin() + (seek(counts_, value) - counts_.data());
        if (place == counts_.end() || place->value != value) place = counts_.insert(place, {value, 0});
        squares_ += 2.0 * place->count++ + 1;
    }
    for (std::size_t f = 0; f < moments_.size(); ++f) {
        if (!std::isnan(row.numbers[f])) moments_[f].add({1, row.numbers[f], 0});
    }
}

void Concept::add(const Concept& other) {
    std::vector<Count> both(counts_.size() + other.counts_.size());
    std::ranges::merge(counts_, other.counts_, both.begin(), {}, &Count::value, &Count::value);
    counts_.clear(), squares_ = 0, size_ += other.size_;
    for (const Count& each : both) {
        if (counts_.empty() || counts_.back().value != each.value) counts_.push_back({each.value, 0});
        counts_.back().count += each.count;
    }
    for (const Count& each : counts_) squares_ += double(each.count) * each.count;
    for (std::size_t f = 0; f < moments_.size(); ++f) moments_[f].add(other.moments_[f]);
}

double Concept::score(Span<const Acuity> acuities, const Instance* row) const {
    double sum = squares_;
    for (const Id value : row ? row->values : Span<const Id>()) {
        if (value < 0) continue;
        const Count* const place = seek(counts_, value);
        sum += place != counts_.data() + counts_.size() && place->value == value ? 2.0 * place->count + 1 : 1;
    }
    for (std::size_t f = 0; f < moments_.size(); ++f) {
        Moments column = moments_[f];
        if (row && !std::isnan(row->numbers[f])) column.add({1, row->numbers[f], 0});
        if (column.count == 0) continue;
        const double deviation = std::max(std::sqrt(column.scatter / column.count), acuities[f].floor);
        sum += column.count * column.count * (std::numbers::inv_sqrtpi / 2) * (acuities[f].unit / deviation);
    }
    return sum / (size_ + (row != nullptr));
}

std::vector<Acuity> acuities_for(const Concept& all, double acuity) {
    std::vector<Acuity> acuities;
    for (const Concept::Moments& column : all.moments()) {
        const double quarter = column.scatter > 0 ? std::sqrt(column.scatter / column.count) / 4 : 1;
        acuities.push_back(acuity > 0 ? Acuity{1, acuity} : Acuity{quarter, quarter});
    }
    return acuities;
}

double category_utility(const std::vector<const Concept*>& parts, double acuity) {
    // Merging in pairs keeps the cost near linear when there are many parts and many categories.
    std::vector<Concept> level;
    for (const Concept* part : parts) level.push_back(*part);
    for (std::size_t step = 1; step < level.size(); step *= 2) {
        for (std::size_t i = 0; i + step < level.size(); i += 2 * step) level[i].add(level[i + step]);
    }
    const std::vector<Acuity> acuities = acuities_for(level[0], acuity);
    double gain = -level[0].score(acuities);
    for (const Concept* part : parts) gain += part->score(acuities);
    return gain / level[0].size() / parts.size();
}

double category_utility(const Instances& rows, const Index* labels, Index k, double acuity) {
    std::vector<Concept> concepts(k, Concept(rows.numbers.columns));
    for (Index i = 0; i < rows.size(); ++i) {
        if (labels[i] >= 0) concepts[labels[i]].add(rows[i]);
    }
    std::vector<const Concept*> parts;
    for (const Concept& part : concepts) parts.push_back(&part);
    return category_utility(parts, acuity);
}

}  // namespace clusterkit
