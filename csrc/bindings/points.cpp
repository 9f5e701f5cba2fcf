#include "assign/cluster_sums.hpp"
#include "assign/dense_points.hpp"
#include "assign/empty_clusters.hpp"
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

/// The parts of Lloyd's algorithm, for rows that no one process holds.
template <class T>
void bind_kmeans_parts(py::module_& module) {
    module.def("cluster_means", [](const Points<T>& points, const OptionalWeights& weights, const Array<Id>& labels,
                                   Index k, const Run& run) {
        require(labels.size() == points.size() && all_within(labels, 0, k), "a label is out of range");
        const Weights by_row{as_optional(weights, points.size())};
        const Index d = points.dimension();
        const Result<double> masses({k}), means({k, d}), scatters({k});
        without_gil(run, [&, given = labels.data()](const Context& context) {
            const ClusterSums<T> sums(points, by_row, Range{0, points.size()}, given, k, context);
            std::fill_n(means.data, k * d, 0);
            for (Index j = 0; j < k; ++j) {
                masses.data[j] = sums.weight(j), scatters.data[j] = sums.scatter(j);
                if (sums.count(j)) sums.mean(j, means.data + j * d);
            }
        });
        return py::make_tuple(masses.array, means.array, scatters.array);
    });
    module.def("refill_empty_clusters", [](const Points<T>& points, const Array<Id>& labels, const Array<T>& squares,
                                           const Array<Index>& counts) {
        require(
            labels.size() == points.size() && squares.size() == points.size() && all_within(labels, 0, counts.size()),
            "the labels do not match the rows");
        Array<Id> refilled(labels.size(), labels.data());
        for (const Move& move : refill_empty_clusters(points, Weights{}, labels.data(), squares.data(),
                                                      std::vector<Index>(counts.data(), counts.data() + counts.size())))
            refilled.mutable_data()[move.row] = move.to;
        return refilled;
    });
    module.def("lloyd_on_means", [](const py::function& callback, double mean_variance, Array<T>& array,
                                    Index max_iterations, double tolerance, bool spherical, const Run& run) {
        const Matrix<const T> start = as_matrix(array);
        const Matrix<T> centers = as_output(array, start.rows, start.columns);
        const FindMeans find_means = [&](double* out) {
            const py::gil_scoped_acquire gil;
            const auto means = callback().template cast<Array<double>>();
            require(means.size() == array.size(), "the means do not match the centres");
            std::copy_n(means.data(), means.size(), out);
        };
        return without_gil(run, [&](const Context& context) {
            return lloyd_on_means(find_means, mean_variance, {max_iterations, tolerance, spherical}, centers, context);
        });
    });
}

}  // namespace

void bind_points(py::module_& module) {
    bind_sources<double>(module), bind_sources<float>(module);
    module.attr("Points") = module.attr("Points32") | module.attr("Points64");
    bind_kmeans<double>(module), bind_kmeans<float>(module);
    bind_kmeans_parts<double>(module), bind_kmeans_parts<float>(module);
}

}  // namespace clusterkit::bindings
