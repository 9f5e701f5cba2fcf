#include "bindings/bindings.hpp"
#include "cells/adjacency.hpp"
#include "cells/counting.hpp"
#include "grid/dbclasd.hpp"
#include "grid/dense_units.hpp"
#include "grid/modes.hpp"
#include "grid/summaries.hpp"
#include "outliers/extremes.hpp"
#include "outliers/isolated.hpp"
#include "outliers/local_density.hpp"

namespace clusterkit::bindings {
namespace {

using Edges = std::vector<Array<double>>;

Grid as_grid(const Edges& arrays, Index dimension) {
    require(dimension > 0 && std::ssize(arrays) == dimension, "the edges do not match the columns");
    std::vector<Span<const double>> edges;
    for (const Array<double>& array : arrays) {
        const auto falls = [](double a, double b) { return !(a <= b); };
        require(array.size() > 1 && std::ranges::adjacent_find(as_span(array), falls) == as_span(array).end(),
                "the edges of an axis must rise");
        edges.push_back(as_span(array));
    }
    return Grid(std::move(edges));
}

/// For calls that step from a cell to its neighbours, and subtract one from another. CLIQUE pads with -2.
Matrix<const Id> as_cells(const Array<Id>& array) {
    require(as_matrix(array).columns > 0 && all_within(array, -2, INT32_MAX - 2), "a cell is out of range");
    return as_matrix(array);
}

template <class T>
void bind_counting(py::module_& module) {
    module.def("spaced_edges", [](const Array<T>& ends, Index bins) {
        require(ends.size() == 2 && bins > 0, "expected two ends and some bins");
        const Result<double> edges({bins + 1});
        space_evenly(ends.data()[0], ends.data()[1], edges.span());
        return edges.array;
    });
    module.def("column_bounds", [](const Array<T>& array, const Run& run) {
        const Matrix<const T> rows = as_matrix(array);
        require(rows.columns > 0, "there are no columns");
        return as_array(without_gil(run, [&](const Context& context) { return column_bounds(rows, context); }));
    });
    module.def(
        "count_cells", [](const Array<T>& array, const Edges& edges, const OptionalWeights& weights, const Run& run) {
            const Matrix<const T> rows = as_matrix(array);
            const Grid grid = as_grid(edges, rows.columns);
            const Weights by_row{as_optional(weights, rows.rows)};
            CellCounts found =
                without_gil(run, [&](const Context& context) { return count_cells(grid, rows, by_row, context); });
            return py::make_tuple(adopt(std::move(found.cells)), adopt(std::move(found.counts)), found.all_inside);
        });
    module.def("look_up_cells", [](const Array<T>& array, const Edges& edges, const Array<Id>& listed,
                                   const Array<Id>& values, const Run& run) {
        const Matrix<const T> rows = as_matrix(array);
        const Matrix<const Id> cells = as_matrix(listed);
        const Grid grid = as_grid(edges, rows.columns);
        require(cells.columns == rows.columns && values.size() == cells.rows, "the cells do not match");
        const Result<Id> out({rows.rows});
        without_gil(
            run, [&](const Context& context) { look_up_cells(grid, rows, cells, values.data(), out.data, context); });
        return out.array;
    });
    module.def("locate_values", [](const Array<T>& array, const Edges& edges, const Run& run) {
        const Matrix<const T> rows = as_matrix(array);
        const Grid grid = as_grid(edges, rows.columns);
        const Result<Id> out({rows.rows, rows.columns});
        without_gil(run, [&](const Context& context) {
            locate_values(grid, rows, {out.data, rows.rows, rows.columns}, context);
        });
        return out.array;
    });
    module.def("count_marginals",
               [](const Array<T>& array, const Edges& edges, const OptionalWeights& weights, const Run& run) {
                   const Matrix<const T> rows = as_matrix(array);
                   const Grid grid = as_grid(edges, rows.columns);
                   const Index width =
                       std::ranges::max(edges, {}, [](const Array<double>& axis) { return axis.size(); }).size() - 1;
                   const Weights by_row{as_optional(weights, rows.rows)};
                   const Result<double> out({rows.columns, width});
                   without_gil(run, [&](const Context& context) {
                       count_marginals(grid, rows, by_row, {out.data, rows.columns, width}, context);
                   });
                   return out.array;
               });
}

template <class T>
void bind_outliers(py::module_& module) {
    module.def("mark_isolated", [](const SearchIndex<T>& index, double radius, Index enough, const Run& run) {
        const Result<bool> isolated({index.size()});
        without_gil(
            run, [&](const Context& context) { mark_isolated(index, radius, enough, isolated.data, context); },
            index.space().threaded());
        return isolated.array;
    });
    module.def("most_isolated", [](const SearchIndex<T>& index, Index k, bool mean, Index count, const Run& run) {
        require(k > 0 && k < index.size() && count > 0 && count <= index.size(), "there are too few rows");
        const Scored found = without_gil(
            run, [&](const Context& context) { return most_isolated(index, k, mean, count, context); },
            index.space().threaded());
        return py::make_tuple(as_array(found.rows), as_array(found.scores));
    });
    module.def("mean_over_neighbors", [](const Array<Index>& array, const std::optional<Array<T>>& distances,
                                         Index first, const Array<double>& values, const Run& run) {
        const Matrix<const Index> ids = as_matrix(array);
        require(first >= 0 && first < ids.columns && all_within(array, 0, values.size()),
                "a neighbour is out of range");
        const T* const gaps = as_optional(distances, array.size());
        const Result<double> out({ids.rows});
        without_gil(run, [&](const Context& context) {
            mean_over_neighbors(ids, gaps, first, values.data(), out.data, context);
        });
        return out.array;
    });
}

}  // namespace

void bind_grids(py::module_& module) {
    bind_counting<double>(module), bind_counting<float>(module);
    bind_outliers<double>(module), bind_outliers<float>(module);
    module.def("connect_cells", [](const Array<Id>& array, bool diagonal, const Run& run) {
        const Matrix<const Id> cells = as_cells(array);
        const Result<Id> labels({cells.rows});
        without_gil(run, [&](const Context& context) { connect_cells(cells, diagonal, labels.data, context); });
        return labels.array;
    });
    module.def("attach_borders", [](const Array<Id>& array, const Array<double>& counts, const Array<Id>& labels,
                                    const Run& run) {
        const Matrix<const Id> cells = as_cells(array);
        require(counts.size() == cells.rows && labels.size() == cells.rows, "the labels do not match the cells");
        const Result<Id> out({cells.rows});
        without_gil(run, [&](const Context& context) {
            attach_borders(cells, counts.data(), labels.data(), out.data, context);
        });
        return out.array;
    });
    module.def("climb_to_modes", [](const Array<Id>& array, const Array<double>& counts, double ratio,
                                    double significance, const Run& run) {
        const Matrix<const Id> cells = as_cells(array);
        require(counts.size() == cells.rows, "the counts do not match the cells");
        const Result<Id> modes({cells.rows});
        without_gil(run, [&](const Context& context) {
            climb_to_modes(cells, counts.data(), ratio, significance, modes.data, context);
        });
        return modes.array;
    });
    module.def("pool_summaries", [](const Array<double>& parts, const OptionalWeights& weights, const Array<Id>& groups,
                                    Index count, const Run& run) {
        const bool plain = parts.ndim() == 2;
        require((plain || (parts.ndim() == 3 && parts.shape(2) == 6)) && groups.size() == parts.shape(0) &&
                    all_within(groups, -1, count),
                "the parts do not match the groups");
        const Index n = parts.shape(0), attributes = parts.shape(1);
        const Weights by_part{as_optional(weights, n)};
        const Result<double> pooled({count, attributes, Index{6}});
        const Matrix<Summary> out{reinterpret_cast<Summary*>(pooled.data), count, attributes};
        without_gil(run, [&, data = parts.data()](const Context& context) {
            plain ? pool_summaries<double>({data, n, attributes}, by_part, groups.data(), out, context)
                  : pool_summaries<Summary>({reinterpret_cast<const Summary*>(data), n, attributes}, by_part,
                                            groups.data(), out, context);
        });
        return pooled.array;
    });
    module.def("find_dense_units", [](const Array<Id>& array, const OptionalWeights& weights, Index bins,
                                      double threshold, Index most_axes, Index most_units, const Run& run) {
        const Matrix<const Id> located = as_matrix(array);
        require(bins > 0 && all_within(array, -1, bins), "a bin is out of range");
        const Weights by_row{as_optional(weights, located.rows)};
        const DenseUnits found = without_gil(run, [&](const Context& context) {
            return find_dense_units(located, by_row, {bins, threshold, most_axes, most_units}, context);
        });
        return py::make_tuple(found.complete, found.width, as_array(found.items), as_array(found.counts));
    });
    module.def("rows_of_clusters", [](const Array<Id>& array, Index bins, const Array<Id>& items,
                                      const Array<Id>& clusters, Index count, const Run& run) {
        const Matrix<const Id> located = as_matrix(array), units = as_matrix(items);
        require(bins > 0 && all_within(items, -1, bins * located.columns) && clusters.size() == units.rows &&
                    count <= units.rows && all_within(clusters, 0, count),
                "the units do not match");
        py::list lists;
        for (auto& rows : without_gil(run, [&](const Context& context) {
                 return rows_of_clusters(located, bins, units, clusters.data(), count, context);
             }))
            lists.append(adopt(std::move(rows)));
        return lists;
    });
    module.def("dbclasd", [](const Array<double>& rows, const Array<double>& distances, const Array<Index>& ids,
                             Index dimension, const Array<double>& limits, const Run& run) {
        const Neighborhoods data{as_matrix(rows), as_matrix(distances), as_matrix(ids), dimension};
        require(data.ids.rows == data.rows.rows && data.distances.rows == data.ids.rows &&
                    distances.size() == ids.size() && data.ids.columns > 0 && limits.size() > 10 &&
                    all_within(ids, 0, data.rows.rows),
                "the neighbours do not match");
        const Result<Id> labels({data.rows.rows});
        const auto reaches = without_gil(
            run, [&](const Context& context) { return dbclasd(data, limits.data(), labels.data, context); });
        return py::make_tuple(labels.array, as_array(reaches));
    });
    module.def("peel_extremes", [](const Array<double>& values, Index count) {
        require(count >= 0 && (count == 0 || count + 2 <= values.size()), "too few values would be left");
        const Result<double> statistics({count});
        const Result<Index> from_below({count});
        peel_extremes(as_span(values), count, statistics.data, from_below.data);
        return py::make_tuple(statistics.array, from_below.array);
    });
}

}  // namespace clusterkit::bindings
