#include <pybind11/native_enum.h>

#include "bindings/edges.hpp"
#include "density/hdbscan.hpp"
#include "hierarchical/genie.hpp"
#include "hierarchical/mutual_neighbors.hpp"
#include "hierarchy/dendrogram.hpp"
#include "mst/spanning_tree.hpp"

namespace clusterkit::bindings {
namespace {

void check_ends(const Array<Index>& ends, Index n) {
    require(ends.size() % 2 == 0 &&
                std::all_of(ends.data(), ends.data() + ends.size(), [&](Index end) { return end >= 0 && end < n; }),
            "an edge is out of range");
}

std::vector<Edge> as_edges(const Array<Index>& ends, const Array<double>& weights, Index n) {
    require(ends.size() == 2 * weights.size(), "the edges do not match their weights");
    check_ends(ends, n);
    std::vector<Edge> edges(weights.size());
    const Index* end = ends.data();
    const double* weight = weights.data();
    for (Edge& edge : edges) edge = Edge::between(end[0], end[1], *weight++), end += 2;
    return edges;
}

template <class T>
void bind_spanning_tree(py::module_& module) {
    module.def("spanning_tree", [](const SearchIndex<T>& index, MstAlgorithm algorithm, Index min_samples,
                                   const OptionalWeights& weights, double alpha, std::optional<Array<double>>& cores,
                                   const Run& run) {
        require(min_samples > 0 && alpha > 0, "min_samples and alpha must be positive");
        const Reachability reachability{min_samples, {as_optional(weights, index.size())}, alpha};
        double* const out = as_optional(cores, index.size()) ? cores->mutable_data() : nullptr;
        return from_edges(without_gil(
            run, [&](const Context& context) { return spanning_tree(index, algorithm, reachability, out, context); },
            index.space().threaded()));
    });
}

py::tuple hdbscan(const Array<double>& matrix, const OptionalWeights& weights, const Array<double>& cores,
                  double min_cluster_size, bool leaves, bool allow_root, double epsilon, double max_size,
                  const Run& run) {
    const Span<const Merge> merges = as_merges(matrix);
    const Index n = merges.size() + 1;
    require(cores.size() == n, "the core distances do not match the tree");
    const Weights by_row{as_optional(weights, n)};
    const Result<Index> labels({n});
    const Result<double> probabilities({n}), scores({n});
    std::vector<double> reaches;
    const CondensedTree tree = without_gil(run, [&, core = cores.data()](const Context&) {
        CondensedTree made(merges, by_row, core, min_cluster_size);
        reaches = choose_clusters(made, {leaves, allow_root, epsilon, max_size},
                                  {labels.data, probabilities.data, scores.data});
        return made;
    });
    const Result<double> clusters({std::ssize(tree.clusters), Index{3}});
    for (double* out = clusters.data; const auto& cluster : tree.clusters)
        *out++ = cluster.parent, *out++ = cluster.birth, *out++ = cluster.size;
    return py::make_tuple(labels.array, probabilities.array, scores.array, as_array(reaches), clusters.array,
                          as_array(tree.homes), as_array(tree.lambdas));
}

}  // namespace

void bind_trees(py::module_& module) {
    py::native_enum<MstAlgorithm>(module, "MstAlgorithm", "enum.Enum")
        .value("BORUVKA", MstAlgorithm::kBoruvka)
        .value("PRIM", MstAlgorithm::kPrim)
        .value("KRUSKAL", MstAlgorithm::kKruskal)
        .finalize();
    bind_spanning_tree<double>(module), bind_spanning_tree<float>(module);
    module.def("merge_along", [](const Array<Index>& ends, const Array<double>& weights, Index n, const Run& run) {
        const std::vector<Edge> edges = as_edges(ends, weights, n);
        const Result<double> matrix({n - 1, Index{4}});
        without_gil(run, [&](const Context&) {
            merge_along(edges, {reinterpret_cast<Merge*>(matrix.data), std::size_t(n - 1)});
        });
        return matrix.array;
    });
    module.def("cut", [](const Array<double>& matrix, Index count, double height, const Run& run) {
        const Span<const Merge> merges = as_merges(matrix);
        require(count >= 0 && count <= std::ssize(merges), "the number of merges is out of range");
        const Result<Index> labels({std::ssize(merges) + 1});
        without_gil(run, [&](const Context&) { cut(merges, count, height, labels.span()); });
        return labels.array;
    });
    module.def("components", [](const Array<Index>& ends, Index n, const Run& run) {
        check_ends(ends, n);
        const Result<Index> labels({n});
        without_gil(run, [&, all = Span<const Index>(ends.data(), ends.size())](const Context&) {
            label_components(all, labels.span());
        });
        return labels.array;
    });
    module.def("spread_labels",
               [](const Array<Index>& ends, const Array<double>& weights, Array<Index>& labels, const Run& run) {
                   const std::vector<Edge> edges = as_edges(ends, weights, labels.size());
                   without_gil(run, [&, all = Span<Index>(labels.mutable_data(), labels.size())](const Context&) {
                       spread_labels(edges, all);
                   });
               });
    module.def("genie_order",
               [](const Array<Index>& ends, const Array<double>& weights, Index n, double threshold, const Run& run) {
                   const std::vector<Edge> edges = as_edges(ends, weights, n);
                   return from_edges(without_gil(
                       run, [&](const Context& context) { return genie_order(edges, n, threshold, context); }));
               });
    module.def("mutual_neighbor_edges", [](const Array<Index>& id_array, const Array<double>& distance_array,
                                           Index most, const Run& run) {
        const Matrix<const Index> ids = as_matrix(id_array);
        const Matrix<const double> distances = as_matrix(distance_array);
        require(distance_array.size() == id_array.size() && most >= 0, "the distances do not match the neighbours");
        return from_edges(without_gil(
            run, [&](const Context& context) { return mutual_neighbor_edges(ids, distances, most, context); }));
    });
    module.def("hdbscan", hdbscan);
}

}  // namespace clusterkit::bindings
