#include "space/strings.hpp"

#include <stdexcept>

namespace clusterkit {
namespace {

using simd::kTile;
using enum StringMetric;

bool counts_edits(StringMetric metric) { return metric == kLevenshtein || metric == kNormalizedLevenshtein; }
bool uses_masks(StringMetric metric) { return counts_edits(metric) || metric == kJaroWinkler; }

/// Turns the counts of differences from a text of this length into distances.
template <class T>
void finish_counts(StringMetric metric, const std::int16_t* counts, const std::int16_t* lengths, Index size,
                   Index length, T* __restrict out) {
    if (metric == kLevenshtein || metric == kHamming) return void(std::copy_n(counts, size, out));
    const std::int16_t least = std::max<Index>(length, 1);
    for (Index i = 0; i < size; ++i) out[i] = T(counts[i]) / T(std::max(lengths[i], least));
}

/// As many strings as a vector has bits, for edit distances alone. Over twice as quick as tiles where it is full.
template <class T>
class SlicedStrings {
  public:
    static constexpr Index kMost = 512;
    static Index width() { return 32 * simd::typed<float>().lanes; }

    explicit SlicedStrings(StringMetric metric) : metric_(metric) {}

    /// False if the alphabet is so wide that the planes would be mostly zeros.
    bool load(const Strings& strings, Selection items) {
        alphabet_.clear();
        std::fill_n(lengths_, kMost, 0);
        items.for_each([&](Index i, Id item) {
            lengths_[i] = strings.length(item);
            for (const std::uint32_t code : strings[item]) alphabet_.add(code);
        });
        if (alphabet_.size() > 200) return false;
        places_ = round_up(*std::max_element(lengths_, lengths_ + kMost), simd::kSlicedPlaces);
        const Index lanes = width() / 16;
        planes_ = Buffer<std::uint16_t>(alphabet_.size() * places_ * lanes, 0);
        items.for_each([&](Index i, Id item) {
            const simd::Text text = alphabet_.translate(strings[item]);
            std::uint16_t* const lane = &planes_[i % lanes];
            for (Index place = 0, bit = 1 << i / lanes; place < text.length; ++place) {
                lane[(text.symbols[place] * places_ + place) * lanes] |= bit,
                    lane[(simd::kAnySymbol * places_ + place) * lanes] |= bit;
            }
        });
        return true;
    }

    void compare(CodePoints codes, T* out) {
        if (const Index room = kTile * codes.size(); scratch_.size() < room) scratch_ = Buffer<std::int16_t>(2 * room);
        std::int16_t counts[kMost];
        simd::kernels().sliced_edit_distances({places_, lengths_, planes_.data()}, alphabet_.translate(codes),
                                              scratch_.data(), counts);
        finish_counts(metric_, counts, lengths_, width(), codes.size(), out);
    }

  private:
    StringMetric metric_;
    Alphabet alphabet_;
    Index places_ = 0;
    std::int16_t lengths_[kMost];
    Buffer<std::uint16_t> planes_;
    Buffer<std::int16_t> scratch_;
};

/// Strings of like length share a tile, since a tile costs what its longest does.
template <class T>
class StringBatch final : public Batch<T> {
  public:
    explicit StringBatch(const StringSpace<T>& space) : space_(space) {}

    void load(Selection items) override { items_ = items, arranged_ = false; }

    void distances(const Space<T>& queries, Selection rows, T* const* out) override {
        const Strings& texts = dynamic_cast<const StringSpace<T>&>(queries).strings();
        if (texts.size == 1 && rows.size() == 1) return stream(texts[0], out[0]);
        if (!std::exchange(arranged_, true)) arrange(counts_edits(space_.metric()) && texts.size > 32);
        rows.for_each([&](Index i, Id row) {
            T* found = sorted_.data();
            for (SlicedStrings<T>& part : sliced_) part.compare(texts[row], found), found += part.width();
            for (StringTile<T>& part : tiles_) part.compare(texts[row], found), found += kTile;
            std::ranges::transform(ranks_, out[i], [from = sorted_.data()](Id rank) { return from[rank]; });
        });
    }

  private:
    /// For a lone text, which would not repay any arranging.
    void stream(CodePoints text, T* out) {
        StringTile<T> tile(space_.metric());
        for (Index first = 0; first < items_.size(); first += kTile) {
            const Selection some = items_.part({first, std::min(items_.size(), first + kTile)});
            T found[kTile];
            tile.load(space_.strings(), some), tile.compare(text, found);
            std::copy_n(found, some.size(), out + first);
        }
    }

    void arrange(bool slices) {
        const Strings& strings = space_.strings();
        const Index size = items_.size(), width = SlicedStrings<T>::width();
        std::vector<std::pair<Id, Id>> order(size);
        items_.for_each([&](Index place, Id item) { order[place] = {-strings.length(item), place}; });
        std::ranges::sort(order);
        std::vector<Id> ids(size);
        ranks_.resize(size), sorted_.resize(size + width);
        for (Index rank = 0; rank < size; ++rank)
            ids[rank] = items_[order[rank].second], ranks_[order[rank].second] = rank;
        Index first = 0;
        for (sliced_.clear(); slices && size - first > width / 3; first += width) {
            if (sliced_.emplace_back(space_.metric()).load(strings, {&ids[first], std::min(width, size - first)}))
                continue;
            sliced_.pop_back();
            break;
        }
        for (tiles_.clear(); first < size; first += kTile)
            tiles_.emplace_back(space_.metric()).load(strings, {&ids[first], std::min(kTile, size - first)});
    }

