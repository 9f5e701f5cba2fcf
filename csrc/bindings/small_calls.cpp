// Shortcuts for small calls on plain data, whose checks in Python would take longer than the work. Each takes a
// public function's arguments as they came, runs the same kernel on one thread, and returns None for anything unusual
// or wrong. The long way then deals with it.

#include <numeric>

#include "assign/nearest.hpp"
#include "bindings/edges.hpp"
#include "bindings/strings.hpp"
#include "capi/plain_rows.hpp"
#include "cells/counting.hpp"
#include "hierarchy/linkage.hpp"
#include "mst/spanning_tree.hpp"
#include "neighbors/queries.hpp"
#include "space/pairwise.hpp"

namespace clusterkit::bindings {
namespace {

using Arg = py::handle;

/// A call is small if its pairs, times their columns and a little more, are at most this: about 0.1 ms.
bool is_small(double pairs, Index d) { return pairs * (d + 8) <= 1 << 20; }

/// The place of a string among some names, or -1.
int find_name(Arg name, std::initializer_list<const char*> names) {
    if (!PyUnicode_CheckExact(name.ptr())) return -1;
    const auto matches = [&](const char* each) { return PyUnicode_CompareWithASCIIString(name.ptr(), each) == 0; };
    const auto found = std::ranges::find_if(names, matches);
    return found == names.end() ? -1 : found - names.begin();
}

int find_metric(Arg name) { return find_name(name, {"euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"}); }

/// An int from 1 to `most`, or else 0.
Index as_count(Arg value, Index most) {
    int overflow;
    const Index count = PyLong_CheckExact(value.ptr()) ? PyLong_AsLongLongAndOverflow(value.ptr(), &overflow) : 0;
    return count > 0 && count <= most ? count : 0;
}

/// The rows of a C-ordered matrix of T that is no subclass; else none.
template <class T>
Matrix<const T> plain_matrix(Arg given, Index columns = 0) {
    if (Py_TYPE(given.ptr()) != py::detail::npy_api::get().PyArray_Type_ || !Array<T>::check_(given)) return {};
    const auto array = py::reinterpret_borrow<Array<T>>(given);
    if (array.ndim() != 2 || array.size() == 0 || (columns && array.shape(1) != columns)) return {};
    return reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) ? Matrix<const T>{} : as_matrix(array);
}

template <class Work>
auto released(Work work) {
    const Released released;
    return work(Context(1));
}

bool is_plain_run(Arg n_jobs, Arg verbose) {
    return verbose.ptr() == Py_False && (n_jobs.is_none() || as_count(n_jobs, 1024) || n_jobs.is(py::int_(-1)));
}

/// Binds `call(rows, extras...)` as `name(X, extras..., n_jobs, verbose)`.
template <class... Extras, class Call>
void bind_shortcut(py::module_& module, const char* name, Call call) {
    module.def(name, [=](Arg X, Extras... extras, Arg n_jobs, Arg verbose) -> py::object {
        if (!is_plain_run(n_jobs, verbose)) return py::none();
        try {
            if (const Matrix<const double> rows = plain_matrix<double>(X); rows.data) return call(rows, extras...);
            if (const Matrix<const float> rows = plain_matrix<float>(X); rows.data) return call(rows, extras...);
        } catch (const Refusal&) {
        }
        return py::none();
    });
}

/// Runs `work(first space, second space, context)`.
template <class T, class Work>
void with_both(Matrix<const T> first, Matrix<const T> second, int metric, Work work) {
    released([&](const Context& context) {
        const PlainRows<T> a(first, metric, nullptr, context), b(second, metric, &a.space(), context);
        work(a.space(), b.space(), context);
    });
}

void bind_distances(py::module_& module) {
    bind_shortcut<Arg, Arg>(module, "small_cdist", []<class T>(Matrix<const T> a, Arg other, Arg name) -> py::object {
        const Matrix<const T> b = plain_matrix<T>(other, a.columns);
        const int metric = find_metric(name);
        if (metric < 0 || !b.data || !is_small(1.0 * a.rows * b.rows, a.columns)) return py::none();
        const Result<T> out({a.rows, b.rows});
        with_both(a, b, metric, [&](const Space<T>& left, const Space<T>& right, const Context& context) {
            cdist<T>(left, right, {out.data, a.rows, b.rows}, false, context);
        });
        return out.array;
    });
    bind_shortcut<Arg>(module, "small_pdist", []<class T>(Matrix<const T> rows, Arg name) -> py::object {
        const int metric = find_metric(name);
        if (metric < 0 || !is_small(0.5 * rows.rows * rows.rows, rows.columns)) return py::none();
        const Result<T> out({rows.rows * (rows.rows - 1) / 2});
        released([&](const Context& context) {
            pdist<T>(PlainRows<T>(rows, metric, nullptr, context).space(), out.data, false, context);
        });
        return out.array;
    });
    bind_shortcut<Arg, Arg>(
        module, "small_assign", []<class T>(Matrix<const T> rows, Arg other, Arg name) -> py::object {
            const Matrix<const T> centers = plain_matrix<T>(other, rows.columns);
            const int metric = find_metric(name);
            if (metric < 0 || !centers.data || !is_small(rows.rows * (centers.rows + 8.0), rows.columns))
                return py::none();
            const Result<Id> labels({rows.rows});
            const Result<T> distances({rows.rows});
            with_both(rows, centers, metric, [&](const Space<T>& from, const Space<T>& to, const Context& context) {
                nearest_items(from, to, labels.data, distances.data, context);
            });
            return py::make_tuple(labels.array, distances.array);
        });
}

bool is_short_text(py::handle text) { return PyUnicode_Check(text.ptr()) && PyUnicode_GET_LENGTH(text.ptr()) <= 64; }

/// Counts of edits are worked out as floats, and given as integers.
template <class T, class Out>
py::object compare_texts(const py::list& first, const py::list& second, StringMetric metric) {
    const auto a = encode_strings(first, "XA"), b = encode_strings(second, "XB");
    const StringSpace<T> left(as_strings(a.first, a.second), metric), right(as_strings(b.first, b.second), metric);
    const Result<Out> out({left.size(), right.size()});
    released([&](const Context& context) {
        cdist<T>(left, right, {reinterpret_cast<T*>(out.data), left.size(), right.size()}, std::is_integral_v<Out>,
                 context);
    });
    return out.array;
}

py::object small_string_cdist(Arg a, Arg b, Arg name, Arg n_jobs, Arg verbose) {
    const int metric = find_name(name, {"levenshtein", "jaro_winkler"});
    if (metric < 0 || !is_plain_run(n_jobs, verbose) || !PyList_CheckExact(a.ptr()) || !PyList_CheckExact(b.ptr()))
        return py::none();
    const auto first = py::reinterpret_borrow<py::list>(a), second = py::reinterpret_borrow<py::list>(b);
    const auto fits = [](const py::list& texts) {
        return !texts.empty() && texts.size() <= 1000 && std::all_of(texts.begin(), texts.end(), is_short_text);
    };
    if (!is_small(1.0 * first.size() * second.size(), 64) || !fits(first) || !fits(second)) return py::none();
    return metric == 0 ? compare_texts<float, Id>(first, second, StringMetric::kLevenshtein)
                       : compare_texts<double, double>(first, second, StringMetric::kJaroWinkler);
}

/// `given` is a tree that is already built over the rows, or None.
template <class T, class Work>
void search_rows(Matrix<const T> rows, Matrix<const T> queries, int metric, Arg given, Work work) {
    const SearchIndex<T>* tree = given.is_none() ? nullptr : &given.cast<const SearchIndex<T>&>();
    released([&](const Context& context) {
        std::optional<PlainRows<T>> own;
        std::unique_ptr<SearchIndex<T>> made;
        if (!tree) tree = (made = make_index(own.emplace(rows, metric, nullptr, context).space(), context)).get();
        if (!queries.data) return work(*tree, nullptr, context);
        const auto& indexed = static_cast<const DenseSpace<T>&>(tree->space());
        work(*tree, &PlainRows<T>(queries, metric, &indexed, context).space(), context);
    });
}

/// The number of queries of a search that is small, or else 0. With a tree, a few queries take at most milliseconds.
template <class T>
Index count_queries(Matrix<const T> rows, Matrix<const T> queries, Arg given, Arg tree) {
    const Index m = given.is_none() ? rows.rows : queries.rows;
    return is_small(1.0 * m * rows.rows / (!tree.is_none() && m <= 8 ? 256 : 1), rows.columns) ? m : 0;
}

void bind_searches(py::module_& module) {
    bind_shortcut<Arg, Arg, Arg, Arg>(
        module, "small_knn", []<class T>(Matrix<const T> rows, Arg tree, Arg other, Arg count, Arg name) -> py::object {
            const Matrix<const T> queries = plain_matrix<T>(other, rows.columns);
            const Index m = count_queries(rows, queries, other, tree),
                        k = as_count(count, std::min<Index>(rows.rows, 256));
            const int metric = find_metric(name);
            if (metric < 0 || !m || !k) return py::none();
            const Result<T> distances({m, k});
            const Result<Index> ids({m, k});
            search_rows(rows, queries, metric, tree,
                        [&](const SearchIndex<T>& index, const Space<T>* from, const Context& context) {
                            knn<T>(index, from, INFINITY, {distances.data, m, k}, {ids.data, m, k}, context);
                        });
            return py::make_tuple(distances.array, ids.array);
        });
    bind_shortcut<Arg, Arg, double, bool, Arg>(
        module, "small_within",
        []<class T>(Matrix<const T> rows, Arg tree, Arg other, double radius, bool listed, Arg name) -> py::object {
            const Matrix<const T> queries = plain_matrix<T>(other, rows.columns);
            const Index m = count_queries(rows, queries, other, tree);
            const int metric = find_metric(name);
            if (metric < 0 || !m) return py::none();
            std::vector<Index> counts(m), starts(m + 1);
            std::vector<Id> ids;
            std::vector<T> distances;
            search_rows(rows, queries, metric, tree,
                        [&](const SearchIndex<T>& index, const Space<T>* from, const Context& context) {
                            count_within(index, from, radius, 1, counts.data(), context);
                            if (!listed) return;
                            std::partial_sum(counts.begin(), counts.end(), &starts[1]);
                            ids.resize(starts[m]), distances.resize(starts[m]);
                            list_within(index, from, radius, starts.data(), ids.data(), distances.data(), context);
                        });
            if (!listed) return as_array(counts);
            return py::make_tuple(as_array(distances), as_array(ids),
                                  as_array(std::vector<Id>(starts.begin(), starts.end())));
        });
}

template <class T>
std::vector<Edge> span(const Space<T>& space, Index min_samples, const Context& context) {
    return spanning_tree(*make_index(space, context), MstAlgorithm::kBoruvka, {min_samples}, nullptr, context);
}

void bind_small_trees(py::module_& module) {
    bind_shortcut<Arg, Arg>(
        module, "small_spanning_tree", []<class T>(Matrix<const T> rows, Arg count, Arg name) -> py::object {
            const Index min_samples = as_count(count, rows.rows);
            const int metric = find_metric(name);
            if (metric < 0 || !min_samples || !is_small(1.0 * rows.rows * rows.rows, rows.columns)) return py::none();
            return from_edges<T>(released([&](const Context& context) {
                return span<T>(PlainRows<T>(rows, metric, nullptr, context).space(), min_samples, context);
            }));
        });
    bind_shortcut<Arg, Arg>(
        module, "small_linkage", []<class T>(Matrix<const T> rows, Arg method, Arg name) -> py::object {
            constexpr Linkage kMethods[] = {Linkage::kComplete, Linkage::kAverage,  Linkage::kWeighted,
                                            Linkage::kWard,     Linkage::kCentroid, Linkage::kMedian};
            const int metric = find_metric(name), place = find_name(method, {"complete", "average", "weighted", "ward",
                                                                             "centroid", "median", "single"});
            const Index n = rows.rows;
            const bool single = place == std::ssize(kMethods);
            if (place >= 3 && !single && (metric != CK_EUCLIDEAN || sizeof(T) < sizeof(double))) return py::none();
            // Square rows may be distances by mistake, which the long way points out.
            if (metric < 0 || place < 0 || n == rows.columns || !is_small(0.5 * n * n, rows.columns)) return py::none();
            const Result<double> matrix({n - 1, Index{4}});
            released([&](const Context& context) {
                const PlainRows<T> read(rows, metric, nullptr, context);
                merge_along(
                    single ? span<T>(read.space(), 1, context)
                           : link_in_matrix<T>(read.space(), single_items(n), {}, nullptr, kMethods[place], context),
                    {reinterpret_cast<Merge*>(matrix.data), std::size_t(n - 1)});
            });
            return matrix.array;
        });
}

/// The bounds that `range` gives as lists or tuples of Python's numbers.
bool read_range(Arg range, Span<double> bounds) {
    const auto holds = [](Arg given, std::size_t size) {
        return (PyList_CheckExact(given.ptr()) || PyTuple_CheckExact(given.ptr())) && py::len(given) == size;
    };
    const Index d = bounds.size() / 2;
    if (!holds(range, d)) return false;
    for (Index i = 0; i < 2 * d; ++i) {
        const Arg span = PySequence_Fast_GET_ITEM(range.ptr(), i % d);
        if (!holds(span, 2)) return false;
        PyObject* const value = PySequence_Fast_GET_ITEM(span.ptr(), i / d);
        int overflow = 0;
        if (!PyFloat_CheckExact(value) && !PyLong_CheckExact(value)) return false;
        bounds[i] =
            PyFloat_CheckExact(value) ? PyFloat_AS_DOUBLE(value) : PyLong_AsLongLongAndOverflow(value, &overflow);
        if (overflow) return false;
    }
    return true;
}

void bind_small_grid(py::module_& module) {
    bind_shortcut<Arg, Arg>(
        module, "small_grid_count", []<class T>(Matrix<const T> rows, Arg count, Arg range) -> py::object {
            const Index d = rows.columns, bins = as_count(count, 4096);
            if (!bins || d > 16 || !is_small(4.0 * rows.rows, d)) return py::none();
            std::vector<double> bounds = range.is_none() ? column_bounds(rows, Context(1)) : std::vector<double>(2 * d);
            if (!range.is_none() && !read_range(range, bounds)) return py::none();
            py::list edges(d);
            std::vector<Span<const double>> axes;
            for (Index f = 0; f < d; ++f) {
                const double low = bounds[f], high = bounds[d + f];
                if (!(low <= high && high - low < 1e38)) return py::none();
                const Result<double> axis({bins + 1});
                range.is_none() ? space_evenly<T>(low, high, axis.span())
                                : space_evenly<double>(low, high, axis.span());
                edges[f] = axis.array, axes.push_back(axis.span());
            }
            const CellCounts found = released([&](const Context& context) {
                const Grid grid(std::move(axes));
                insist(range.is_none() || std::isfinite(simd::typed<T>().extent(rows.data, rows.rows * d).largest));
                return count_cells(grid, rows, {}, context);
            });
            const Result<Index> counts({std::ssize(found.counts)});
            std::ranges::copy(found.counts, counts.data);
            return py::make_tuple(Array<Id>({counts.size, d}, found.cells.data()), counts.array, edges);
        });
}

}  // namespace

void bind_small_calls(py::module_& module) {
    bind_distances(module), bind_searches(module), bind_small_trees(module), bind_small_grid(module);
    module.def("small_string_cdist", small_string_cdist);
}

}  // namespace clusterkit::bindings
