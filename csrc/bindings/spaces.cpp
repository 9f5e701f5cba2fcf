#include <pybind11/native_enum.h>

#include "assign/nearest.hpp"
#include "bindings/callable_space.hpp"
#include "bindings/meeting.hpp"
#include "space/dense.hpp"
#include "space/pairwise.hpp"
#include "space/precomputed.hpp"
#include "space/rows.hpp"
#include "space/scaling.hpp"

namespace clusterkit::bindings {
namespace {

template <class T>
void bind_rows(py::module_& module) {
    module.def("extent", [](const Array<T>& values, const Run& run) {
        const Span<const T> all(values.data(), values.size());
        const simd::Extent found = without_gil(run, [&](const Context& context) { return extent(all, context); });
        return std::pair(found.largest, found.smallest);
    });
    module.attr(with_bits<T>("SQUARABLE").c_str()) = std::pair(kSmallestSquarable<T>, kLargestSquarable<T>);
    module.def("typical_gap", [](const Array<T>& a, const Array<T>& b) {
        require(as_matrix(a).columns == as_matrix(b).columns, "the rows differ in width");
        return typical_gap(as_matrix(a), as_matrix(b));
    });
    module.def("transpose", [](const Array<T>& array, const Run& run) {
        const Matrix<const T> columns = as_matrix(array);
        const Result<T> out({columns.columns, columns.rows});
        without_gil(run, [&](const Context& context) {
            transpose(columns, {out.data, columns.columns, columns.rows}, context);
        });
        return out.array;
    });
    module.def("inverse_norms", [](const Array<T>& array, const Run& run) {
        const Matrix<const T> rows = as_matrix(array);
        Array<double> scales(rows.rows);
        without_gil(run,
                    [&, out = scales.mutable_data()](const Context& context) { inverse_norms(rows, out, context); });
        return scales;
    });
    module.def("group_equal_rows", [](const Array<T>& array, const Run& run) {
        const Matrix<const T> rows = as_matrix(array);
        const Result<Index> groups({rows.rows});
        return py::make_tuple(
            as_array(
                without_gil(run, [&](const Context& context) { return group_equal_rows(rows, groups.data, context); })),
            groups.array);
    });
    module.def("standardize", [](const Array<T>& array, const Run& run) {
        const Matrix<const T> rows = as_matrix(array);
        require(rows.rows > 0, "there are no rows");
        const Result<T> out({rows.rows, rows.columns});
        without_gil(
            run, [&](const Context& context) { standardize<T>(rows, {out.data, rows.rows, rows.columns}, context); });
        return out.array;
    });
    module.def("normalize_rows", [](const Array<T>& array, const std::optional<Array<double>>& weights, bool center,
                                    Array<T>& result, const Run& run) {
        const Matrix<const T> rows = as_matrix(array);
        const Weights by_column{as_optional(weights, rows.columns)};
        const Matrix<T> out = as_output(result, rows.rows, rows.columns);
        return without_gil(
            run, [&](const Context& context) { return normalize_rows(rows, by_column, center, out, context); });
    });
}

template <class T>
void bind_space(py::module_& module) {
    py::class_<Space<T>>(module, with_bits<T>("Space").c_str(), py::dynamic_attr())
        .def("__len__", &Space<T>::size)
        .def_property_readonly("cost", &Space<T>::cost)
        .def_property_readonly("dtype", [](const Space<T>&) { return py::dtype::of<T>(); });
    module.def("dense_space", [](const Array<T>& array, const std::optional<Array<T>>& weights, double magnitude,
                                 simd::Formula formula, bool root, T divisor, T power) {
        const Matrix<const T> rows = as_matrix(array);
        require(rows.columns > 0, "rows need at least one column");
        require(weights || formula != simd::Formula::kGower, "the formula needs weights");
        const simd::Measure<T> measure{formula, rows.columns, root, divisor, power, as_optional(weights, rows.columns)};
        return borrowing<Space<T>>(std::make_unique<DenseSpace<T>>(rows, magnitude, measure), array, weights);
    });

    module.def("matrix_space", [](const Array<T>& distances, Index rows, Index columns, MatrixLayout layout) {
        require(distances.size() == (layout == MatrixLayout::kCondensed ? rows * (rows - 1) / 2 : rows * columns),
                "the distances have the wrong shape");
        return borrowing(matrix_space<T>({distances.data(), rows, columns}, layout), distances);
    });
    module.def("graph_space",
               [](const Array<T>& values, const Array<Id>& indices, const Array<std::int64_t>& starts, Index columns) {
                   return borrowing<Space<T>>(std::make_unique<GraphSpace<T>>(as_csr(values, indices, starts, columns)),
                                              values, indices, starts);
               });
    module.def("find_asymmetry", [](const Array<T>& array, const Run& run) {
        const Matrix<const T> square = as_matrix(array);
        require(square.rows == square.columns && square.rows > 0, "the matrix is not square");
        const Edge worst = without_gil(run, [&](const Context& context) { return find_asymmetry(square, context); });
        return std::tuple(worst.weight, worst.low, worst.high);
    });
    module.def("inspect_distances", [](const Array<T>& array, const Run& run) {
        const Span<const T> values(array.data(), array.size());
        return without_gil(run, [&](const Context& context) { return inspect_distances(values, context); });
    });

    module.def("cdist", [](const Space<T>& a, const Space<T>& b, Array<T>& result, bool as_integers, const Run& run) {
        check_comparable(b, &a);
        const Matrix<T> out = as_output(result, a.size(), b.size());
        without_gil(run, [&](const Context& context) { cdist(a, b, out, as_integers, context); }, a.threaded());
    });
    module.def("pdist", [](const Space<T>& space, Array<T>& result, bool as_integers, const Run& run) {
        require(result.size() == space.size() * (space.size() - 1) / 2, "the result has the wrong length");
        without_gil(
            run, [&, out = result.mutable_data()](const Context& context) { pdist(space, out, as_integers, context); },
            space.threaded());
    });
    module.def("nearest_items", [](const Space<T>& queries, const Space<T>& centers, const Run& run) {
        require(centers.size() > 0, "there are no centres");
        check_comparable(centers, &queries);
        Array<Id> labels(queries.size());
        Array<T> distances(queries.size());
        Id* const found = labels.mutable_data();
        T* const out = distances.mutable_data();
        without_gil(
            run, [&](const Context& context) { nearest_items(queries, centers, found, out, context); },
            queries.threaded());
        return py::make_tuple(labels, distances);
    });
}

}  // namespace

void bind_spaces(py::module_& module) {
    using enum simd::Formula;
    py::native_enum<simd::Formula>(module, "Formula", "enum.Enum")
        .value("SQUARED", kSquared)
        .value("CITYBLOCK", kCityblock)
        .value("CHEBYSHEV", kChebyshev)
        .value("MINKOWSKI", kMinkowski)
        .value("CANBERRA", kCanberra)
        .value("BRAYCURTIS", kBrayCurtis)
        .value("HAMMING", kHamming)
        .value("DOT", kDot)
        .value("GOWER", kGower)
        .finalize();
    py::native_enum<MatrixLayout>(module, "Layout", "enum.Enum")
        .value("RECTANGLE", MatrixLayout::kRectangle)
        .value("SYMMETRIC", MatrixLayout::kSymmetric)
        .value("UPPER", MatrixLayout::kUpper)
        .value("CONDENSED", MatrixLayout::kCondensed)
        .finalize();
    bind_rows<double>(module), bind_rows<float>(module);
    bind_space<double>(module), bind_space<float>(module);
    module.attr("Space") = module.attr("Space32") | module.attr("Space64");
    module.def("callable_space", [](py::tuple items, py::object function) -> std::unique_ptr<Space<double>> {
        return std::make_unique<CallableSpace>(items, function);
    });
}

}  // namespace clusterkit::bindings
