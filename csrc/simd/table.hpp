#pragma once

// Included by one file for each instruction set. All that it brings in lives in an anonymous namespace and calls no
// inline function from outside, or the linker could hand wide instructions to a baseline caller.

#include "simd/bins.hpp"
#include "simd/distances.hpp"
#include "simd/leaves.hpp"
#include "simd/moments.hpp"
#include "simd/prototypes.hpp"
#include "simd/rows.hpp"
#include "simd/scans.hpp"
#include "simd/search.hpp"
#include "simd/single_queries.hpp"
#include "simd/sketches.hpp"
#include "simd/strings.hpp"
#include "simd/totals.hpp"

namespace clusterkit::simd {
namespace {

template <class T>
constexpr TypedKernels<T> make_typed() {
    return {
        .lanes = kLanes<T>,
        .pack = pack<T>,
        .cross = cross<T>,
        .pairs = pairs<T>,
        .nearest_of_few = nearest_of_few<T>,
        .extent = extent<T>,
        .bound = bound<T>,
        .argmin = argmin<T>,
        .squared_norm = squared_norm<T>,
        .weighted_sum = weighted_sum<T>,
        .add_margins = add_margins<T>,
        .add_totals = add_totals<T>,
        .sum_inverse_powers = sum_inverse_powers<T>,
        .add_rows = add_rows<T>,
        .sparse_float_dots = sparse_dots<T, float>,
        .sparse_double_dots = sparse_dots<T, double>,
        .sketch = sketch<T>,
        .near_box = near_box<T>,
        .around_box = around_box<T>,
        .scan_leaf = scan_leaf<T>,
        .mark_hits = mark_hits<T>,
        .limit_estimates = limit_estimates<T>,
        .shortlist = shortlist<T>,
        .squares_below = squares_below<T>,
        .nearest_row = nearest_row<T>,
        .square_to_box = square_to_box<T>,
        .fold_line = fold_line<T>,
        .chords_to_arcs = chords_to_arcs<T>,
        .jaro_winkler = jaro_winkler<T>,
        .add_swap_costs = add_swap_costs<T>,
        .widen_bounds = widen_bounds<T>,
        .estimate_bins = estimate_bins<T>,
    };
}

constexpr ComponentKernels make_components() {
    return {
        .group = kGroup,
        .alignment = kWidth > 4 ? kWidth : 4,
        .pad_floats = pad_rows<float>,
        .pad_doubles = pad_rows<double>,
        .to_groups = to_groups,
        .measure = measure_components,
        .cheapest = cheapest,
        .soften = soften,
        .fuzzify = fuzzify,
        .list_members = list_members,
        .add_squares = add_squares,
        .add_products = add_products,
        .add_few_columns = add_few_columns,
        .winner = winner,
        .pull = pull,
        .best_start = best_start,
        .add_interval_gaps = add_interval_gaps,
    };
}

constexpr Kernels make_table(const char* name) {
    return {
        .name = name,
        .f32 = make_typed<float>(),
        .f64 = make_typed<double>(),
        .components = make_components(),
        .within_limits = within_limits,
        .matching = matching,
        .rank = rank,
        .add_offsets = add_offsets,
        .add_tallies = add_tallies,
        .quantize = quantize,
        .float_cross = float_cross,
        .code_cross = code_cross,
        .sift = sift,
        .settle = settle,
        .differing = differing,
        .gaps_to_slacks = gaps_to_slacks,
        .spend_slacks = spend_slacks,
        .gains = gains,
        .mark_places = mark_places,
        .edit_distances = edit_distances,
        .sliced_edit_distances = sliced_edit_distances,
        .jaro_counts = jaro_counts,
        .agreements = agreements,
        .longest_runs = longest_runs,
        .sharing = sharing,
        .add_overlaps = add_overlaps,
        .offer_prototype = offer_prototype,
    };
}

}  // namespace
}  // namespace clusterkit::simd
