#pragma once

// Low-precision copies of rows, and squared distances between them. space/sketch.hpp bounds their error.

#include "simd/distances.hpp"

namespace clusterkit::simd {
namespace {

constexpr int kTilePanels = kTile / kLanes<float>;

template <class T>
void sketch(const T* const* rows, Index d, const T* origin, T unit, float* tile, float* norms) {
    constexpr int N = kLanes<T>;
    for (int i = 0; i < kTile; i += N) {
        Vec<T> even{}, odd{};
        for_columns<T>(0, d, LaneRows<T>(rows + i, N), [&](Index f, Vec<T> column) __attribute__((always_inline)) {
            column = (column - origin[f]) * unit;
            store(tile + f * kTile + i, __builtin_convertvector(column, Vec<float, N>));
            const Vec<T> sum = fma(column, column, even);
            even = odd, odd = sum;
        });
        store(norms + i, __builtin_convertvector(max(sqrt(even + odd), splat(T(kLeastNorm))), Vec<float, N>));
    }
}

/// The step of the code of a row of this norm.
CK_INLINE auto scale_of(auto norm) { return norm * (1 / kCodeNorm); }

void quantize(const float* tile, const float* norms, Index d, float* codes) {
    using Halves = Vec<std::uint32_t>;
    constexpr int W = kLanes<float>;
    Floats inverses[kTilePanels];
    Ints squares[kTilePanels] = {};
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) inverses[v] = 1 / scale_of(load(norms + v * W));
    for (Index f = 0; f < d; f += 2) {
        CK_UNROLL
        for (int v = 0; v < kTilePanels; ++v) {
            const auto code = [&](Index column) {
                return (Halves)fma(load(tile + column * kTile + v * W), inverses[v], splat(Encoding<float>::kRounder));
            };
            const Ints pair = (Ints)((code(f) & 0xffff) | (f + 1 < d ? code(f + 1) << 16 : Halves{}));
            store(codes + (2 + f / 2) * kTile + v * W, pair);
            squares[v] = add_pair_products(squares[v], pair, pair);
        }
    }
    CK_UNROLL
    for (int v = 0; v < kTilePanels; ++v) {
        const Floats norm = load(norms + v * W), scale = scale_of(norm);
        store(codes + v * W, norm);
        store(codes + kTile + v * W, __builtin_convertvector(squares[v], Floats) * scale * scale);
    }
}

template <int R = 4>
CK_INLINE void float_cross_by(const float* const* rows, Index count, const float* tile, Index d, float* out) {
    constexpr int W = kLanes<float>, V = kManyRegisters || R <= 2 ? 4 : 2;
    const Measure<float> squared{Formula::kSquared, d};
    for (; count >= R; count -= R, rows += R, out += R * kTile) {
        const float* values[R];
        float* lines[R];
        CK_UNROLL
        for (int r = 0; r < R; ++r) values[r] = rows[r] + 1, lines[r] = out + r * kTile;
        for (int j = 0; j < kTile; j += V * W) {
            cross_block<Squared<float>, R, V, Layout::kRowsAndTile>(
                squared, [](Index) { return Unweighted{}; }, values, tile + kTile + j, lines, j, W);
        }
    }
    if constexpr (R > 1) float_cross_by<R / 2>(rows, count, tile, d, out);
}

void float_cross(const float* const* rows, Index count, const float* tile, Index d, float* out) {
    float_cross_by(rows, count, tile, d, out);
}

template <int R>
[[gnu::noinline]] void code_rows(const float* const* rows, const float* codes, Index width, float* out) {
    constexpr int W = kLanes<float>, V = kManyRegisters || R <= 2 ? 4 : 2;
    for (int first = 0; first < kTilePanels; first += V, codes += V * W, out += V * W) {
        Ints dots[R][V] = {};
        Index word = 2;
        do {
            Ints pairs[V];
            CK_UNROLL
            for (int v = 0; v < V; ++v) pairs[v] = (Ints)load(codes + word * kTile + v * W);
            CK_UNROLL
            for (int r = 0; r < R; ++r) {
                std::int32_t pair;
                __builtin_memcpy(&pair, rows[r] + word, sizeof pair);
                CK_UNROLL
                for (int v = 0; v < V; ++v) dots[r][v] = add_pair_products(dots[r][v], pairs[v], splat(pair));
            }
        } while (++word < width);
        CK_UNROLL
        for (int r = 0; r < R; ++r) {
            const float scale = rows[r][0] * (-2 / kCodeNorm / kCodeNorm), square = rows[r][1];
            CK_UNROLL
            for (int v = 0; v < V; ++v) {
                const Floats product = __builtin_convertvector(dots[r][v], Floats) * load(codes + v * W);
                store(out + r * kTile + v * W, fma(product, splat(scale), load(codes + kTile + v * W) + square));
            }
        }
    }
}

template <int R = kManyRegisters ? 6 : 5>
CK_INLINE void code_cross_by(const float* const* rows, Index count, const float* codes, Index width, float* out) {
    for (; count >= R; count -= R, rows += R, out += R * kTile) code_rows<R>(rows, codes, width, out);
    if constexpr (R > 1) code_cross_by<R - 1>(rows, count, codes, width, out);
}

void code_cross(const float* const* rows, Index count, const float* codes, Index d, float* out) {
    code_cross_by(rows, count, codes, 2 + (d + 1) / 2, out);
}

}  // namespace
}  // namespace clusterkit::simd
