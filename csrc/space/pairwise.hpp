#pragma once

#include "core/buffer.hpp"
#include "core/csr.hpp"
#include "core/parallel.hpp"
#include "space/space.hpp"

namespace clusterkit {

/// out[i][j] = the distance from item i of `a` to item j of `b`. Needs one batch of memory for each thread.
/// With `as_integers`, each float of the result holds the bits of an Id instead.
template <class T>
void cdist(const Space<T>& a, const Space<T>& b, Matrix<T> out, bool as_integers, const Context& context);

/// The distances of the pairs i < j, in order of i and then j: SciPy's condensed form.
template <class T>
void pdist(const Space<T>& space, T* out, bool as_integers, const Context& context);

/// Where the pair (i, j), i < j, is in the condensed form of n items.
inline Index condensed_place(Index n, Index i, Index j) { return i * (2 * n - i - 1) / 2 + (j - i - 1); }

/// How many rows to set against a batch of `columns` items in one go: enough to pay for loading it, and few
/// enough to share out the work and to notice a cancellation.
template <class T>
Index band_size(const Space<T>& space, Index rows, Index columns, const Context& context);

/// Calls `visit(row, columns, distances)` for each query and each run of items, all by place in their selections, the
/// runs of one query in order and on one thread. Holds only a few lines of the matrix at a time.
template <class T, class Visit>
void scan_distances(const Space<T>& from, Selection queries, const Space<T>& to, Selection items,
                    const Context& context, Visit visit, bool advances = false) {
    constexpr Index kLines = 16;
    const Index k = items.size(), width = std::min({k, to.batch_size(), Index{1024}});
    struct Scratch {
        std::unique_ptr<Batch<T>> batch;
        Buffer<T> block;
        Index loaded = -1;
    };
    PerWorker<Scratch> scratch(context, [&] { return Scratch{to.batch(), Buffer<T>(kLines * width)}; });
    const Index height = band_size(to, queries.size(), width, context);
    parallel_ranges(context, queries.size(), height, [&](Range band, int worker) {
        auto& [batch, block, loaded] = scratch[worker];
        T* lines[kLines];
        for (Index i = 0; i < kLines; ++i) lines[i] = &block[i * width];
        for (Index left = 0; left < k; left += width) {
            const Range columns{left, std::min(k, left + width)};
            if (loaded != left) batch->load(items.part(columns)), loaded = left;
            for (Index top = band.begin; top < band.end; top += kLines) {
                const Range rows{top, std::min(band.end, top + kLines)};
                batch->distances(from, queries.part(rows), lines);
                for (Index i = rows.begin; i < rows.end; ++i) visit(i, columns, lines[i - top]);
            }
            context.check();
        }
        if (advances) context.advance(band.size());
    });
}

/// The weighted sum of the distances from each of some items to them all. Weights and sums are by place in the
/// selection.
template <class T>
void distance_sums(const Space<T>& space, Selection items, Weights weights, double* sums, const Context& context);

/// For each query, the place of the nearest item, the lowest on a tie, and its distance.
template <class T>
void scan_nearest(const Space<T>& from, Selection queries, const Space<T>& to, Selection items, Id* places,
                  T* distances, const Context& context);

/// The same for the least mean distance to a group, where each `size` items in a row are a group.
template <class T>
void scan_nearest_group(const Space<T>& from, const Space<T>& to, Selection items, Index size, Id* places, T* distances,
                        const Context& context);

/// The distance along each entry of a graph over the items.
template <class T>
void measure_edges(const Space<T>& space, Csr<T> graph, T* lengths, const Context& context);

}  // namespace clusterkit
