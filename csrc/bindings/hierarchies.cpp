#include <pybind11/native_enum.h>

#include <numeric>

#include "assign/points.hpp"
#include "bindings/edges.hpp"
#include "hierarchical/birch.hpp"
#include "hierarchical/cure.hpp"
#include "hierarchical/diana.hpp"
#include "hierarchy/linkage.hpp"
#include "space/pairwise.hpp"

namespace clusterkit::bindings {
namespace {

template <class T>
void bind_typed(py::module_& module) {
    module.def("link_neighbors", [](const SearchIndex<T>& index, const OptionalWeights& weights,
                                    const OptionalWeights& cores, Linkage method, const Run& run) {
        const double *const by_item = as_optional(weights, index.size()), *const floors =
                                                                              as_optional(cores, index.size());
        return without_gil(
            run, [&](const Context& context) { return link_neighbors(index, {by_item}, floors, method, context); },
            index.space().threaded());
    });
    module.def("link_in_matrix", [](const Space<T>& space, const Groups* groups, const OptionalWeights& weights,
                                    const OptionalWeights& cores, Linkage method, const Run& run) {
        require(space.size() > 0 && (!groups || std::ssize(groups->shares) == space.size()),
                "the groups do not match the space");
        const double *const by_item = as_optional(weights, space.size()), *const floors =
                                                                              as_optional(cores, space.size());
        return from_edges(without_gil(
            run,
            [&](const Context& context) {
                return link_in_matrix(space, groups ? *groups : single_items(space.size()), {by_item}, floors, method,
                                      context);
            },
            space.threaded()));
    });
    module.def("measure_edges", [](const Space<T>& space, const Array<Id>& indices, const Array<std::int64_t>& starts,
                                   const Run& run) {
        const Result<T> lengths({indices.size()});
        require(starts.size() == space.size() + 1, "the graph does not match the space");
        const Csr<T> graph = as_csr(lengths.array, indices, starts, space.size());
        without_gil(
            run, [&](const Context& context) { measure_edges(space, graph, lengths.data, context); }, space.threaded());
        return lengths.array;
    });
    module.def("diana", [](const Space<T>& space, const Run& run) {
        return from_edges(
            without_gil(run, [&](const Context& context) { return diana(space, context); }, space.threaded()));
    });
    module.def("grow_feature_tree", [](const Points<T>& points, const Array<double>& records, Index branching,
                                       double threshold, Index most_leaves, const Run& run) {
        const Matrix<const double> saved = as_matrix(records);
        const Index d = points.dimension();
        require(saved.columns == FeatureTree::kHeader + d && branching > 1 && most_leaves > 0,
                "the tree does not match the rows");
        const std::vector<double> grown = without_gil(run, [&](const Context& context) {
            FeatureTree tree(d, branching, threshold, most_leaves, saved);
            std::vector<T> row(d);
            std::vector<double> wide(d);
            context.begin("inserting", points.size());
            for (Index i = 0; i < points.size(); ++i) {
                if (i % 64 == 0) context.check(), context.advance(std::min<Index>(64, points.size() - i));
                points.copy_row(i, row.data()), std::ranges::copy(row, wide.begin()), tree.insert(wide.data(), context);
            }
            threshold = tree.threshold();
            return tree.save();
        });
        return py::make_tuple(as_array(grown).reshape({Index{-1}, saved.columns}), threshold);
    });
}

}  // namespace

void bind_hierarchies(py::module_& module) {
    using enum Linkage;
    py::native_enum<Linkage>(module, "Linkage", "enum.Enum")
        .value("SINGLE", kSingle)
        .value("COMPLETE", kComplete)
        .value("AVERAGE", kAverage)
        .value("WEIGHTED", kWeighted)
        .value("CENTROID", kCentroid)
        .value("MEDIAN", kMedian)
        .value("WARD", kWard)
        .finalize();
    py::class_<Groups>(module, "Groups").def("__len__", [](const Groups& groups) { return groups.members.size(); });
    bind_typed<double>(module), bind_typed<float>(module);
    module.def(
        "link_centers", [](Array<double>& array, const OptionalWeights& weights, Linkage method, const Run& run) {
            const Matrix<double> rows = as_output(array, as_matrix(array).rows, as_matrix(array).columns);
            require(rows.rows > 0 && rows.columns > 0, "there are no rows");
            const Weights by_row{as_optional(weights, rows.rows)};
            return from_edges(
                without_gil(run, [&](const Context& context) { return link_centers(rows, by_row, method, context); }));
        });
    module.def("link_along",
               [](const Array<double>& lengths, const Array<Id>& indices, const Array<std::int64_t>& starts,
                  Array<double>& array, const OptionalWeights& weights, Linkage method, const Run& run) {
                   const Csr<double> graph = as_csr(lengths, indices, starts, starts.size() - 1);
                   const Matrix<double> rows = as_output(array, graph.rows, as_matrix(array).columns);
                   const Weights by_row{as_optional(weights, rows.rows)};
                   return from_edges(without_gil(
                       run, [&](const Context& context) { return link_along(graph, rows, by_row, method, context); }));
               });
    module.def("cure", [](const Array<double>& array, Index count, double shrink, const Run& run) {
        const Matrix<const double> rows = as_matrix(array);
        require(rows.rows > 0 && rows.columns > 0 && count > 0, "there are no rows");
        return from_edges(without_gil(run, [&](const Context& context) { return cure(rows, count, shrink, context); }));
    });
    module.def("scatter", [](const Array<double>& array, Index count, double shrink) {
        const Matrix<const double> rows = as_matrix(array);
        require(rows.rows > 0 && rows.columns > 0 && count > 0, "there are no rows");
        std::vector<Id> all(rows.rows);
        std::iota(all.begin(), all.end(), 0);
        const Result<double> out({std::min(count, rows.rows), rows.columns});
        scatter(rows, all, count, shrink, out.data);
        return out.array;
    });
}

}  // namespace clusterkit::bindings
