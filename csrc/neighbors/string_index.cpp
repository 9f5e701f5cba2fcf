#include "neighbors/string_index.hpp"

#include <array>
#include <cmath>

namespace clusterkit {
namespace {

using simd::kSymbolClasses;
using Counts = std::array<std::uint8_t, kSymbolClasses>;
constexpr int kCounted = 255;  ///< Characters beyond these are taken to be shared with anything.

Counts count_classes(CodePoints text) {
    Counts counts{};
    for (const std::uint32_t code : text.first(std::min<Index>(text.size(), kCounted))) ++counts[code % kSymbolClasses];
    return counts;
}

/// Lengths weigh most, since leaves of one length give the sharpest bounds.
constexpr float kLengthWeight = 4;

Tree arrange_strings(const Strings& strings, const Context& context) {
    const Buffer<float> values(strings.size * (kSymbolClasses + 1));
    const Matrix<float> features{values.data(), strings.size, kSymbolClasses + 1};
    parallel_each(context, strings.size, [&](Index i) {
        std::ranges::copy(count_classes(strings[i]), features[i]);
        features[i][kSymbolClasses] = kLengthWeight * strings.length(i);
    });
    return Tree(Matrix<const float>(features), kTile, context);
}

template <class T>
class StringIndex final : public SearchIndex<T> {
  public:
    struct Box {
        Counts most;
        int shortest, longest;
    };

    StringIndex(const StringSpace<T>& space, const Context& context)
        : SearchIndex<T>(space, arrange_strings(space.strings(), context)),
          strings(space.strings()),
          metric(space.metric()),
          counts(space.size()) {
        const auto join = [](Box a, const Box& b) {
            for (int c = 0; c < kSymbolClasses; ++c) a.most[c] = std::max(a.most[c], b.most[c]);
            return Box{a.most, std::min(a.shortest, b.shortest), std::max(a.longest, b.longest)};
        };
        const auto of_leaf = [&](const Node& leaf) {
            Box box{{}, INT32_MAX, 0};
            for (Index i = leaf.begin; i < leaf.end; ++i) {
                const int length = at(i).size();
                box = join(box, {counts[i] = count_classes(at(i)), length, length});
            }
            return box;
        };
        boxes = this->tree().template summarize<Box>(context, of_leaf, join);
    }

    std::unique_ptr<Scanner<T>> scanner() const override;
    typename SearchIndex<T>::Costs costs() const override { return {400, 40}; }

    std::optional<Tree> arrange(const Space<T>& queries, const Context& context) const override {
        if (queries.size() <= kTile) return {};
        return arrange_strings(dynamic_cast<const StringSpace<T>&>(queries).strings(), context);
    }

    CodePoints at(Index position) const { return strings[this->tree().ids()[position]]; }

    const Strings strings;
    const StringMetric metric;
    Buffer<Counts> counts;  ///< By position.
    Buffer<Box> boxes;
};

template <class T>
class StringScanner final : public Scanner<T> {
  public:
    explicit StringScanner(const StringIndex<T>& index) : index_(index), tile_(index.metric) {}

    void load(const Packet<T>& packet) override {
        const Strings& strings =
            packet.space ? dynamic_cast<const StringSpace<T>&>(*packet.space).strings() : index_.strings;
        packet_ = &packet, strings_ = &strings, loaded_ = false;
        for (Index q = 0; q < packet.size; ++q) {
            rows_[q] = packet.space ? packet.queries[q] : index_.tree().ids()[packet.queries[q]];
            const Counts counts = packet.space ? count_classes(strings[rows_[q]]) : index_.counts[packet.queries[q]];
            for (int c = 0; c < kSymbolClasses; ++c) counts_[c][q] = counts[c];
            lengths_[q] = strings.length(rows_[q]);
        }
    }

    bool leans_right(const Node& node, int lane) const override {
        return (node.axis < kSymbolClasses ? counts_[node.axis][lane] : kLengthWeight * lengths_[lane]) > node.split;
    }

