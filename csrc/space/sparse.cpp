#include "space/sparse.hpp"

#include <algorithm>
#include <cmath>

#include "core/key_table.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {
namespace {

/// Turns the gaps between a row of this size and others into distances. 0 / 0 is 0.
template <class T>
void finish_gaps(const GapMeasure& measure, const std::vector<double>& gaps, double size, const double* sizes,
                 T* __restrict out) {
    const auto each = [&, from = gaps.data()](auto formula) {
        for (std::size_t j = 0; j < gaps.size(); ++j) out[j] = formula(from[j], size + sizes[j] + 1e-300);
    };
    switch (measure.form) {
        case GapForm::kPlain:
            return each([divisor = measure.divisor](double gap, double) { return gap / divisor; });
        case GapForm::kRoot:
            return each([](double gap, double) { return std::sqrt(gap); });
        case GapForm::kJaccard:
            return each([](double gap, double both) { return 2 * gap / (both + gap); });
        case GapForm::kDice:
            return each([](double gap, double both) { return gap / both; });
        case GapForm::kRogersTanimoto:
            return each([divisor = measure.divisor](double gap, double) { return 2 * gap / (divisor + gap); });
        case GapForm::kSokalSneath:
            return each([](double gap, double both) { return 4 * gap / (both + 3 * gap); });
    }
}

template <class T>
class SparseSpace final : public Space<T> {
  public:
    SparseSpace(KeyedRows rows, GapMeasure measure) : rows_(rows), measure_(measure), sizes_(rows.rows) {
        for (Index i = 0; i < rows.rows; ++i) {
            long double size = 0;  // So that the order of the columns does not break ties.
            for (Index e = rows.starts[i]; e < rows.starts[i + 1]; ++e) size += term(rows.values[e]);
            sizes_[i] = size;
        }
    }

    Index size() const override { return rows_.rows; }
    Index cost() const override { return 60 + 2 * rows_.starts[size()] / (size() + 1); }
    Index batch_size() const override { return 1024; }
    bool loads_slowly() const override { return true; }
    std::unique_ptr<Batch<T>> batch() const override { return std::make_unique<Postings>(*this); }

  private:
    /// The loaded rows by column: as lists, or whole where a column is common.
    class Postings final : public Batch<T> {
      public:
        explicit Postings(const SparseSpace& space) : space_(space) {}

        void load(Selection items) override {
            const KeyedRows& rows = space_.rows_;
            items_ = items, gaps_.resize(items.size()), sizes_.resize(items.size());
            numbers_.clear(), columns_.clear();
            std::vector<Id> by_entry;
            items.for_each([&](Index place, Id item) {
                sizes_[place] = space_.sizes_[item];
                for (Index e = rows.starts[item]; e < rows.starts[item + 1]; ++e) {
                    if (by_entry.emplace_back(numbers_.add(rows.keys[e])) == std::ssize(columns_))
                        columns_.push_back({0, 0});
                    ++columns_[by_entry.back()].end;
                }
            });
            Index total = 0;
            for (Range& column : columns_) {
                const bool whole = column.end > items.size() / 6 + 2;
                const Index room = whole ? items.size() : column.end;
                column = {total, whole ? total + room : total}, total += room;
            }
            values_.assign(total, 0), places_.resize(total);
            const Id* number = by_entry.data();
            items.for_each([&](Index place, Id item) {
                for (Index e = rows.starts[item]; e < rows.starts[item + 1]; ++e) {
                    Range& column = columns_[*number++];
                    const Index to = column.size() == items.size() ? column.begin + place : column.end++;
                    values_[to] = rows.values[e], places_[to] = place;
                }
            });
        }

        void distances(const Space<T>& queries, Selection rows, T* const* out) override {
            const SparseSpace& other = dynamic_cast<const SparseSpace&>(queries);
            rows.for_each([&](Index i, Id row) {
                std::ranges::fill(gaps_, 0);
                for (Index e = other.rows_.starts[row]; e < other.rows_.starts[row + 1]; ++e) {
                    if (const Id number = numbers_.find(other.rows_.keys[e]); number >= 0)
                        add_overlaps(other.rows_.values[e], columns_[number]);
                }
                const double size = other.sizes_[row];
                double close = 0;
                for (Index j = 0; j < items_.size(); ++j) {
                    gaps_[j] = (size + sizes_[j]) - 2 * gaps_[j];
                    close = gaps_[j] < 1e-3 * (size + sizes_[j]) ? 1 : close;
                }
                for (Index j = 0; close && j < items_.size(); ++j) {
                    if (gaps_[j] < 1e-3 * (size + sizes_[j])) gaps_[j] = space_.direct_gap(items_[j], other.rows_, row);
                }
                finish_gaps(space_.measure_, gaps_, size, sizes_.data(), out[i]);
            });
        }

