#include "space/strings.hpp"

#include <stdexcept>

namespace clusterkit {
namespace {

using simd::kTile;
using enum StringMetric;

/// Symbol 0 stands for every code point that a tile lacks.
constexpr Id kFirstSymbol = simd::kAnySymbol + 1;

/// Strings of like length share a tile, since a tile costs what its longest does.
template <class T>
class StringBatch final : public Batch<T> {
  public:
    explicit StringBatch(const StringSpace<T>& space) : space_(space) {}

    void load(Selection items) override {
        const Strings& strings = space_.strings();
        std::vector<std::pair<Index, Id>> order(items.size());
        const Index unit = space_.metric() == kSubstring ? 1 : 16;
        items.for_each([&](Index place, Id item) { order[place] = {ceil_div(strings.length(item), unit), place}; });
        in_order_ = std::ranges::is_sorted(order) && items.size() % kTile == 0;
        std::ranges::sort(order);
        places_.clear();
        for (Index first = 0; first < items.size(); first += kTile) {
            Id ids[kTile];
            const Index count = std::min(kTile, items.size() - first);
            for (Index i = 0; i < count; ++i) ids[i] = items[places_.emplace_back(order[first + i].second)];
            if (std::ssize(tiles_) == first / kTile) tiles_.emplace_back(space_.metric());
            tiles_[first / kTile].load(strings, {ids, count});
        }
    }

    void distances(const Space<T>& queries, Selection rows, T* const* out) override {
        const Strings& texts = dynamic_cast<const StringSpace<T>&>(queries).strings();
        const Index size = places_.size();
        for (Index i = 0; i < rows.size(); ++i) {
            for (Index first = 0; first < size; first += kTile) {
                T found[kTile], *const line = out[i];
                tiles_[first / kTile].compare(texts[rows[i]], in_order_ ? line + first : found);
                for (Index j = first; !in_order_ && j < std::min(size, first + kTile); ++j)
                    line[places_[j]] = found[j - first];
            }
        }
    }

