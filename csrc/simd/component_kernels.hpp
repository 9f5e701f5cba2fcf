#pragma once

// The kernels of the methods whose clusters have a shape, or are trained one row at a time. All work in doubles.
//
// They take a *block* of up to kBlock rows, each padded with zeros to a `stride`. The block's `count` is a multiple of
// `group`, and what they write for it has a line of kBlock values for each component.

#include "core/views.hpp"

namespace clusterkit::simd {

constexpr Index kBlock = 192;
/// A triangular factor is stored as strips of this many columns, row by row down to the diagonal. A narrower strip
/// comes first.
constexpr Index kStrip = 4;
/// Up to this many columns would leave too many lanes idle, so their moments are taken with a row in each lane.
constexpr Index kFewColumns = 4;

/// kWhitened is kDiagonal with centres that are already multiplied by minus their factors, which saves an operation.
enum class Shape { kRound, kDiagonal, kWhitened, kTriangular };

/// With q = |(row - centre) factor|^2, a row costs offset + scale q or, given radii, (sqrt(q) - radius)^2.
struct ComponentView {
    Shape shape;
    Index k, d;
    const double *centers, *factors, *scales, *offsets, *radii;
};

/// Some rows of a block, by place, and the weight that each has in one component.
struct Members {
    const double* rows;
    Index stride;
    const Id* places;
    Index count;
    const double* shares;  ///< By place.
};

/// A padded point for each component. If they are all the `same`, squares take half the work.
struct Anchors {
    const double* values;
    bool same;
};

/// The prefix sums of sorted values, and the least cost of each prefix less its sum of squares.
struct Prefixes {
    const double *weights, *sums, *costs;
};

struct ComponentKernels {
    Index group, alignment;  ///< A stride is a multiple of the alignment.

    void (*pad_floats)(const float* rows, Index count, Index d, Index stride, double* out);
    void (*pad_doubles)(const double* rows, Index count, Index d, Index stride, double* out);
    /// Transposes each group of rows.
    void (*to_groups)(const double* rows, Index count, Index stride, double* groups);
    void (*measure)(const ComponentView&, const double* groups, Index count, Index stride, double* costs);

    /// Each row's least cost, and the first component that has it.
    void (*cheapest)(const double* costs, Index k, Index count, double* least, Id* labels);
    /// These two turn costs into memberships, and `least` into each row's term of the objective. `shares` gets the
    /// weights that the rows have in a refit, and may be `costs` itself. The first is the softmax of minus the costs,
    /// the second is c-means'.
    void (*soften)(double* costs, Index k, Index count, double* least, const double* weights, double* shares);
    void (*fuzzify)(double* costs, Index k, Index count, double m, double* least, const double* weights,
                    double* shares);
    /// Returns the sum of the shares, after listing in `members` the places of those above 0, or `all`.
    double (*list_members)(const double* shares, Index count, bool all, Id* places, Members& members);

    /// For each of k components, add the weighted sums of e = row - anchor to a `line` of sums, and a stride further on
    /// perhaps those of its squares. All are members of one block of `count` rows. Scratch is two blocks.
    void (*add_squares)(const Members*, Index k, Index count, Anchors, bool squares, double* scratch, double* sums,
                        Index line);
    /// For one, with the products of e, in and above the diagonal of a square of side `stride`. Scratch is two blocks.
    void (*add_products)(const Members&, const double* anchor, double* scratch, double* sums, double* products);
    /// For one, of at most kFewColumns, from all the rows of its transposed groups. `order` is 1 for the sums alone, 2
    /// for the squares too, and 3 for the products. Returns the sum of the shares.
    double (*add_few_columns)(const double* groups, Index count, Index d, Index stride, const double* shares,
                              const double* anchor, int order, double* sums);

    // These take `count` units as panels, and have a value for each lane of them.

    /// The first unit with the least product of its squared distance and its handicap.
    Index (*winner)(const double* row, const double* panels, Index count, Index d, const double* handicaps);
    /// Moves each unit `rate` exp(-sharpness g^2) of the way to the row, `times` over, where g is its distance from
    /// the `winner` on a map.
    void (*pull)(const double* row, double* panels, Index count, Index d, const double* across, const double* down,
                 Index winner, double rate, double sharpness, double times);

    /// The start from `first` to `last` that is best for a run that ends at `end`, and its cost.
    Index (*best_start)(const Prefixes&, Index first, Index last, Index end, double* cost);
    /// Adds to each total Gowda and Diday's dissimilarity between two intervals.
    void (*add_interval_gaps)(double low, double high, const double* lows, const double* highs, Index count,
                              double inverse_range, double* totals);
};

}  // namespace clusterkit::simd
