#pragma once

// The table of vector kernels. Everything behind it is written once and compiled once for each instruction set.
//
// A *panel* holds one vector's worth of rows, transposed: `lanes` values of column 0, then of column 1, and so on.
// A *tile* holds kTile rows of floats in the same way, so that a pass over many tiles reads memory in order.

#include "simd/component_kernels.hpp"

namespace clusterkit::simd {

constexpr Index kTile = 64;
using TileMask = std::uint64_t;  ///< One bit for each row of a tile.

/// Terms are summed in runs of this many columns, so that the rounding error hardly grows with the dimension.
constexpr Index kRun = 512;

/// Up to this many centres, measuring a row against them all costs less than sketching it.
constexpr int kFew = 8;

/// The length of a row's 16-bit code, and the least norm that a sketched row is taken to have.
constexpr float kCodeNorm = 32000, kLeastNorm = 0x1p-40f;

enum class Formula { kSquared, kCityblock, kChebyshev, kMinkowski, kCanberra, kBrayCurtis, kHamming, kDot, kGower };

/// A function of two rows: `formula`, then its square root if `root`, or else its quotient by `divisor`.
template <class T>
struct Measure {
    Formula formula;
    Index dimension;
    bool root = false;
    T divisor = 1;
    T power = 2;                 ///< Of kMinkowski.
    const T* weights = nullptr;  ///< A factor on each column's term; for kMinkowski, before the power.
};

/// The largest magnitude in an array, not finite if any value is not, and the smallest other than zero.
struct Extent {
    double largest, smallest;
};

struct Totals {
    double sum = 0, squares = 0, largest = 0;
};

/// How far an estimate s of a squared distance from a row of norm r can be off. The distance lies between
///     (sqrt(s - quadratic r^2) - linear r) / stretch   and   (sqrt(s + quadratic r^2) + linear r) * stretch.
struct Tolerance {
    float stretch, linear, quadratic;
    const float* norms;  ///< r for each row of a tile.
};

/// The running search of a tile's rows for their nearest centres.
struct Search {
    alignas(64) float best[kTile];   ///< The least estimate so far.
    alignas(64) float limit[kTile];  ///< A centre with a greater estimate is not the nearest.
    float* second;                   ///< Unless null, the second least estimate so far.
    float* estimates;                ///< kTile for each centre still in the running, then room for the next ones.
    Id* centers;                     ///< Those centres.
    Index count;
};

/// Bounds on how much a new centre lowers the weighted squared distances of a tile's rows, and the rows it may win.
struct Gain {
    float least, most;
    TileMask rows;
};

/// A row entering a cluster's sums, or with a negative weight leaving them.
struct Transfer {
    Id row, cluster;
    double weight;
};

/// What is kept of a cluster besides its sums. Squares are those of the rows' distances from the anchor, weighted.
/// Traffic counts what leaves as well as what enters.
enum Tally { kCount, kWeight, kSquares, kWeightTraffic, kSquaresTraffic, kTallies };

/// What a scan of one leaf found. Only the entries that the masks name are meaningful.
template <class T>
struct Hits {
    TileMask queries;                  ///< Those that found anything.
    TileMask items[kTile];             ///< For each of them, which of the leaf's items.
    alignas(64) T keys[kTile][kTile];  ///< By query and item.
};

/// The least and the greatest value in each column of some rows.
template <class T>
struct Box {
    const T *low, *high;
};

/// The queries whose limit a lower bound does not pass, and those of them whose limit it equals.
struct Reach {
    TileMask within, ties;
};

constexpr Index kLongestShortlist = 96;

/// Sorted lists of (key, tag), one for each query. Keys are the bits of doubles that are not negative.
struct Shortlists {
    std::int64_t *keys, *tags;
    Index length, stride;  ///< The stride is a multiple of 8.
};

/// Up to kTile strings, one to a lane, in an alphabet of their own. A *word* is 16 places of a string.
struct Patterns {
    Index count, longest, alphabet;
    const std::int16_t* lengths;
    const std::int16_t* symbols;  ///< kTile for each place; negative past a string's end.
    const Id* mask_rows;          ///< For each word and symbol, a row of `masks`.
    const std::uint16_t* masks;   ///< Rows of kTile: the places of the word that hold the symbol.
};

/// Strings, one to each bit of a vector: string i is bit i / lanes of 16-bit lane i % lanes.
struct Slices {
    Index places;  ///< A multiple of kSlicedPlaces.
    const std::int16_t* lengths;
    const std::uint16_t* planes;  ///< For each symbol and place, a vector of the strings that hold it there.
};
constexpr int kSlicedPlaces = 4;

/// The symbol that every real place is marked as holding.
constexpr int kAnySymbol = 1;
/// Characters are counted in this many classes.
constexpr int kSymbolClasses = 32;

/// A string in the alphabet of some Patterns.
struct Text {
    const std::int16_t* symbols;
    Index length;
};

/// An item's medoid, and its distances to that and to the next nearest.
struct Served {
    double nearest, second, weight;
    Id medoid, runner_up;
};

/// Categories and numbers: of one row, or column by column of a tile. Missing ones are negative, or NaN.
struct MixedRows {
    const std::int16_t* codes;
    const double* numbers;
    Index categorical, numeric;
};

/// Equal bins, for each of `period` values in turn. A value is at (value - origin) * scale - 1/2, and is surely in the
/// nearest bin from 0 to `last` if that is less than the margin away.
struct Ruler {
    Index period;  ///< A multiple of 8.
    const double *origins, *scales, *margins, *lasts;
};

template <class T>
struct TypedKernels {
    Index lanes;

