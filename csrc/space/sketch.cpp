#include "space/sketch.hpp"

#include <cmath>
#include <cstring>

namespace clusterkit {

// Below 12 columns the codes save less than their scaling costs; far above, they get too coarse.
Precision default_precision(Index d) { return d >= 12 && d <= 65536 ? Precision::kInt16 : Precision::kFloat; }

double sketch_unit(double magnitude, bool single_precision) {
    const int limit = single_precision ? 120 : 500;
    return magnitude > 0 ? std::ldexp(1.0, std::clamp(40 - std::ilogb(magnitude), -limit, limit)) : 1;
}

double rounding_error(Index d) { return (std::min(d, simd::kRun) + d / simd::kRun + 20) * kRoundoff; }

template <class T>
std::vector<T> robust_middle(const T* const* rows, Index d) {
    const auto median = [](T a, T b, T c) { return std::max(std::min(a, b), std::min(std::max(a, b), c)); };
    std::vector<T> medians(13 * d);
    const T* level[40];
    std::copy_n(rows, 27, level);
    for (Index i = 0; i < 13; ++i) {
        const T *a = level[3 * i], *b = level[3 * i + 1], *c = level[3 * i + 2];
        T* const out = &medians[i * d];
        for (Index f = 0; f < d; ++f) out[f] = median(a[f], b[f], c[f]);
        level[27 + i] = out;
    }
    return {medians.end() - d, medians.end()};
}

// Sketching moves a centred row x by at most e |x|. The other row c of a pair at distance D has |c| <= |x| + D, so
// the two together move it by at most 2 e |x| + e D: a bound that no far-off c can spoil.
//
// Floats: e is two roundings. Codes: each is off by at most half a step of |x| / kCodeNorm. Their products are exact,
// but combining them with the norms in floats costs 7 roundings of (|x| + |c|)^2 <= 8 |x|^2 + 2 D^2.
template <class T>
Sketcher<T>::Sketcher(std::vector<T> origin, double magnitude, Precision precision)
    : origin_(std::move(origin)),
      d_(origin_.size()),
      unit_(sketch_unit(magnitude, sizeof(T) == sizeof(float))),
      precision_(precision) {
    const bool codes = precision == Precision::kInt16;
    const double moved = codes ? 0.505 * std::sqrt(d_) / simd::kCodeNorm + 6 * kRoundoff : 3 * kRoundoff;
    stretch_ = 1 / (1 - rounding_error(d_) - 1.01 * moved - (codes ? 8 * kRoundoff : 0));
    linear_ = 2.01 * moved;
    quadratic_ = codes ? 60 * kRoundoff : 0;
}

template <class T>
void Sketcher<T>::make_tile(const T* const* rows, float* tile, Buffer<float>& scratch) const {
    const auto sketch = simd::typed<T>().sketch;
    if (precision_ == Precision::kFloat) return sketch(rows, d_, origin_.data(), unit_, tile + kTile, tile);
    if (scratch.size() < d_ * kTile) scratch = Buffer<float>(d_ * kTile);
    sketch(rows, d_, origin_.data(), unit_, scratch.data(), tile);
    kernels_.quantize(scratch.data(), tile, d_, tile);
}

template <class T>
void Sketcher<T>::extract_probe(const float* tile, Index row, float* probe) const {
    for (Index word = 0, size = probe_size(); word < size; ++word)
        std::memcpy(probe + word, tile + word * kTile + row, sizeof(float));
}

template <class T>
void Sketcher<T>::estimate(const float* const* probes, Index count, const float* tile, float* out) const {
    if (precision_ == Precision::kInt16) return kernels_.code_cross(probes, count, tile, d_, out);
    kernels_.float_cross(probes, count, tile, d_, out);
}

template std::vector<float> robust_middle(const float* const*, Index);
template std::vector<double> robust_middle(const double* const*, Index);
template class Sketcher<float>;
template class Sketcher<double>;

}  // namespace clusterkit
