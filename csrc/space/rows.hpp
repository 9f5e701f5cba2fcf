#pragma once

#include <vector>

#include "core/context.hpp"
#include "simd/kernels.hpp"

namespace clusterkit {

/// The largest and the smallest non-zero magnitude, in one pass. The largest is not finite if any value is not.
template <class T>
simd::Extent extent(Span<const T> values, const Context& context);

/// The sizes that can be squared, with room left to sum the squares and to resolve their last digits.
template <class T>
constexpr double kLargestSquarable = sizeof(T) == 4 ? 1e18 : 1e140;
template <class T>
constexpr double kSmallestSquarable = sizeof(T) == 4 ? 1e-12 : 1e-140;

/// The median of the greatest difference between some rows of `a` and of `b`, leaving out equal ones. If all of those
/// are equal, it is the largest size of a value; and if that is 0 or there are no rows, infinity.
template <class T>
double typical_gap(Matrix<const T> a, Matrix<const T> b);

/// out[i][f] = columns[f][i], a block at a time so that both sides stay in the cache.
template <class T>
void transpose(Matrix<const T> columns, Matrix<T> out, const Context& context);

/// 1 / |row|, without overflow or underflow on the way; infinite for a row of zeros.
template <class T>
double inverse_norm(const T* row, Index d);

/// `inverse_norm` of every row.
template <class T>
void inverse_norms(Matrix<const T> rows, double* out, const Context& context);

/// Writes each row at unit length, after subtracting its weighted mean if `center` and then multiplying each column by
/// the root of its weight. Works in double precision. Returns the first row that has no direction, or -1.
template <class T>
Index normalize_rows(Matrix<const T> rows, Weights weights, bool center, Matrix<T> out, const Context& context);

/// Turns (latitude, longitude) into unit vectors. In degrees, the poles and the 180th meridian come out exactly.
void to_unit_vectors(Matrix<const double> places, bool degrees, Matrix<double> out, const Context& context);

/// Numbers the distinct rows in order of appearance, in O(n d) by hashing. Returns the first row of each group.
template <class T>
std::vector<Index> group_equal_rows(Matrix<const T> rows, Index* groups, const Context& context);

}  // namespace clusterkit