      private:
        void add_overlaps(double value, Range column) {
            const bool squared = space_.measure_.squared;
            if (column.size() == items_.size())
                return kernels_.add_overlaps(value, &values_[column.begin], column.size(), squared, gaps_.data());
            const double sign = std::copysign(1, value);
            for (Index e = column.begin; e < column.end; ++e) {
                gaps_[places_[e]] +=
                    squared ? value * values_[e] : std::max(std::min(sign * value, sign * values_[e]), 0.0);
            }
        }

        const SparseSpace& space_;
        const simd::Kernels& kernels_ = simd::kernels();
        Selection items_ = Range{0, 0};
        KeyTable numbers_;
        std::vector<Range> columns_;
        std::vector<Id> places_;
        std::vector<double> values_, sizes_, gaps_;
    };

    double term(double difference) const { return measure_.squared ? difference * difference : std::abs(difference); }

    double direct_gap(Index item, const KeyedRows& other, Index row) const {
        double gap = 0;
        for (Range a{rows_.starts[item], rows_.starts[item + 1]}, b{other.starts[row], other.starts[row + 1]};
             a.size() || b.size();) {
            const bool left = a.size() && (!b.size() || rows_.keys[a.begin] <= other.keys[b.begin]);
            const bool right = b.size() && (!a.size() || other.keys[b.begin] <= rows_.keys[a.begin]);
            gap += term((left ? rows_.values[a.begin++] : 0) - (right ? other.values[b.begin++] : 0));
        }
        return gap;
    }

    KeyedRows rows_;
    GapMeasure measure_;
    std::vector<double> sizes_;
};

template <class T>
class BitSpace final : public Space<T> {
  public:
    BitSpace(Matrix<const std::uint64_t> rows, GapMeasure measure) : rows_(rows), measure_(measure) {}

    Index size() const override { return rows_.rows; }
    Index cost() const override { return 40 + 8 * rows_.columns; }
    Index batch_size() const override { return std::clamp<Index>(4096 / rows_.columns, 64, 1024); }
    std::unique_ptr<Batch<T>> batch() const override { return std::make_unique<Words>(*this); }

  private:
    static constexpr Index kGroup = 8;

    /// The loaded rows in groups, word by word.
    class Words final : public Batch<T> {
      public:
        explicit Words(const BitSpace& space) : space_(space), width_(space.rows_.columns) {}

        void load(Selection items) override {
            words_.resize(round_up(items.size(), kGroup) * width_), sizes_.resize(items.size());
            items.for_each([&](Index place, Id item) {
                sizes_[place] = space_.ones(item);
                for (Index w = 0; w < width_; ++w)
                    words_[(place / kGroup * width_ + w) * kGroup + place % kGroup] = space_.rows_[item][w];
            });
        }

        void distances(const Space<T>& queries, Selection rows, T* const* out) override {
            const BitSpace& other = dynamic_cast<const BitSpace&>(queries);
            rows.for_each([&](Index i, Id row) {
                gaps_.resize(words_.size() / width_);
                const std::uint64_t *const own = other.rows_[row], *word = words_.data();
                for (std::size_t first = 0; first < gaps_.size(); first += kGroup) {
                    Index counts[kGroup] = {};
                    for (Index w = 0; w < width_; ++w, word += kGroup) {
                        for (Index j = 0; j < kGroup; ++j) counts[j] += std::popcount(own[w] ^ word[j]);
                    }
                    std::copy_n(counts, kGroup, &gaps_[first]);
                }
                gaps_.resize(sizes_.size());
                finish_gaps(space_.measure_, gaps_, other.ones(row), sizes_.data(), out[i]);
            });
        }

      private:
        const BitSpace& space_;
        const Index width_;
        std::vector<std::uint64_t> words_;
        std::vector<double> sizes_, gaps_;
    };

    Index ones(Index row) const {
        Index count = 0;
        for (Index w = 0; w < rows_.columns; ++w) count += std::popcount(rows_[row][w]);
        return count;
    }

    Matrix<const std::uint64_t> rows_;
    GapMeasure measure_;
};

}  // namespace

template <class T>
std::unique_ptr<Space<T>> sparse_space(KeyedRows rows, GapMeasure measure) {
    return std::make_unique<SparseSpace<T>>(rows, measure);
}

template <class T>
std::unique_ptr<Space<T>> bit_space(Matrix<const std::uint64_t> rows, GapMeasure measure) {
    return std::make_unique<BitSpace<T>>(rows, measure);
}

#define INSTANTIATE(T)                                                      \
    template std::unique_ptr<Space<T>> sparse_space(KeyedRows, GapMeasure); \
    template std::unique_ptr<Space<T>> bit_space(Matrix<const std::uint64_t>, GapMeasure);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
