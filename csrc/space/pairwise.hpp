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

/// One thread's means of going through a matrix of distances a few lines at a time.
template <class T>
class LineScanner {
  public:
    /// For distances to at most `most` items of a space at a time.
    LineScanner(const Space<T>& space, Index most, const Context& context)
        : width(width_for(space, most)), context_(context), batch_(space.batch()), block_(kLines * width) {}

    static Index width_for(const Space<T>& space, Index most) {
        return std::min({most, space.batch_size(), Index{1024}});
    }

    /// At most `width` items.
    void load(Selection items) { batch_->load(items); }

    /// Calls `visit(places, lines)` for runs of the queries in order, with their distances to the loaded items.
    template <class Visit>
    void each(const Space<T>& from, Selection queries, Visit visit) {
        T* lines[kLines];
        for (Index i = 0; i < kLines; ++i) lines[i] = &block_[i * width];
        for (Index top = 0; top < queries.size(); top += kLines) {
            const Range rows{top, std::min(queries.size(), top + kLines)};
            batch_->distances(from, queries.part(rows), lines);
            visit(rows, lines);
        }
        context_.check();
    }

    /// Calls `visit(row, columns, distances)` for each run of the items in order, and each query, all by place in their
    /// selections. Items that are `loaded` already, in one run, are not loaded again.
    template <class Visit>
    void scan(const Space<T>& from, Selection queries, Selection items, Visit visit, bool loaded = false) {
        for (Index left = 0; left < items.size(); left += width) {
            const Range columns{left, std::min(items.size(), left + width)};
            if (!loaded) load(items.part(columns));
            each(from, queries, [&](Range rows, const T* const* lines) {
                for (Index i = rows.begin; i < rows.end; ++i) visit(i, columns, lines[i - rows.begin]);
            });
        }
    }

    const Index width;

  private:
    static constexpr Index kLines = 16;
    const Context& context_;
    std::unique_ptr<Batch<T>> batch_;
    Buffer<T> block_;
};

/// `LineScanner::scan` in parallel. The runs of one query come on one thread.
template <class T, class Visit>
void scan_distances(const Space<T>& from, Selection queries, const Space<T>& to, Selection items,
                    const Context& context, Visit visit, bool advances = false) {
    const Index width = LineScanner<T>::width_for(to, items.size());
    const bool one_run = width == items.size();
    PerWorker<LineScanner<T>> scanners(context, [&] {
        LineScanner<T> scanner(to, width, context);
        if (one_run) scanner.load(items);
        return scanner;
    });
    parallel_ranges(
        context, queries.size(), band_size(to, queries.size(), width, context), [&](Range band, int worker) {
            const auto shifted = [&](Index i, Range columns, const T* line) { visit(band.begin + i, columns, line); };
            scanners[worker].scan(from, queries.part(band), items, shifted, one_run);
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
