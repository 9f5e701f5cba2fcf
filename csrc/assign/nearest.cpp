#include "assign/nearest.hpp"

#include <numeric>

#include "assign/dense_points.hpp"
#include "assign/tile_search.hpp"
#include "core/parallel.hpp"
#include "space/dense.hpp"
#include "space/pairwise.hpp"
#include "space/rows.hpp"

namespace clusterkit {
namespace {

/// Takes every distance, a block at a time.
template <class T>
void scan_items(const Space<T>& queries, const Space<T>& centers, Id* labels, T* distances, const Context& context) {
    constexpr Index kLines = 16;
    const Index k = centers.size(), width = std::min({k, centers.batch_size(), Index{1024}});
    struct Scratch {
        std::unique_ptr<Batch<T>> batch;
        Buffer<T> block;
        Index loaded = -1;
    };
    PerWorker<Scratch> scratch(context, [&] { return Scratch{centers.batch(), Buffer<T>(kLines * width)}; });
    const Index height = band_size(centers, queries.size(), width, context);
    parallel_ranges(context, queries.size(), height, [&](Range band, int worker) {
        auto& [batch, block, loaded] = scratch[worker];
        T* lines[kLines];
        for (Index i = 0; i < kLines; ++i) lines[i] = &block[i * width];
        for (Index left = 0; left < k; left += width) {
            const Range columns{left, std::min(k, left + width)};
            if (loaded != left) batch->load(columns), loaded = left;
            for (Index top = band.begin; top < band.end; top += kLines) {
                const Range rows{top, std::min(band.end, top + kLines)};
                batch->distances(queries, rows, lines);
                for (Index i = rows.begin; i < rows.end; ++i) {
                    const Index best = simd::typed<T>().argmin(lines[i - top], columns.size());
                    const T distance = lines[i - top][best];
                    if (left == 0 || distance < distances[i]) distances[i] = distance, labels[i] = left + best;
                }
            }
            context.check();
        }
        context.advance(band.size());
    });
}

}  // namespace

template <class T>
void nearest_centers(const Points<T>& points, Selection rows, Matrix<const T> centers, Id* labels, T* squares,
                     const Context& context) {
    const Index k = centers.rows;
    const double reach = extent<T>({centers.data, centers[k]}, context).largest;
    const auto screen = points.screen(context.threads(), reach, default_precision(points.dimension()), context);
    screen->set_centers(centers);
    std::vector<Id> all(k);
    std::iota(all.begin(), all.end(), 0);
    PerWorker<TileSearch<T>> searches(context, [&] { return TileSearch<T>(k); });
    context.begin("assigning", rows.size());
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
void nearest_items(const Space<T>& queries, const Space<T>& centers, Id* labels, T* distances, const Context& context) {
    const auto* const dense = dynamic_cast<const DenseSpace<T>*>(&queries);
    if (!dense || !dense->euclidean() || queries.size() == 0) {
        context.begin("assigning", queries.size());
        return scan_items(queries, centers, labels, distances, context);
    }
    const Matrix<const T> rows = static_cast<const DenseSpace<T>&>(centers).rows();
    nearest_centers(*dense_points(dense->rows(), dense->magnitude()), Range{0, dense->size()}, rows, labels, distances,
                    context);
    parallel_ranges(context, dense->size(), grain_for(1), [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) distances[i] = dense->from_squared(distances[i]);
    });
}

#define INSTANTIATE(T)                                                                                    \
    template void nearest_centers(const Points<T>&, Selection, Matrix<const T>, Id*, T*, const Context&); \
    template void nearest_items(const Space<T>&, const Space<T>&, Id*, T*, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
