#include "assign/cluster_sums.hpp"
#include "assign/dense_points.hpp"
#include "assign/nearest.hpp"
#include "assign/seeding.hpp"
#include "assign/sparse_points.hpp"
#include "bindings/bindings.hpp"
#include "partitional/kmeans.hpp"

namespace clusterkit::bindings {
namespace {

template <class T>
void bind_sources(py::module_& module) {
    py::class_<Points<T>>(module, with_bits<T>("Points").c_str(), py::dynamic_attr());
    module.def("dense_points", [](const Array<T>& array, const OptionalWeights& scales, double magnitude) {
        require(array.size() > 0, "the matrix is empty");
        return borrowing(dense_points(as_matrix(array), magnitude, as_optional(scales, array.shape(0))), array, scales);
    });
    module.def("sparse_points", [](const Array<T>& values, const Array<Id>& indices, const Array<std::int64_t>& starts,
                                   Index columns, double magnitude) {
        return borrowing(sparse_points(as_csr(values, indices, starts, columns), magnitude), values, indices, starts);
    });
    module.def("sparse_squared_distances",
               [](const Array<T>& values, const Array<Id>& indices, const Array<std::int64_t>& starts, Index columns,
                  const Array<T>& array, Array<T>& result, const Run& run) {
                   const Csr<T> rows = as_csr(values, indices, starts, columns);
                   const Matrix<const T> centers = as_centers(array, columns);
                   const Matrix<T> out = as_output(result, rows.rows, centers.rows);
                   without_gil(run, [&](const Context& context) { squared_distances(rows, centers, out, context); });
               });
}

template <class T>
void bind_kmeans(py::module_& module) {
    module.def("nearest_centers", [](const Points<T>& points, const Array<T>& array, bool measure, const Run& run) {
        const Matrix<const T> centers = as_centers(array, points.dimension());
        Array<Id> labels(points.size());
        Array<T> squares(measure ? points.size() : 0);
        Id* const found = labels.mutable_data();
        T* const out = measure ? squares.mutable_data() : nullptr;
        without_gil(run, [&](const Context& context) {
            nearest_centers(points, Range{0, points.size()}, centers, found, out, context);
        });
        return py::make_tuple(labels, squares);
    });
    module.def("mean_variance", [](const Points<T>& points, const OptionalWeights& weights, const Run& run) {
        const Weights by_row{as_optional(weights, points.size())};
        return without_gil(run, [&](const Context& context) {
            const Buffer<Id> labels(points.size(), 0);
            return ClusterSums<T>(points, by_row, Range{0, points.size()}, labels.data(), 1, context).mean_variance();
        });
    });
    module.def("kmeans_plus_plus", [](const Points<T>& points, const OptionalWeights& weights, double first_draw,
                                      const Array<double>& array, const Run& run) {
        const Matrix<const double> draws = as_matrix(array);
        require(draws.columns > 0 && draws.columns <= kTile, "the number of trials is out of range");
        const Weights by_row{as_optional(weights, points.size())};
        Array<Id> rows(draws.rows + 1);
        const Span<Id> chosen(rows.mutable_data(), rows.size());
        without_gil(
            run, [&](const Context& context) { kmeans_plus_plus(points, by_row, first_draw, draws, chosen, context); });
        return rows;
    });
    module.def("lloyd", [](const Points<T>& points, const OptionalWeights& weights, Array<T>& array,
                           Index max_iterations, double tolerance, bool spherical, const Run& run) {
        const Matrix<T> centers = as_output(array, as_centers(array, points.dimension()).rows, points.dimension());
        const Weights by_row{as_optional(weights, points.size())};
        Array<Id> labels(points.size());
        const LloydResult result = without_gil(run, [&, out = labels.mutable_data()](const Context& context) {
            return lloyd(points, by_row, {max_iterations, tolerance, spherical}, centers, out, context);
        });
        return py::make_tuple(labels, result.squared_error, result.iterations, result.clusters_used);
    });
    module.def("minibatch_step", [](const Points<T>& points, const OptionalWeights& weights, const Array<Id>& ids,
                                    bool spherical, Array<double>& array, Array<double>& counts, const Run& run) {
        const Matrix<double> centers = as_output(array, as_centers(array, points.dimension()).rows, points.dimension());
        require(counts.size() == centers.rows, "the counts do not match the centres");
        require(all_within(ids, 0, points.size()), "a row is out of range");
        const Selection rows(ids.data(), ids.size());
        const Weights by_row{as_optional(weights, points.size())};
        return without_gil(run, [&, seen = counts.mutable_data()](const Context& context) {
            return minibatch_step(points, by_row, rows, spherical, centers, seen, context);
        });
    });
}

}  // namespace

void bind_points(py::module_& module) {
    bind_sources<double>(module), bind_sources<float>(module);
    module.attr("Points") = module.attr("Points32") | module.attr("Points64");
    bind_kmeans<double>(module), bind_kmeans<float>(module);
}

}  // namespace clusterkit::bindings
