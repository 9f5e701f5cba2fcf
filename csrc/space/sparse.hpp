#pragma once

// Spaces of rows that are mostly zeros, or only zeros and ones. They borrow their arrays.

#include <memory>

#include "space/space.hpp"

namespace clusterkit {

/// What is made of a pair's *gap*, the sum of its squared or absolute differences. A row's *size* is its gap from 0.
enum class GapForm {
    kPlain,           ///< The gap over a divisor.
    kRoot,            ///< Its square root.
    kJaccard,         ///< 1 - sum(min) / sum(max), for absolute differences of values that are not negative.
    kDice,            ///< The gap over the sum of the two sizes.
    kRogersTanimoto,  ///< As kPlain, but with the gap counted twice in the part and in the whole.
    kSokalSneath      ///< The same for kJaccard.
};

struct GapMeasure {
    bool squared;
    GapForm form;
    double divisor;
};

/// Rows in CSR form, whose columns are any 64-bit keys, rising in each row.
struct KeyedRows {
    const double* values;
    const std::int64_t *keys, *starts;
    Index rows;
};

/// A gap is the two sizes less the rows' overlap, so only shared columns cost time. Where that would cancel more than
/// three digits, it is summed directly. All sums are in double precision.
template <class T>
std::unique_ptr<Space<T>> sparse_space(KeyedRows rows, GapMeasure measure);

/// Rows of bits.
template <class T>
std::unique_ptr<Space<T>> bit_space(Matrix<const std::uint64_t> rows, GapMeasure measure);

}  // namespace clusterkit
