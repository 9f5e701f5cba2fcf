#pragma once

// One text against a tile of strings, one to each 16-bit lane.

#include "simd/vec.hpp"

namespace clusterkit::simd {
namespace {

using Shorts = Vec<std::int16_t>;
using Flags = Vec<std::uint16_t>;
constexpr int kShorts = kLanes<std::int16_t>;

CK_INLINE Shorts count_bits(Flags x) {
    x -= x >> 1 & 0x5555;
    x = (x & 0x3333) + (x >> 2 & 0x3333);
    return (Shorts)(((x + (x >> 4)) & 0x0f0f) * 0x0101 >> 8);
}

/// Which of the 16 places of a word hold a symbol, in the strings from `lane` on.
CK_INLINE Flags places_of(const Patterns& patterns, Index word, Index symbol, Index lane) {
    return load(patterns.masks + patterns.mask_rows[word * patterns.alphabet + symbol] * kTile + lane);
}

bool mark_places(const Patterns& patterns, Index word, std::int16_t symbol, std::uint16_t* row) {
    Flags any{};
    for (Index lane = 0; lane < kTile; lane += kShorts) {
        Flags places{};
        for (Index i = min(16 * word + 16, patterns.longest) - 1; i >= 16 * word; --i) {
            const Shorts held = load(patterns.symbols + i * kTile + lane);
            places += places - (Flags)(symbol == kAnySymbol ? held >= 0 : held == symbol);
        }
        store(row + lane, places), any |= places;
    }
    return byte_signs((Vec<std::int8_t>)(any != 0));
}

/// One word of Myers's (1999) recurrence, in Hyyro's form for blocks. `carries` holds the horizontal differences at the
/// word's edge: read unless it is the first, and written unless it is the last.
template <bool kFirst, bool kLast, int V>
CK_INLINE void advance_word(const Patterns& patterns, Index word, Index lane, Text text, Flags* carries,
                            Shorts (&scores)[V]) {
    Flags rises[V], falls[V];
    CK_UNROLL
    for (int v = 0; v < V; ++v) rises[v] = ~Flags{}, falls[v] = Flags{};
    const Id* const rows = patterns.mask_rows + word * patterns.alphabet;
    for (Index j = 0; j < text.length; ++j, carries += 2 * V) {
        const std::uint16_t* const masks = patterns.masks + rows[text.symbols[j]] * kTile + lane;
        CK_UNROLL
        for (int v = 0; v < V; ++v) {
            const Flags flat_in = kFirst ? Flags{} : carries[2 * v], fall_in = kFirst ? Flags{} : carries[2 * v + 1];
            const Flags equal = load(masks + v * kShorts) | fall_in;
            // These two are the horizontal differences: where they do not rise, and where they fall.
            const Flags sum = (equal & rises[v]) + rises[v], level = (sum ^ rises[v]) | (equal | falls[v]);
            const Flags flat = and_not(level | rises[v], falls[v]), fall = level & rises[v];
            if (!kLast) carries[2 * v] = flat >> 15, carries[2 * v + 1] = fall >> 15;
            const Flags shifted = (flat + flat) | flat_in;
            rises[v] = ((fall + fall) | fall_in) | and_not(shifted, level), falls[v] = and_not(level, shifted);
        }
    }
    CK_UNROLL
    for (int v = 0; v < V; ++v) {
        const Flags real = places_of(patterns, word, kAnySymbol, lane + v * kShorts);
        scores[v] += count_bits(rises[v] & real) - count_bits(falls[v] & real);
    }
}

template <int V>
[[gnu::noinline]] void edit_lanes(const Patterns patterns, Index lane, Text text, Flags* carries, std::int16_t* out) {
    Shorts scores[V];
    for (int v = 0; v < V; ++v) scores[v] = splat<std::int16_t>(text.length);
    const Index words = (patterns.longest + 15) / 16;
    if (words == 1) advance_word<true, true>(patterns, 0, lane, text, carries, scores);
    if (words > 1) {
        advance_word<true, false>(patterns, 0, lane, text, carries, scores);
        for (Index word = 1; word < words - 1; ++word)
            advance_word<false, false>(patterns, word, lane, text, carries, scores);
        advance_word<false, true>(patterns, words - 1, lane, text, carries, scores);
    }
    for (int v = 0; v < V; ++v) store(out + lane + v * kShorts, scores[v]);
}

void edit_distances(const Patterns& patterns, Text text, std::int16_t* scratch, std::int16_t* out) {
    constexpr int V = kShorts < 32 ? 4 : 2;  // As many at once as hide the latency of the recurrence.
    if (patterns.count <= kShorts) return edit_lanes<1>(patterns, 0, text, (Flags*)scratch, out);
    for (Index lane = 0; lane < patterns.count; lane += V * kShorts)
        edit_lanes<V>(patterns, lane, text, (Flags*)scratch, out);
}

// The same recurrence with one string to each bit: eight operations for a cell of every string's table, and no shifts.
void sliced_edit_distances(const Slices& slices, Text text, std::int16_t* scratch, std::int16_t* out) {
    constexpr int R = kSlicedPlaces;
    const Flags* const planes = (const Flags*)slices.planes;
    const Index places = slices.places;
    Flags* const carries = (Flags*)scratch;
    for (Index j = 0; j < 2 * text.length; ++j) carries[j] = Flags{};
    const int digits = 64 - __builtin_clzll(2 * places + 1);
    Flags counter[17];  // In binary, for each string: its length plus its vertical differences.
    for (int digit = 0; digit < digits; ++digit) counter[digit] = Flags{};
    for (Index first = 0; first < places; first += R) {
        Flags rises[R], falls[R];
        CK_UNROLL
        for (int r = 0; r < R; ++r) rises[r] = ~Flags{}, falls[r] = Flags{};
        for (Index j = 0; j < text.length; ++j) {
            const Flags* const equal = planes + text.symbols[j] * places + first;
            Flags flat = carries[2 * j], fall = carries[2 * j + 1];
            CK_UNROLL
            for (int r = 0; r < R; ++r) {
                const Flags level = (equal[r] | falls[r]) | fall;
                const Flags next_flat = and_not(level | rises[r], falls[r]), next_fall = level & rises[r];
                rises[r] = fall | and_not(flat, level), falls[r] = and_not(level, flat);
                flat = next_flat, fall = next_fall;
            }
            carries[2 * j] = flat, carries[2 * j + 1] = fall;
        }
        CK_UNROLL
        for (int r = 0; r < R; ++r) {
            const Flags real = planes[kAnySymbol * places + first + r], one = and_not(real, rises[r] | falls[r]);
            Flags carry = (real & rises[r]) | (counter[0] & one);
            counter[0] ^= one;
            for (int digit = 1; digit < digits; ++digit) {
                const Flags old = counter[digit];
                counter[digit] = old ^ carry, carry &= old;
            }
        }
    }
    // String i is bit i / kShorts of lane i % kShorts, so one bit of every lane gives a vector of results.
    CK_UNROLL
    for (int bit = 0; bit < 16; ++bit) {
        Flags count{};
        for (int digit = digits - 1; digit >= 0; --digit) count += count + (counter[digit] >> bit & 1);
        store(out + bit * kShorts,
              (Shorts)(count + std::uint16_t(text.length) - (Flags)load(slices.lengths + bit * kShorts)));
    }
}

void jaro_counts(const Patterns& given, Text text, std::int16_t* scratch, std::int16_t* matches,
                 std::int16_t* displaced) {
    const Patterns patterns = given;
    const Index words = (patterns.longest + 15) / 16;
    Shorts* const matched = (Shorts*)scratch;
    Flags* const taken = (Flags*)scratch + text.length;
    for (Index lane = 0; lane < patterns.count; lane += kShorts) {
        const Shorts reach =
            max((max(load(patterns.lengths + lane), splat<std::int16_t>(text.length)) >> 1) - 1, Shorts{});
        for (Index j = 0; j < text.length; ++j) matched[j] = Shorts{};
        Shorts total{}, wrong{};
        // Each symbol of the text takes the first free equal one within reach.
        for (Index word = 0; word < words; ++word) {
            Flags window{}, free = ~Flags{};
            const auto slide = [&](Index j) {
                window += window - (Flags)(reach >= splat<std::int16_t>(max(j - 16 * word, 16 * word - j)));
            };
            for (Index j = -15; j < 0; ++j) slide(j);
            for (Index j = 0; j < text.length; ++j) {
                slide(j);
                const Flags open =
                    places_of(patterns, word, text.symbols[j], lane) & window & ~(Flags)matched[j] & free;
                free ^= open & -open, matched[j] |= open != 0;
            }
            total += count_bits(taken[word] = ~free);
        }
        // The matched symbols of the two are then paired in order.
        for (Index word = 0; word < words; ++word) {
            Flags left = taken[word];
            for (Index j = 0; j < text.length; ++j) {
                const Flags next = left & -left & (Flags)matched[j];
                wrong -= (next & ~places_of(patterns, word, text.symbols[j], lane)) != 0;
                left ^= next, matched[j] &= next == 0;
            }
        }
        store(matches + lane, total), store(displaced + lane, wrong);
    }
}

template <class T>
void jaro_winkler(const std::int16_t* matches, const std::int16_t* displaced, const std::int16_t* prefixes,
                  const std::int16_t* lengths, int length, T* out) {
    constexpr int W = kLanes<T>;
    const auto widen = [](auto values) {
        return __builtin_convertvector(__builtin_convertvector(values, Vec<Id, W>), Vec<T>);
    };
    for (int i = 0; i < kTile; i += W) {
        const Vec<T> m = widen(load<std::int16_t, W>(matches + i)), other = widen(load<std::int16_t, W>(lengths + i));
        const Vec<T> kept = m - widen(load<std::int16_t, W>(displaced + i) >> 1);
        const Vec<T> jaro = m > 0                   ? (m / other + m / T(length) + kept / m) / 3
                            : other + T(length) > 0 ? Vec<T>{}
                                                    : splat(T(1));
        store(out + i,
              1 - (jaro > T(0.7 + 1e-12) ? jaro + widen(load<std::int16_t, W>(prefixes + i)) * T(0.1) * (1 - jaro)
                                         : jaro));
    }
}

void agreements(const Patterns& patterns, Text text, bool leading, std::int16_t* out) {
    for (Index lane = 0; lane < patterns.count; lane += kShorts) {
        Shorts count{}, unbroken = ~Shorts{};
        for (Index j = 0, end = min(text.length, patterns.longest); j < end; ++j) {
            const Shorts same = load(patterns.symbols + j * kTile + lane) == text.symbols[j];
            unbroken &= same;
            count -= leading ? unbroken : same;
        }
        store(out + lane, count);
    }
}

void longest_runs(const Patterns& patterns, Text text, std::int16_t* out) {
    for (Index lane = 0; lane < patterns.count; lane += kShorts) {
        Shorts longest{};
        for (Index shift = 1 - text.length; shift < patterns.longest; ++shift) {
            Shorts run{};
            for (Index j = max<Index>(-shift, 0), end = min(text.length, patterns.longest - shift); j < end; ++j) {
                run = (run + 1) & (load(patterns.symbols + (j + shift) * kTile + lane) == text.symbols[j]);
                longest = max(longest, run);
            }
        }
        store(out + lane, longest);
    }
}

void sharing(const std::uint8_t* tile, const std::uint8_t* counts, Index rows, const std::uint8_t* needed,
             TileMask* out) {
    constexpr int V = kTile / kBytes;
    for (Index row = 0; row < rows; ++row, counts += kSymbolClasses) {
        Vec<std::uint8_t> shared[V] = {};
        CK_UNROLL
        for (int c = 0; c < kSymbolClasses; ++c) {
            CK_UNROLL
            for (int v = 0; v < V; ++v) shared[v] += min(load(tile + c * kTile + v * kBytes), splat(counts[c]));
        }
        TileMask enough = 0;
        CK_UNROLL
        for (int v = 0; v < V; ++v) enough |= byte_signs(shared[v] >= load(needed + v * kBytes)) << v * kBytes;
        out[row] = enough;
    }
}

}  // namespace
}  // namespace clusterkit::simd
