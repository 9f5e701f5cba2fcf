#pragma once

#include "bindings/bindings.hpp"
#include "hierarchy/dendrogram.hpp"

namespace clusterkit::bindings {

/// Edges cross as an array of their ends and an array of their weights.
template <class Weight = double>
py::tuple from_edges(const std::vector<Edge>& edges) {
    const Result<Index> ends({std::ssize(edges), Index{2}});
    const Result<Weight> weights({std::ssize(edges)});
    for (Index i = 0; i < weights.size; ++i)
        ends.data[2 * i] = edges[i].low, ends.data[2 * i + 1] = edges[i].high, weights.data[i] = edges[i].weight;
    return py::make_tuple(ends.array, weights.array);
}

inline Span<const Merge> as_merges(const Array<double>& matrix) {
    require(matrix.ndim() == 2 && matrix.shape(1) == 4, "a linkage matrix has 4 columns");
    const Span<const Merge> merges(reinterpret_cast<const Merge*>(matrix.data()), matrix.shape(0));
    if (const Index row = find_malformed(merges); row >= 0) {
        throw py::value_error("Row " + std::to_string(row) +
                              " of the linkage matrix does not join two earlier, unused clusters at a height.");
    }
    return merges;
}

}  // namespace clusterkit::bindings