    /// Transposes `count` rows into panels; the last row fills the spare lanes.
    void (*pack)(const T* const* rows, Index count, Index d, T* panels);
    /// out[i][j] = measure(rows[i], packed row j), for j below `columns`.
    void (*cross)(const Measure<T>&, const T* const* rows, Index count, const T* panels, Index columns, T* const* out);
    /// out[i] = measure(a[i], b[i]), with the same bits as `cross` gives.
    void (*pairs)(const Measure<T>&, const T* const* a, const T* const* b, Index count, T* out);

    /// For consecutive rows, the first nearest of at most kFew centres and, unless null, the same squared distance.
    void (*nearest_of_few)(const T* rows, Index count, Index d, const T* centers, Index k, Id* labels, T* squares);

    Extent (*extent)(const T* values, Index count);
    /// Writes the least value of each of the d columns of some rows, and then the greatest of each.
    void (*bound)(const T* const* rows, Index count, Index d, T* box);
    /// The first position of the least value.
    Index (*argmin)(const T* values, Index count);
    /// The sum of the squares, in double precision.
    double (*squared_norm)(const T* row, Index d);
    /// The sum of the values times their weights, in double precision. Null weights are ones.
    double (*weighted_sum)(const T* values, const double* weights, Index count);
    /// Writes the sum of each of some lines, and adds their values to the sums by column.
    void (*add_margins)(const T* const* lines, Index count, Index width, double* by_line, double* by_column);
    /// Takes in the values less an origin.
    void (*add_totals)(const T* values, Index count, double origin, Totals&);
    /// The sum of (unit / value) ^ exponent over the values above 0, none of which is less than `unit`.
    double (*sum_inverse_powers)(const T* values, Index count, double unit, Index exponent);
    /// Adds each transfer's weight times (rows[i] - its cluster's anchor) to the cluster's d sums, and counts it in the
    /// tallies that follow them. A cluster's sums start every `stride` values.
    void (*add_rows)(const T* const* rows, const Transfer*, Index count, Index d, const T* anchors, double* sums,
                     Index stride);
    /// The products of a sparse row, times `unit`, with the rows of a panel of floats or of doubles.
    void (*sparse_float_dots)(const T* values, const Id* columns, Index count, T unit, const float* panel, float* out);
    void (*sparse_double_dots)(const T* values, const Id* columns, Index count, T unit, const double* panel,
                               double* out);

    /// Makes a tile of (row - origin) * unit for kTile rows, and their norms.
    void (*sketch)(const T* const* rows, Index d, const T* origin, T unit, float* tile, float* norms);