  private:
    const StringSpace<T>& space_;
    std::vector<StringTile<T>> tiles_;
    std::vector<Id> places_;
    bool in_order_ = false;
};

}  // namespace

template <class T>
void StringTile<T>::load(const Strings& strings, Selection items) {
    std::fill_n(lengths_, kTile, 0);
    items.for_each([&](Index lane, Id item) { lengths_[lane] = strings.length(item); });
    const Index longest = *std::max_element(lengths_, lengths_ + kTile);
    alphabet_.clear();
    symbols_.assign(longest * kTile, -1);
    items.for_each([&](Index lane, Id item) {
        for (Index i = 0; const std::uint32_t code : strings[item])
            symbols_[i++ * kTile + lane] = kFirstSymbol + alphabet_.add(code);
    });
    if (kFirstSymbol + alphabet_.size() > INT16_MAX)
        throw std::invalid_argument("64 of the strings hold over 32,765 different characters, which is the limit.");
    patterns_ = {items.size(), longest, kFirstSymbol + alphabet_.size(), lengths_, symbols_.data(), nullptr, nullptr};
    if (metric_ == kLevenshtein || metric_ == kNormalizedLevenshtein || metric_ == kJaroWinkler) make_masks();
}

// Only the symbols that occur in a word get a row of masks there, so a wide alphabet costs little.
template <class T>
void StringTile<T>::make_masks() {
    mask_rows_.assign(ceil_div(patterns_.longest, 16) * patterns_.alphabet, 0);
    const auto for_symbols = [&](auto visit) {
        for (Index i = 0; i < patterns_.longest; ++i) {
            Id* const rows = &mask_rows_[i / 16 * patterns_.alphabet];
            for (Index lane = 0; lane < patterns_.count; ++lane) {
                if (const int symbol = symbols_[i * kTile + lane]; symbol >= 0)
                    visit(rows[symbol], lane, i), visit(rows[simd::kAnySymbol], lane, i);
            }
        }
    };
    Id rows = 1;
    for_symbols([&](Id& row, Index, Index) { row = row ? row : rows++; });
    if (masks_.size() < rows * kTile) masks_ = Buffer<std::uint16_t>(rows * kTile);
    std::fill_n(masks_.data(), rows * kTile, 0);
    for_symbols([&](Id row, Index lane, Index i) { masks_[row * kTile + lane] |= 1 << i % 16; });
    patterns_.mask_rows = mask_rows_.data(), patterns_.masks = masks_.data();
}

template <class T>
void StringTile<T>::compare(CodePoints codes, T* __restrict out) {
    const simd::Kernels& kernels = simd::kernels();
    const std::int16_t length = codes.size();
    if (const Index room = 2 * kTile * (length + patterns_.longest / 16 + 1); scratch_.size() < room)
        scratch_ = Buffer<std::int16_t>(2 * room);
    if (std::ssize(text_) < length) text_.resize(length);
    for (Index j = 0; j < length; ++j) {
        const Id number = alphabet_.find(codes[j]);
        text_[j] = number < 0 ? 0 : kFirstSymbol + number;
    }
    const simd::Text text{text_.data(), length};
    patterns_.lengths = lengths_;  // The tile may have moved.
    alignas(64) std::int16_t counts[kTile] = {};
    if (metric_ == kJaroWinkler) {
        alignas(64) std::int16_t displaced[kTile] = {}, prefixes[kTile] = {};
        kernels.jaro_counts(patterns_, text, scratch_.data(), counts, displaced);
        kernels.agreements(patterns_, {text.symbols, std::min<Index>(length, 4)}, true, prefixes);
        return simd::typed<T>().jaro_winkler(counts, displaced, prefixes, lengths_, length, out);
    }
    if (metric_ == kLevenshtein || metric_ == kNormalizedLevenshtein) {
        kernels.edit_distances(patterns_, text, scratch_.data(), counts);
    } else {
        metric_ == kSubstring ? kernels.longest_runs(patterns_, text, counts)
                              : kernels.agreements(patterns_, text, metric_ == kPrefix, counts);
        for (Index i = 0; i < kTile; ++i) counts[i] = std::max(lengths_[i], length) - counts[i];
    }
    if (metric_ == kLevenshtein || metric_ == kHamming) return void(std::copy_n(counts, kTile, out));
    const std::int16_t least = std::max<std::int16_t>(length, 1);
    for (Index i = 0; i < kTile; ++i) out[i] = T(counts[i]) / T(std::max(lengths_[i], least));
}

template <class T>
Index StringSpace<T>::cost() const {
    const Index length = mean_length();
    return 30 + length * (metric_ == kHamming || metric_ == kPrefix ? 1
                          : metric_ == kSubstring                   ? 2 * length
                                                                    : 6 * ceil_div(length, 16));
}

template <class T>
std::unique_ptr<Batch<T>> StringSpace<T>::batch() const {
    return std::make_unique<StringBatch<T>>(*this);
}

Features ngram_features(const Strings& strings, int longest, double decay) {
    Features features;
    std::vector<std::pair<std::int64_t, double>> grams;
    for (Index row = 0; row < strings.size; ++row) {
        const CodePoints text = strings[row];
        grams.clear();
        double weight = 1;
        for (std::size_t first = 0; first < text.size() && weight > 0; ++first, weight *= decay) {
            std::int64_t key = 0;
            for (std::size_t i = first; i < std::min(text.size(), first + longest); ++i)
                grams.emplace_back(key = key << 21 | (text[i] + 1), weight);
        }
        std::ranges::sort(grams);
        for (std::size_t i = 0; i < grams.size(); ++i) {
            if (i == 0 || grams[i].first != grams[i - 1].first)
                features.keys.push_back(grams[i].first), features.values.push_back(0);
            features.values.back() += grams[i].second;
        }
        features.starts.push_back(features.keys.size());
    }
    return features;
}

template class StringTile<float>;
template class StringTile<double>;
template class StringSpace<float>;
template class StringSpace<double>;

}  // namespace clusterkit
