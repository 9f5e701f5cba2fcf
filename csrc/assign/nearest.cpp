#include "assign/nearest.hpp"

#include <numeric>

#include "assign/dense_points.hpp"
#include "assign/tile_search.hpp"
#include "core/parallel.hpp"
#include "space/dense.hpp"
#include "space/pairwise.hpp"
#include "space/rows.hpp"

namespace clusterkit {

template <class T>
void nearest_centers(const Points<T>& points, Selection rows, Matrix<const T> centers, Id* labels, T* squares,
                     const Context& context) {
    const Index k = centers.rows, d = centers.columns;
    context.begin("assigning", rows.size());
    if (const T* const plain = points.plain_rows(); plain && rows.is_range() && k <= simd::kFew) {
        return parallel_ranges(context, rows.size(), round_up(grain_for(d + 8), kTile), [&](Range run, int) {
            simd::typed<T>().nearest_of_few(plain + rows[run.begin] * d, run.size(), d, centers.data, k,
                                            labels + run.begin, squares ? squares + run.begin : nullptr);
            context.advance(run.size());
        });
    }
    const double reach = extent<T>({centers.data, centers[k]}, context).largest;
    const auto screen = points.screen(context.threads(), reach, default_precision(points.dimension()), context);
    screen->set_centers(centers);
    std::vector<Id> all(k);
    std::iota(all.begin(), all.end(), 0);
    PerWorker<TileSearch<T>> searches(context, [&] { return TileSearch<T>(k); });
    const Index grain = kTile * grain_for(tile_cycles(points.row_length(), k + 64));
    parallel_ranges(context, rows.size(), grain, [&](Range range, int worker) {
        for (Index first = range.begin; first < range.end; first += kTile) {
            const Selection tile = rows.part({first, std::min(range.end, first + kTile)});
            Id found[kTile];
            screen->load(worker, tile, worker);
            searches[worker].run(*screen, worker, tile, all, found, nullptr, worker);
            std::copy_n(found, tile.size(), labels + first);
            if (squares) screen->exact(tile, found, squares + first, worker);
        }
        context.advance(range.size());
    });
}

template <class T>
void squares_to_centers(const Points<T>& points, Matrix<const T> centers, const Id* labels, T* squares,
                        const Context& context) {
    const double reach = extent<T>({centers.data, centers[centers.rows]}, context).largest;
    const auto screen = points.screen(1, reach, default_precision(points.dimension()), context);
    screen->set_centers(centers);
    parallel_ranges(context, points.size(), grain_for(points.row_length() / 2 + 10), [&](Range rows, int worker) {
        for (Index first = rows.begin; first < rows.end; first += kTile)
            screen->exact(Range{first, std::min(rows.end, first + kTile)}, labels + first, squares + first, worker);
    });
}

template <class T>
void nearest_items(const Space<T>& queries, const Space<T>& centers, Id* labels, T* distances, const Context& context) {
    const auto* const dense = dynamic_cast<const DenseSpace<T>*>(&queries);
    if (!dense || !dense->euclidean() || queries.size() == 0) {
        context.begin("assigning", queries.size());
        return scan_nearest(queries, Range{0, queries.size()}, centers, Range{0, centers.size()}, labels, distances,
                            context);
    }
    const Matrix<const T> rows = static_cast<const DenseSpace<T>&>(centers).rows();
    nearest_centers(*dense_points(dense->rows(), dense->magnitude()), Range{0, dense->size()}, rows, labels, distances,
                    context);
    parallel_ranges(context, dense->size(), grain_for(1),
                    [&](Range range, int) { dense->from_squared({distances + range.begin, distances + range.end}); });
}

#define INSTANTIATE(T)                                                                                    \
    template void nearest_centers(const Points<T>&, Selection, Matrix<const T>, Id*, T*, const Context&); \
    template void squares_to_centers(const Points<T>&, Matrix<const T>, const Id*, T*, const Context&);   \
    template void nearest_items(const Space<T>&, const Space<T>&, Id*, T*, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
