#pragma once

#include <cmath>

#include "assign/components.hpp"

namespace clusterkit {

/// The features whose products are the normal equations of a Gauss-Newton step for a shell.
///
/// With y = (row - centre) factor, s = |y| and u = y / s, they are the residual s - radius, then 1, then u, and for an
/// ellipsoid s u[a] u[b] for a <= b: how s changes with the radius, the centre and a stretch of y, up to sign.
class ShellLift final : public Lift {
  public:
    /// `factors` are upper triangular, or null for spheres.
    ShellLift(Matrix<const double> centers, const double* factors, const double* radii)
        : centers_(centers), factors_(factors), radii_(radii), d_(centers.columns) {}

    Index width() const override { return 2 + d_ + (factors_ ? d_ * (d_ + 1) / 2 : 0); }

    void write(Index j, const simd::Members& members, Matrix<double> out) const override {
        d_ == 2 ? write<2>(j, members, out) : d_ == 3 ? write<3>(j, members, out) : write<0>(j, members, out);
    }

  private:
    template <int D>
    void write(Index j, const simd::Members& members, Matrix<double> out) const {
        const Index d = D ? D : d_;
        const double *const center = centers_[j], *const factor = factors_ ? factors_ + j * d * d : nullptr;
        for (const Id place : Span<const Id>(members.places, members.count)) {
            const double* const row = members.rows + place * members.stride;
            double fixed[D + 1], *const features = out[place], *const y = D ? fixed : features + 2, square = 0;
            for (Index g = 0; g < d; ++g) {
                double value = factor ? 0 : row[g] - center[g];
                for (Index f = 0; factor && f <= g; ++f) value += (row[f] - center[f]) * factor[f * d + g];
                y[g] = value, square += value * value;
            }
            const double norm = std::sqrt(square), inverse = norm > 0 ? 1 / norm : 0;
            double* stretch = features + 2 + d;
            for (Index a = 0; factor && a < d; ++a) {
                for (Index b = a; b < d; ++b) *stretch++ = y[a] * inverse * y[b];
            }
            features[0] = norm - radii_[j], features[1] = 1;
            for (Index g = 0; g < d; ++g) features[2 + g] = y[g] * inverse;
        }
    }

    Matrix<const double> centers_;
    const double *factors_, *radii_;
    Index d_;
};

}  // namespace clusterkit
