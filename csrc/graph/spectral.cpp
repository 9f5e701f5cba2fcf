#include "core/parallel.hpp"
#include "graph/communities.hpp"

namespace clusterkit {

void chebyshev_step(const Graph& graph, Matrix<const double> block, double scale, double shift, const double* older,
                    double* out, const Context& context) {
    constexpr Index kWidth = 8;  // The block's width is a multiple of it.
    const Index cycles = block.columns * (2 + graph.starts[graph.rows] / graph.rows);
    parallel_ranges(context, graph.rows, grain_for(cycles / 4), [&](Range rows, int) {
        for (Index v = rows.begin; v < rows.end; ++v) {
            for (Index first = 0; first < block.columns; first += kWidth) {
                double sums[kWidth] = {};
                for (Index at = graph.starts[v]; at < graph.starts[v + 1]; ++at) {
                    const double* const row = block[graph.indices[at]] + first;
                    for (Index j = 0; j < kWidth; ++j) sums[j] += graph.values[at] * row[j];
                }
                for (Index j = 0, at = v * block.columns + first; j < kWidth; ++j, ++at)
                    out[at] = scale * sums[j] + shift * block.data[at] - older[at];
            }
        }
    });
}

}  // namespace clusterkit