    Selection items_ = Range{0, 0};
    bool arranged_ = false;
    const StringSpace<T>& space_;
    std::vector<SlicedStrings<T>> sliced_;
    std::vector<StringTile<T>> tiles_;
    std::vector<Id> ranks_;
    std::vector<T> sorted_;
};

}  // namespace

simd::Text Alphabet::translate(CodePoints codes) {
    if (text_.size() < codes.size()) text_.resize(codes.size());
    std::ranges::transform(codes, text_.begin(), [&](std::uint32_t code) {
        if (code < latin_.size()) return latin_[code];
        const Id number = table_.find(code);
        return number < 0 ? 0 : kFirst + number;
    });
    return {text_.data(), std::ssize(codes)};
}

template <class T>
void StringTile<T>::load(const Strings& strings, Selection items) {
    std::fill_n(lengths_, kTile, 0);
    Index characters = 0;
    items.for_each([&](Index lane, Id item) { characters += lengths_[lane] = strings.length(item); });
    const Index longest = *std::max_element(lengths_, lengths_ + kTile);
    if (alphabet_.size() > 128 || characters > INT16_MAX - 128) alphabet_.clear();  // A small one serves again.
    symbols_.assign(longest * kTile, -1);
    items.for_each([&, symbols = symbols_.data()](Index lane, Id item) {
        for (Index i = 0; const std::uint32_t code : strings[item]) symbols[i++ * kTile + lane] = alphabet_.add(code);
    });
    if (alphabet_.size() > INT16_MAX)
        throw std::invalid_argument("64 of the strings hold over 32,765 different characters, which is the limit.");
    patterns_ = {items.size(), longest, alphabet_.size(), lengths_, symbols_.data(), nullptr, nullptr};
    if (!uses_masks(metric_)) return;
    // Only the symbols that occur in a word get a row of masks there, so a wide alphabet costs little.
    const Index words = ceil_div(longest, 16), rows = 2 + words + std::min(words * alphabet_.size(), characters);
    if (masks_.size() < rows * kTile) masks_ = Buffer<std::uint16_t>(rows * kTile);
    std::fill_n(masks_.data(), kTile, 0), used_rows_ = 1;
    mask_rows_.assign(words * alphabet_.size(), 0), masked_.assign(alphabet_.size(), false), masked_[0] = true;
    patterns_.mask_rows = mask_rows_.data(), patterns_.masks = masks_.data();
    make_masks(simd::kAnySymbol);
}

template <class T>
void StringTile<T>::make_masks(std::int16_t symbol) {
    masked_[symbol] = true;
    for (Index word = 0; 16 * word < patterns_.longest; ++word) {
        const bool occurs = simd::kernels().mark_places(patterns_, word, symbol, &masks_[used_rows_ * kTile]);
        mask_rows_[word * patterns_.alphabet + symbol] = occurs * used_rows_, used_rows_ += occurs;
    }
}

template <class T>
void StringTile<T>::compare(CodePoints codes, T* __restrict out) {
    const simd::Kernels& kernels = simd::kernels();
    const std::int16_t length = codes.size();
    if (const Index room = 2 * kTile * (length + patterns_.longest / 16 + 1); scratch_.size() < room)
        scratch_ = Buffer<std::int16_t>(2 * room);
    const simd::Text text = alphabet_.translate(codes);
    patterns_.lengths = lengths_;  // The tile may have moved.
    for (const std::int16_t symbol : Span<const std::int16_t>(text.symbols, uses_masks(metric_) ? length : 0)) {
        if (!masked_[symbol]) make_masks(symbol);
    }
    alignas(64) std::int16_t counts[kTile] = {};
    if (metric_ == kJaroWinkler) {
        alignas(64) std::int16_t displaced[kTile] = {}, prefixes[kTile] = {};
        kernels.jaro_counts(patterns_, text, scratch_.data(), counts, displaced);
        kernels.agreements(patterns_, {text.symbols, std::min<Index>(length, 4)}, true, prefixes);
        return simd::typed<T>().jaro_winkler(counts, displaced, prefixes, lengths_, length, out);
    }
    if (counts_edits(metric_)) {
        kernels.edit_distances(patterns_, text, scratch_.data(), counts);
    } else {
        metric_ == kSubstring ? kernels.longest_runs(patterns_, text, counts)
                              : kernels.agreements(patterns_, text, metric_ == kPrefix, counts);
        for (Index i = 0; i < kTile; ++i) counts[i] = std::max(lengths_[i], length) - counts[i];
    }
    finish_counts(metric_, counts, lengths_, kTile, length, out);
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