    // In these, up to kTile queries come as panels. An item is a hit if its key is at most the query's limit, or its
    // own if there are `item_limits`.

    /// Bounds the key from each query to any row in a box by that to the box, times `factor`, and at least `floor`.
    Reach (*near_box)(const Measure<T>&, const T* queries, TileMask, Box<T>, T factor, T floor, const T* limits);
    /// The queries whose key to the farthest corner of a box, times `factor`, is within their limit.
    TileMask (*around_box)(const Measure<T>&, const T* queries, TileMask, Box<T>, T factor, const T* limits);
    /// Finds the hits among `size` rows, whose panels are padded to a multiple of 32 rows.
    void (*scan_leaf)(const Measure<T>&, const T* queries, TileMask, const T* leaf, Index size, const T* limits,
                      const T* item_limits, Hits<T>&);
    /// Finds the hits among keys that are already written.
    void (*mark_hits)(TileMask queries, Index size, const T* limits, const T* item_limits, Hits<T>&);
    /// Turns kTile limits on squared distances into limits on the estimates of them. Negative ones admit nothing.
    void (*limit_estimates)(const T* limits, T unit, const Tolerance&, float* out);
    /// Inserts each hit in its query's list, tagged (ids[item] << 32) + first + item, and lowers `limits` to match.
    void (*shortlist)(const Hits<T>&, const Id* ids, Index first, const Shortlists&, T* limits);

    /// Writes the squared distances from a row to `count` rows, whose panels are padded to a multiple of 32 rows.
    /// Returns those below `limit`.
    TileMask (*squares_below)(const T* row, const T* panels, Index count, Index d, T limit, T* out);
    /// The first of the nearest rows, and its squared distance. Infinite rows pad the panels to an even number.
    Index (*nearest_row)(const T* row, const T* panels, Index count, Index d, T* square);
    T (*square_to_box)(const T* row, Box<T>, Index d);
    /// Adds `share` times each value to its total, or keeps the `greatest` of the two.
    void (*fold_line)(const T* line, Index count, double share, bool greatest, double* totals);

    /// Turns squared chords of the unit sphere into arcs of a sphere of this radius. Rises beyond the diameter too.
    void (*chords_to_arcs)(T* values, Index count, T radius);
    /// kTile Jaro-Winkler distances from a text of this length.
    void (*jaro_winkler)(const std::int16_t* matches, const std::int16_t* displaced, const std::int16_t* prefixes,
                         const std::int16_t* lengths, int length, T* out);
    /// Given each item's distances to kTile candidates, adds to the table's first row what it gains from each of them,
    /// and to row 1 + medoid what it then loses if its medoid goes.
    void (*add_swap_costs)(const T* distances, const Served* items, Index count, double* table);

    // In these, the count is a multiple of the period.

    /// Lowers and raises a period's worth of bounds to hold the values. NaN makes an upper bound infinite.
    void (*widen_bounds)(const T* values, Index count, Index period, double* lows, double* highs);
    /// Writes each value's bin or, if it is not sure, -2 less its guess. Returns whether any is not.
    bool (*estimate_bins)(const T* values, Index count, const Ruler&, Id* bins);
};

struct Kernels {
    const char* name;
    TypedKernels<float> f32;
    TypedKernels<double> f64;
    ComponentKernels components;

    /// Sets items[q] to those of the `real` items whose estimate is within a limit, for each chosen query q, whose
    /// estimates come in turn. Returns the queries that have any.
    TileMask (*within_limits)(const float* estimates, TileMask queries, TileMask real, const float* limits,
                              const float* item_limits, TileMask* items);
    /// Which of kTile values equal `value`.
    TileMask (*matching)(const Id* values, Id value);
    /// ranks[i] = how many of the values are less than values[i], in O(count^2 / lanes). Both are padded to 16.
    void (*rank)(const Id* values, Index count, Id* ranks);

    /// Adds (row - base) to `sum` for the chosen ones of some consecutive rows.
    void (*add_offsets)(const double* rows, TileMask chosen, const double* base, Index d, double* sum);
    /// Counts a transfer of this weight and square in a cluster's tallies.
    void (*add_tallies)(double* tallies, double weight, double square);

