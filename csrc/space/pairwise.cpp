#include "space/pairwise.hpp"

#include <cstring>

#include "space/dense.hpp"

namespace clusterkit {
namespace {

template <class T>
struct Scratch {
    std::unique_ptr<Batch<T>> batch;
    bool as_integers;
    std::vector<T*> out = {};
    Range loaded = {0, 0};

    /// Writes the distances from each of `rows` to `columns` at `destination(row)`.
    template <class Destination>
    void block(const Space<T>& queries, Range rows, Range columns, Destination destination) {
        if (columns.begin != loaded.begin || columns.end != loaded.end) batch->load(loaded = columns);
        out.resize(rows.size());
        for (Index i = 0; i < rows.size(); ++i) out[i] = destination(rows.begin + i);
        if (!as_integers) return batch->distances(queries, rows, out.data());
        for (Index i = 0; i < rows.size(); ++i) {  // A line at a time, while it is in the cache.
            batch->distances(queries, Range{rows.begin + i, rows.begin + i + 1}, &out[i]);
            for (T& value : Span<T>(out[i], columns.size())) {
                const Id whole = value;
                std::memcpy(&value, &whole, sizeof whole);
            }
        }
    }
};

/// Works out each block above the diagonal, and copies it to its place below while it is in the cache.
template <class T>
void cdist_of_itself(const Space<T>& space, Matrix<T> out, const Context& context) {
    const Index n = space.size(), side = std::min<Index>(space.batch_size(), 256), count = ceil_div(n, side);
    PerWorker<Scratch<T>> scratch(context, [&] { return Scratch<T>{space.batch(), false}; });
    context.begin("distances", count * (count + 1) / 2);
    parallel_for(context, count, [&](Index task, int worker) {
        const Index left = (task % 2 ? task / 2 : count - 1 - task / 2) * side;  // Long and short tasks in turn.
        const Range columns{left, std::min(n, left + side)};
        for (Index top = 0; top <= left; top += side) {
            const Range rows{top, std::min(n, top + side)};
            scratch[worker].block(space, rows, columns, [&](Index i) { return out[i] + left; });
            for (Index first = top; top < left && first < rows.end; first += 16) {
                for (Index j = left; j < columns.end; ++j) {
                    for (Index i = first; i < std::min(first + 16, rows.end); ++i) out[j][i] = out[i][j];
                }
            }
            context.advance(), context.check();
        }
    });
}

}  // namespace

template <class T>
Index band_size(const Space<T>& space, Index rows, Index columns, const Context& context) {
    const Index row_cycles = ceil_div(columns, 16) * space.cost();
    const Index least = grain_for(row_cycles), most = std::max<Index>(4, 30'000'000 / row_cycles);
    const Index wanted = std::min({ceil_div(rows, 2 * context.threads()), most, Index{512}});
    return round_up(std::max(wanted, least), 4);
}

template <class T>
void cdist(const Space<T>& a, const Space<T>& b, Matrix<T> out, bool as_integers, const Context& context) {
    if (out.rows == 0 || out.columns == 0) return;
    const auto* const dense = dynamic_cast<const DenseSpace<T>*>(&a);
    if (&a == &b && dense && dense->cost() >= 100 && out.rows > 512) return cdist_of_itself(a, out, context);
    const Index width = std::min(b.size(), b.batch_size()), batches = ceil_div(b.size(), width);
    const Index height = band_size(b, a.size() * batches, width, context);
    PerWorker<Scratch<T>> scratch(context, [&] { return Scratch<T>{b.batch(), as_integers}; });
    context.begin("distances", a.size() * b.size());
    parallel_for(context, ceil_div(a.size(), height) * batches, [&](Index task, int worker) {
        const Index top = task / batches * height, left = task % batches * width;
        const Range rows{top, std::min(a.size(), top + height)}, columns{left, std::min(b.size(), left + width)};
        scratch[worker].block(a, rows, columns, [&](Index i) { return out[i] + left; });
        context.advance(rows.size() * columns.size());
    });
}

template <class T>
void pdist(const Space<T>& space, T* out, bool as_integers, const Context& context) {
    const Index n = space.size();
    if (n < 2) return;
    const Index width = std::min(n, space.batch_size());
    const Index height = std::min<Index>(band_size(space, n / 2, width, context), 256);
    // Blocks on the diagonal are computed whole and half of each is dropped, so they are kept small. Where threads
    // do not help, distances are dear and none is wasted.
    const Index corner = space.threaded() ? 64 : 1;
    PerWorker<Scratch<T>> scratch(context, [&] { return Scratch<T>{space.batch(), as_integers}; });
    context.begin("distances", n * (n - 1) / 2);
    parallel_ranges(context, n, height, [&](Range band, int worker) {
        const auto fill = [&](Range rows, Range columns) {
            for (Index left = columns.begin; left < columns.end; left += width) {
                const Range part{left, std::min(columns.end, left + width)};
                scratch[worker].block(space, rows, part, [&](Index i) { return out + condensed_place(n, i, left); });
                context.advance(rows.size() * part.size());
                context.check();
            }
        };
        T square[64][64];
        for (Index top = band.begin; top < band.end; top += corner) {
            const Index end = std::min(band.end, top + corner);
            if (end - top > 1) {
                scratch[worker].block(space, {top, end - 1}, {top, end}, [&](Index i) { return square[i - top]; });
                for (Index i = top; i < end - 1; ++i) {
                    std::copy_n(&square[i - top][i + 1 - top], end - i - 1, out + condensed_place(n, i, i + 1));
                    context.advance(end - i - 1);
                }
            }
            fill({top, end}, {end, band.end});
        }
        fill(band, {band.end, n});
    });
}

template <class T>
void distance_sums(const Space<T>& space, Selection items, Weights weights, double* sums, const Context& context) {
    std::fill_n(sums, items.size(), 0);
    scan_distances(space, items, space, items, context, [&](Index row, Range columns, const T* distances) {
        sums[row] += simd::typed<T>().weighted_sum(distances, weights.from(columns.begin), columns.size());
    });
}

template <class T>
void scan_nearest(const Space<T>& from, Selection queries, const Space<T>& to, Selection items, Id* places,
                  T* distances, const Context& context) {
    scan_distances(
        from, queries, to, items, context,
        [&, argmin = simd::typed<T>().argmin](Index row, Range columns, const T* line) {
            const Index best = argmin(line, columns.size());
            if (columns.begin == 0 || line[best] < distances[row])
                distances[row] = line[best], places[row] = columns.begin + best;
        },
        true);
}

template <class T>
void scan_nearest_group(const Space<T>& from, const Space<T>& to, Selection items, Index size, Id* places, T* distances,
                        const Context& context) {
    const Range queries{0, from.size()};
    if (size == 1) return scan_nearest(from, queries, to, items, places, distances, context);
    const Buffer<double> open_sums(from.size(), 0);
    scan_distances(
        from, queries, to, items, context,
        [&](Index row, Range columns, const T* line) {
            double sum = open_sums[row];
            for (Index at = columns.begin, group = at / size; at < columns.end; ++group) {
                const Index end = (group + 1) * size;
                for (; at < std::min(end, columns.end); ++at) sum += line[at - columns.begin];
                if (at < end) break;
                if (const T mean = sum / size; group == 0 || mean < distances[row])
                    distances[row] = mean, places[row] = group;
                sum = 0;
            }
            open_sums[row] = sum;
        },
        true);
}

template <class T>
void measure_edges(const Space<T>& space, Csr<T> graph, T* lengths, const Context& context) {
    PerWorker<std::unique_ptr<Batch<T>>> batches(context, [&] { return space.batch(); });
    parallel_ranges(context, graph.rows, 256, [&](Range rows, int worker) {
        for (Index i = rows.begin; i < rows.end; ++i) {
            T* const out = lengths + graph.starts[i];
            batches[worker]->load({graph.indices + graph.starts[i], graph.entries(i).size()});
            if (graph.entries(i).size()) batches[worker]->distances(space, Range{i, i + 1}, &out);
        }
    });
}

#define INSTANTIATE(T)                                                                                             \
    template void measure_edges(const Space<T>&, Csr<T>, T*, const Context&);                                      \
    template void scan_nearest(const Space<T>&, Selection, const Space<T>&, Selection, Id*, T*, const Context&);   \
    template void scan_nearest_group(const Space<T>&, const Space<T>&, Selection, Index, Id*, T*, const Context&); \
    template void distance_sums(const Space<T>&, Selection, Weights, double*, const Context&);                     \
    template void cdist(const Space<T>&, const Space<T>&, Matrix<T>, bool, const Context&);                        \
    template void pdist(const Space<T>&, T*, bool, const Context&);                                                \
    template Index band_size(const Space<T>&, Index, Index, const Context&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace clusterkit
