#pragma once

#include <array>
#include <vector>

#include "core/buffer.hpp"
#include "core/key_table.hpp"
#include "simd/kernels.hpp"
#include "space/space.hpp"

namespace clusterkit {

using CodePoints = Span<const std::uint32_t>;

/// Strings of at most kLongest code points, laid end to end by someone else.
struct Strings {
    static constexpr Index kLongest = INT16_MAX;
    const std::uint32_t* codes;
    const std::int64_t* starts;
    Index size;

    CodePoints operator[](Index i) const { return {codes + starts[i], codes + starts[i + 1]}; }
    Index length(Index i) const { return starts[i + 1] - starts[i]; }
};

/// The first two count edits; kHamming takes the extra length as differing. The others are from 0 to 1: the edits, or
/// what the common prefix or longest common substring leaves, as a share of the longer length; or 1 - Jaro-Winkler.
enum class StringMetric { kLevenshtein, kHamming, kNormalizedLevenshtein, kPrefix, kSubstring, kJaroWinkler };

/// Numbers the code points of some strings.
class Alphabet {
  public:
    void clear() { table_.clear(), latin_ = {}; }
    Index size() const { return kFirst + table_.size(); }
    Id add(std::uint32_t code) {
        if (code >= latin_.size()) return kFirst + table_.add(code);
        return latin_[code] ? latin_[code] : latin_[code] = kFirst + table_.add(code);
    }
    /// Valid until the next call. Symbol 0 stands for every code point that was not added.
    simd::Text translate(CodePoints codes);

  private:
    static constexpr Id kFirst = simd::kAnySymbol + 1;
    KeyTable table_;
    std::array<Id, 256> latin_{};  ///< Spares the commonest code points their hashing.
    std::vector<std::int16_t> text_;
};

/// Up to kTile strings made ready to be compared with any other, all at once.
template <class T>
class StringTile {
  public:
    explicit StringTile(StringMetric metric) : metric_(metric) {}

    void load(const Strings& strings, Selection items);
    /// Writes kTile values, of which the loaded strings' come first.
    void compare(CodePoints text, T* out);

  private:
    void make_masks(std::int16_t symbol);

    StringMetric metric_;
    simd::Patterns patterns_{};
    Alphabet alphabet_;
    std::int16_t lengths_[simd::kTile];
    std::vector<std::int16_t> symbols_;
    std::vector<Id> mask_rows_;
    std::vector<char> masked_;  ///< By symbol. Its masks are made when a text first has it.
    Id used_rows_ = 0;
    Buffer<std::uint16_t> masks_;
    Buffer<std::int16_t> scratch_;
};

template <class T>
class StringSpace final : public Space<T> {
  public:
    StringSpace(Strings strings, StringMetric metric) : strings_(strings), metric_(metric) {}

    Index size() const override { return strings_.size; }
    Index cost() const override;
    Index batch_size() const override { return std::clamp<Index>(8192 / mean_length(), 1, 32) * simd::kTile; }
    std::unique_ptr<Batch<T>> batch() const override;

    const Strings& strings() const { return strings_; }
    StringMetric metric() const { return metric_; }

  private:
    Index mean_length() const { return strings_.starts[size()] / (size() + 1) + 1; }

    Strings strings_;
    StringMetric metric_;
};

/// Sparse rows whose columns are 63-bit keys, rising in each row.
struct Features {
    std::vector<double> values;
    std::vector<std::int64_t> keys, starts{0};
};

/// Each substring of 1 to `longest` code points, at most 3, that starts at place i adds decay^i to its own column.
Features ngram_features(const Strings& strings, int longest, double decay);

}  // namespace clusterkit