    /// Rounds a tile to 16-bit codes of length kCodeNorm. Each row becomes `code_width(d)` words: its norm, its
    /// squared norm after rounding, and its codes in pairs.
    void (*quantize)(const float* tile, const float* norms, Index d, float* codes);
    /// out[i * kTile + j] = the squared distance between rows[i] and row j of a tile: for floats, which follow a
    /// word that holds the norm, and for codes.
    void (*float_cross)(const float* const* rows, Index count, const float* tile, Index d, float* out);
    void (*code_cross)(const float* const* rows, Index count, const float* codes, Index d, float* out);

    /// Takes in the estimates for at most 64 more centres, written after those in the running. gaps[i] becomes the
    /// least excess of centre i's estimates over the limits; the centre stays in the running unless that is positive.
    void (*sift)(Search&, const Tolerance&, const Id* centers, Index count, float* gaps);
    /// Ends a search. rows[i] tells for which rows centre i is still in the running, and `labels` names one such
    /// centre for each row. Returns the rows that have several.
    TileMask (*settle)(const Search&, TileMask* rows, Id* labels);
    /// Where two arrays of at most kTile labels differ.
    TileMask (*differing)(const Id* a, const Id* b, Index count);
    /// Turns gaps into slacks: lower bounds on how much farther a centre is from every row than its nearest.
    /// The array has room for a multiple of 16.
    void (*gaps_to_slacks)(const Search&, const Tolerance&, float* gaps, Index count);
    /// Lowers k slacks after the centres drifted, and lists those used up, the formerly used up first.
    /// Both arrays are padded to a multiple of 16, with the greatest float and with 0.
    Index (*spend_slacks)(float* slacks, const float* drifts, Index k, Id* spent);
    /// The gains of `count` centres over the squared distances `nearest`. Null weights are ones.
    void (*gains)(const float* estimates, Index count, const Tolerance&, const float* nearest, const float* weights,
                  Gain* out);

    /// Fills a row of masks with the places of a word that hold a symbol, and tells whether there are any.
    bool (*mark_places)(const Patterns&, Index word, std::int16_t symbol, std::uint16_t* row);

    // These compare a text with each of some patterns. Scratch is 2 kTile values for each symbol and each word.

    void (*edit_distances)(const Patterns&, Text, std::int16_t* scratch, std::int16_t* out);
    void (*sliced_edit_distances)(const Slices&, Text, std::int16_t* scratch, std::int16_t* out);
    /// Jaro's matches, and how many of them are out of order.
    void (*jaro_counts)(const Patterns&, Text, std::int16_t* scratch, std::int16_t* matches, std::int16_t* displaced);
    /// The places where they agree: all, or only the `leading` ones.
    void (*agreements)(const Patterns&, Text, bool leading, std::int16_t* out);
    /// The lengths of the longest common substrings.
    void (*longest_runs)(const Patterns&, Text, std::int16_t* out);
    /// For each row of counts by class, the lanes of a tile of such counts that share at least as many as they need.
    void (*sharing)(const std::uint8_t* tile, const std::uint8_t* counts, Index rows, const std::uint8_t* needed,
                    TileMask* out);

    /// Adds to each sum the product of `value` and a value of the column or, unless `squared`, their common part.
    void (*add_overlaps)(double value, const double* column, Index count, bool squared, double* sums);
    /// Gives a tile's rows the `label` where their squared differences from the centre, plus `gamma` for each
    /// mismatch, are below their `costs` so far. Missing cells cost nothing.
    void (*offer_prototype)(const MixedRows& tile, const MixedRows& center, double gamma, Id label, double* costs,
                            Id* labels);
};

constexpr Index code_width(Index d) { return 2 + (d + 1) / 2; }

/// The table for the widest instruction set that the CPU has, or the one that CLUSTERKIT_ISA names.
const Kernels& kernels();

template <class T>
const TypedKernels<T>& typed() {
    if constexpr (sizeof(T) == sizeof(float)) {
        return kernels().f32;
    } else {
        return kernels().f64;
    }
}

extern const Kernels baseline, avx2, avx512;

}  // namespace clusterkit::simd
