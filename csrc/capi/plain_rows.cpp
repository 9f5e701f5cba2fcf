#include "capi/plain_rows.hpp"

#include "space/rows.hpp"

namespace clusterkit {

template <class T>
PlainRows<T>::PlainRows(Matrix<const T> rows, int metric, const DenseSpace<T>* others, const Context& context)
    : space_(read(rows, metric, others, context)) {}

template <class T>
DenseSpace<T> PlainRows<T>::read(Matrix<const T> rows, int metric, const DenseSpace<T>* others,
                                 const Context& context) {
    using enum simd::Formula;
    const Index d = rows.columns;
    insist(metric >= CK_EUCLIDEAN && metric <= CK_COSINE);
    insist(!others || others->rows().columns == d, CK_MISMATCH);
    const auto [largest, smallest] = extent<T>({rows.data, rows[rows.rows]}, context);
    insist(std::isfinite(largest), CK_NOT_FINITE);
    if (metric == CK_COSINE) {
        units_ = Buffer<T>(rows.rows * d);
        insist(normalize_rows<T>(rows, {}, false, {units_.data(), rows.rows, d}, context) < 0, CK_NO_DIRECTION);
        return {{units_.data(), rows.rows, d}, 1, {kSquared, d, false, 2}};
    }
    if (metric == CK_CITYBLOCK || metric == CK_CHEBYSHEV) {
        insist(largest * d <= kLargestSquarable<T> * kLargestSquarable<T>, CK_OUT_OF_RANGE);
        return {rows, largest, {metric == CK_CITYBLOCK ? kCityblock : kChebyshev, d}};
    }
    insist(largest * std::sqrt(d) <= kLargestSquarable<T>, CK_OUT_OF_RANGE);
    if (smallest < kSmallestSquarable<T> || (others && others->magnitude() < kSmallestSquarable<T>))
        insist(typical_gap(others ? others->rows() : rows, rows) >= kSmallestSquarable<T>, CK_OUT_OF_RANGE);
    return {rows, largest, {kSquared, d, metric == CK_EUCLIDEAN}};
}

template class PlainRows<float>;
template class PlainRows<double>;

}  // namespace clusterkit