    simd::Reach near(Index node, TileMask queries, T floor) override {
        TileMask within, ties = 0;
        // Sums of the greatest counts cannot overflow, since each is capped by a query's own.
        queries &= set_needs(index_.boxes[node], packet_->limits, -1);
        kernels_.sharing(counts_[0], index_.boxes[node].most.data(), 1, needed_, &within);
        for_bits(within &= queries, [&](int q) { ties |= TileMask{packet_->limits[q] <= floor} << q; });
        return {within, ties};
    }

    void scan(const Node& leaf, TileMask queries, const T* limits, const T* item_limits, Hits<T>& hits) override {
        const Tree& tree = index_.tree();
        hits.queries = 0;
        const T widest = item_limits ? *std::max_element(item_limits, item_limits + leaf.size()) : -1;
        if (!(queries &= set_needs(index_.boxes[tree.leaf(tree.leaf_number(leaf.begin))], limits, widest))) return;
        TileMask candidates[kTile];
        kernels_.sharing(counts_[0], index_.counts[leaf.begin].data(), leaf.size(), needed_, candidates);
        std::fill_n(hits.items, kTile, 0);
        for (Index item = 0; item < leaf.size(); ++item) {
            if (!(candidates[item] & queries)) continue;
            if (!std::exchange(loaded_, true)) tile_.load(*strings_, {rows_, packet_->size});
            T keys[kTile];
            tile_.compare(index_.at(leaf.begin + item), keys);
            const T own = item_limits ? item_limits[item] : -1;
            for_bits(candidates[item] & queries, [&](int q) {
                const TileMask hit = (hits.keys[q][item] = keys[q]) <= std::max(limits[q], own);
                hits.items[q] |= hit << item, hits.queries |= hit << q;
            });
        }
    }

  private:
    /// Works out how many characters each query must share with a string in a box, to be within its limit or `widest`.
    /// Returns those for which the lengths allow it.
    TileMask set_needs(const typename StringIndex<T>::Box& box, const T* limits, T widest) {
        using enum StringMetric;
        const float shortest = box.shortest, longest = box.longest, uncounted = std::max(box.longest - kCounted, 0);
        alignas(64) Id allowed[kTile];
        const auto fill = [&](auto least_shared) {
            for (Index q = 0; q < kTile; ++q) {
                const float length = lengths_[q], limit = std::min<T>(std::max(limits[q], widest), 1e6);
                const float need = least_shared(length, limit) - 0.05f;  // Room for rounding.
                allowed[q] = need <= std::min(length, longest);
                const float counted = need + 1 - uncounted - std::max(length - kCounted, 0.0f);
                needed_[q] = int(std::min<float>(std::max(counted, 0.0f), kCounted));
            }
        };
        if (index_.metric == kLevenshtein || index_.metric == kHamming) {
            fill([&](float length, float limit) { return std::max(length, shortest) - limit; });
        } else if (index_.metric == kJaroWinkler) {  // The prefix takes off at most 0.4 of Jaro's distance.
            fill([&](float length, float limit) {
                return (2 - 5 * limit) * length * shortest / std::max(length + shortest, 1.0f);
            });
        } else {
            fill([&](float length, float limit) { return std::max(length, shortest) * (1 - limit); });
        }
        return kernels_.matching(allowed, 1);
    }

    const StringIndex<T>& index_;
    const simd::Kernels& kernels_ = simd::kernels();
    const Packet<T>* packet_ = nullptr;
    const Strings* strings_ = nullptr;
    StringTile<T> tile_;
    bool loaded_ = false;  ///< Whether the tile holds the packet yet.
    Id rows_[kTile];
    float lengths_[kTile] = {};
    alignas(64) std::uint8_t counts_[kSymbolClasses][kTile] = {}, needed_[kTile];
};

template <class T>
std::unique_ptr<Scanner<T>> StringIndex<T>::scanner() const {
    return std::make_unique<StringScanner<T>>(*this);
}

}  // namespace

template <class T>
std::unique_ptr<SearchIndex<T>> string_index(const StringSpace<T>& space, const Context& context) {
    return std::make_unique<StringIndex<T>>(space, context);
}

template std::unique_ptr<SearchIndex<float>> string_index(const StringSpace<float>&, const Context&);
template std::unique_ptr<SearchIndex<double>> string_index(const StringSpace<double>&, const Context&);

}  // namespace clusterkit
