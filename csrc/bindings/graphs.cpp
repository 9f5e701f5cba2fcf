#include "bindings/edges.hpp"
#include "categorical/cooccurrence.hpp"
#include "categorical/rock.hpp"
#include "graph/communities.hpp"
#include "networks/cliques.hpp"
#include "networks/empty_regions.hpp"

namespace clusterkit::bindings {
namespace {

/// The strengths, the other ends and the starts of a checked graph.
using GraphArrays = std::tuple<Array<double>, Array<Id>, Array<Index>>;

Graph as_graph(const GraphArrays& arrays) {
    const auto& [strengths, ends, starts] = arrays;
    return as_csr(strengths, ends, starts, starts.size() - 1);
}

py::tuple from_lists(Lists lists) {
    return py::make_tuple(adopt(std::move(lists.items)), adopt(std::move(lists.starts)));
}

Matrix<const Id> as_table(const Array<Id>& array, const Array<Index>& starts) {
    const Matrix<const Id> table = as_matrix(array);
    require(starts.size() == table.rows + 1, "the starts do not match the columns");
    return table;
}

void bind_communities(py::module_& module) {
    module.def("leiden", [](const GraphArrays& arrays, const Array<double>& degrees, double resolution, Index passes,
                            std::uint32_t seed, const Run& run) {
        const Graph graph = as_graph(arrays);
        require(degrees.size() == graph.rows, "the degrees do not match the graph");
        const Result<Id> labels({graph.rows});
        const Index done = without_gil(run, [&](const Context& context) {
            return leiden(graph, degrees.data(), resolution, passes, seed, labels.data, context);
        });
        return py::make_tuple(labels.array, done);
    });
    module.def("highly_connected", [](const GraphArrays& arrays, const Run& run) {
        const Graph graph = as_graph(arrays);
        const Result<Id> labels({graph.rows});
        without_gil(run, [&](const Context& context) { highly_connected(graph, labels.data, context); });
        return labels.array;
    });
    module.def("girvan_newman", [](const GraphArrays& arrays, const Array<double>& degrees, const Run& run) {
        const Graph graph = as_graph(arrays);
        require(degrees.size() == graph.rows, "the degrees do not match the graph");
        const Division found =
            without_gil(run, [&](const Context& context) { return girvan_newman(graph, degrees.data(), context); });
        return py::make_tuple(from_edges(found.removed), as_array(found.splits), as_array(found.cuts),
                              as_array(found.volume_products));
    });
    module.def("chebyshev_step", [](const GraphArrays& arrays, const Array<double>& array, double scale, double shift,
                                    Array<double>& older, const Run& run) {
        const Graph graph = as_graph(arrays);
        const Matrix<const double> block = as_matrix(array);
        require(block.rows == graph.rows && block.columns % 8 == 0, "the block does not match the graph");
        const Matrix<double> out = as_output(older, block.rows, block.columns);
        without_gil(run, [&](const Context& context) {
            chebyshev_step(graph, block, scale, shift, out.data, out.data, context);
        });
    });
    module.def("maximal_cliques", [](const GraphArrays& arrays, Index most, const Run& run) -> py::object {
        const Graph graph = as_graph(arrays);
        std::optional<Lists> cliques =
            without_gil(run, [&](const Context& context) { return maximal_cliques(graph, most, context); });
        return cliques ? py::object(from_lists(std::move(*cliques))) : py::none();
    });
    module.def(
        "percolate", [](const Array<Id>& items, const Array<Index>& starts, Index n, Index overlap, const Run& run) {
            require(starts.size() > 0 && all_within(items, 0, n) && all_within(starts, 0, items.size() + 1),
                    "a vertex is out of range");
            const Lists cliques{{items.data(), items.data() + items.size()},
                                {starts.data(), starts.data() + starts.size()}};
            const Result<Id> labels({cliques.size()});
            without_gil(run, [&](const Context& context) { percolate(cliques, n, overlap, labels.data, context); });
            return labels.array;
        });
    module.def("unobstructed_pairs", [](const Array<double>& array, bool gabriel, const Run& run) {
        const Matrix<const double> distances = as_matrix(array);
        require(distances.rows == distances.columns, "the matrix is not square");
        return from_lists(
            without_gil(run, [&](const Context& context) { return unobstructed_pairs(distances, gabriel, context); }));
    });
}

void bind_transactions(py::module_& module) {
    py::enum_<Combiner>(module, "Combiner")
        .value("SUM", Combiner::kSum)
        .value("PRODUCT", Combiner::kProduct)
        .value("NORM", Combiner::kNorm)
        .value("MAX", Combiner::kMax);
    module.def("rock", [](const Array<std::uint64_t>& array, double exponent, const Run& run) {
        const Matrix<const std::uint64_t> neighbors = as_matrix(array);
        require(neighbors.columns == ceil_div(neighbors.rows, 64), "the matrix is not square");
        return from_edges(without_gil(run, [&](const Context& context) { return rock(neighbors, exponent, context); }));
    });
    module.def("count_pairs", [](const Array<Id>& array, const Array<Index>& starts, const Run& run) {
        const Matrix<const Id> table = as_table(array, starts);
        const Index size = as_span(starts).back();
        const Result<double> out({size, size});
        without_gil(
            run, [&](const Context& context) { count_pairs(table, starts.data(), {out.data, size, size}, context); });
        return out.array;
    });
    module.def("propagate", [](const Array<Id>& array, const Array<Index>& starts, Combiner combiner, double power,
                               const Array<double>& weights, const Run& run) {
        const Matrix<const Id> table = as_table(array, starts);
        const Matrix<const double> basins = as_matrix(weights);
        require(basins.columns == as_span(starts).back(), "the basins do not match the values");
        const Result<double> out({basins.rows, basins.columns});
        without_gil(run, [&](const Context& context) {
            propagate(table, starts.data(), combiner, power, basins, {out.data, basins.rows, basins.columns}, context);
        });
        return out.array;
    });
    module.def("frequent_itemsets",
               [](const Array<Id>& items, const Array<Index>& starts, Index count, Index least, Index longest,
                  Index most, const Run& run) -> py::object {
                   require(starts.size() > 0 && all_within(items, 0, count) && all_within(starts, 0, items.size() + 1),
                           "an item is out of range");
                   const Csr<double> transactions{nullptr, items.data(), starts.data(), starts.size() - 1, count};
                   std::optional<Itemsets> found = without_gil(run, [&](const Context& context) {
                       return frequent_itemsets(transactions, least, longest, most, context);
                   });
                   return found
                              ? py::object(py::make_tuple(from_lists(std::move(found->items)), as_array(found->counts)))
                              : py::none();
               });
}

}  // namespace

void bind_graphs(py::module_& module) { bind_communities(module), bind_transactions(module); }

}  // namespace clusterkit::bindings
