#include "capi/table.hpp"

#include <numeric>
#include <variant>

#include "assign/nearest.hpp"
#include "capi/plain_rows.hpp"
#include "cells/counting.hpp"
#include "core/machine.hpp"
#include "mst/spanning_tree.hpp"
#include "neighbors/queries.hpp"
#include "space/pairwise.hpp"
#include "space/rows.hpp"

namespace clusterkit {

template <class T>
struct IndexedRows {
    IndexedRows(Matrix<const T> given, int metric, const Context& context)
        : metric(metric), rows(given, metric, nullptr, context), tree(make_index(rows.space(), context)) {}

    int metric;
    PlainRows<T> rows;
    std::unique_ptr<SearchIndex<T>> tree;
};

}  // namespace clusterkit

struct ck_index {
    std::variant<std::monostate, clusterkit::IndexedRows<float>, clusterkit::IndexedRows<double>> typed;
};

namespace clusterkit {
namespace {

template <class Work>
int guarded(int threads, Work work) noexcept {
    try {
        work(Context(thread_count(threads)));
        return CK_OK;
    } catch (const Refusal& refusal) {
        return refusal.status;
    } catch (const std::bad_alloc&) {
        return CK_NO_MEMORY;
    } catch (...) {
        return CK_FAILED;
    }
}

template <class T>
Matrix<const T> as_matrix(const ck_rows& view) {
    insist(view.dtype == (sizeof(T) == 4 ? CK_FLOAT32 : CK_FLOAT64), CK_MISMATCH);
    insist(view.rows >= 0 && view.rows <= INT32_MAX && view.columns > 0 && view.columns <= INT32_MAX);
    insist((view.data || view.rows == 0) && reinterpret_cast<std::uintptr_t>(view.data) % alignof(T) == 0);
    return {static_cast<const T*>(view.data), view.rows, view.columns};
}

/// Runs `work(matrix, context)` in the rows' precision.
template <class Work>
int with_rows(const ck_rows& view, int threads, Work work) noexcept {
    return guarded(threads, [&](const Context& context) {
        insist(view.dtype == CK_FLOAT32 || view.dtype == CK_FLOAT64);
        view.dtype == CK_FLOAT32 ? work(as_matrix<float>(view), context) : work(as_matrix<double>(view), context);
    });
}

/// Runs `work(tree, queries, their number, context)` in the index's precision.
template <class Work>
int with_index(const ck_index* index, const ck_rows* view, int threads, Work work) noexcept {
    return guarded(threads, [&](const Context& context) {
        const auto run = [&]<class T>(const IndexedRows<T>& indexed) {
            std::optional<PlainRows<T>> queries;
            if (view) queries.emplace(as_matrix<T>(*view), indexed.metric, &indexed.rows.space(), context);
            const Space<T>* const space = view ? &queries->space() : nullptr;
            work(*indexed.tree, space, view ? view->rows : indexed.tree->size(), context);
        };
        insist(index);
        index->typed.index() == 1 ? run(std::get<1>(index->typed)) : run(std::get<2>(index->typed));
    });
}

template <class T>
T* output(void* pointer, Index size) {
    insist(pointer || size == 0);
    return static_cast<T*>(pointer);
}

const char* status_text(int status) {
    static constexpr const char* kTexts[] = {
        "No error.",
        "ck_import() has not been called.",
        "An argument is a null pointer, an unknown code, or a number out of its range.",
        "The two sets of rows differ in dtype or in their number of columns.",
        "The rows contain NaN or infinity.",
        "The distances would overflow or underflow the rows' dtype. Rescale the rows, or pass float64.",
        "A row is all zeros, so its cosine distance is undefined.",
        "The result is larger than the capacity of its buffers.",
        "There is not enough memory.",
        "The call failed.",
    };
    return status >= CK_OK && status <= CK_FAILED ? kTexts[status] : "The status is unknown.";
}

int api_cdist(ck_rows a, ck_rows b, int metric, void* out, int threads) {
    return with_rows(a, threads, [&]<class T>(Matrix<const T> rows, const Context& context) {
        const PlainRows<T> left(rows, metric, nullptr, context), right(as_matrix<T>(b), metric, &left.space(), context);
        cdist<T>(left.space(), right.space(), {output<T>(out, a.rows * b.rows), a.rows, b.rows}, false, context);
    });
}

int api_pdist(ck_rows view, int metric, void* out, int threads) {
    return with_rows(view, threads, [&]<class T>(Matrix<const T> rows, const Context& context) {
        T* const distances = output<T>(out, rows.rows * (rows.rows - 1));
        pdist<T>(PlainRows<T>(rows, metric, nullptr, context).space(), distances, false, context);
    });
}

int api_assign(ck_rows view, ck_rows centers, int metric, Id* labels, void* distances, int threads) {
    return with_rows(view, threads, [&]<class T>(Matrix<const T> rows, const Context& context) {
        insist(centers.rows > 0);
        const PlainRows<T> queries(rows, metric, nullptr, context);
        nearest_items<T>(queries.space(),
                         PlainRows<T>(as_matrix<T>(centers), metric, &queries.space(), context).space(),
                         output<Id>(labels, rows.rows), output<T>(distances, rows.rows), context);
    });
}

int api_make_index(ck_rows view, int metric, ck_index** out, int threads) {
    if (out) *out = nullptr;
    return with_rows(view, threads, [&]<class T>(Matrix<const T> rows, const Context& context) {
        insist(out && rows.rows > 0);
        auto index = std::make_unique<ck_index>();
        index->typed.emplace<IndexedRows<T>>(rows, metric, context);
        *out = index.release();
    });
}

int api_knn(const ck_index* index, const ck_rows* view, Index k, void* distances, Index* ids, int threads) {
    return with_index(
        index, view, threads,
        [&]<class T>(const SearchIndex<T>& tree, const Space<T>* queries, Index m, const Context& context) {
            insist(k > 0 && k <= tree.size());
            knn<T>(tree, queries, INFINITY, {output<T>(distances, m), m, k}, {output<Index>(ids, m), m, k}, context);
        });
}

int api_count_within(const ck_index* index, const ck_rows* view, double radius, Index* counts, int threads) {
    return with_index(index, view, threads,
                      [&](const auto& tree, const auto* queries, Index m, const Context& context) {
                          insist(radius >= 0);
                          count_within(tree, queries, radius, 1, output<Index>(counts, m), context);
                      });
}

int api_radius_neighbors(const ck_index* index, const ck_rows* view, double radius, Index* starts, Index* ids,
                         void* distances, Index capacity, int threads) {
    return with_index(
        index, view, threads,
        [&]<class T>(const SearchIndex<T>& tree, const Space<T>* queries, Index m, const Context& context) {
            insist(radius >= 0 && starts);
            starts[0] = 0;
            count_within(tree, queries, radius, 1, starts + 1, context);
            std::partial_sum(starts, starts + m + 1, starts);
            insist(starts[m] <= capacity, CK_TOO_SMALL);
            list_within(tree, queries, radius, starts, output<Index>(ids, starts[m]), output<T>(distances, starts[m]),
                        context);
        });
}

int api_spanning_tree(const ck_index* index, Index min_samples, Index* ends, double* weights, int threads) {
    return with_index(index, nullptr, threads, [&](const auto& tree, const auto*, Index n, const Context& context) {
        insist(min_samples > 0 && min_samples <= n && (n == 1 || (ends && weights)));
        for (const Edge& edge : spanning_tree(tree, MstAlgorithm::kBoruvka, {min_samples}, nullptr, context))
            *ends++ = edge.low, *ends++ = edge.high, *weights++ = edge.weight;
    });
}

int api_grid_count(ck_rows view, const Index* bins, const double* edges, const double* weights, Id* cells,
                   double* counts, Index capacity, Index* found, int threads) {
    return with_rows(view, threads, [&]<class T>(Matrix<const T> rows, const Context& context) {
        insist(bins && edges && found);
        std::vector<Span<const double>> axes;
        for (const Index count : Span<const Index>(bins, rows.columns)) {
            insist(count > 0 && count < INT32_MAX);
            for (Index i = 0; i < count; ++i) insist(edges[i] <= edges[i + 1]);
            axes.emplace_back(edges, count + 1), edges += count + 1;
        }
        for (Index i = 0; weights && i < rows.rows; ++i) insist(weights[i] >= 0 && weights[i] < 1e290);
        insist(std::isfinite(extent<T>({rows.data, rows[rows.rows]}, context).largest), CK_NOT_FINITE);
        const CellCounts result = count_cells(Grid(std::move(axes)), rows, {weights}, context);
        insist((*found = result.counts.size()) <= capacity, CK_TOO_SMALL);
        std::ranges::copy(result.cells, output<Id>(cells, *found));
        std::ranges::copy(result.counts, output<double>(counts, *found));
    });
}

}  // namespace

const ck_api c_api = {
    .version = CK_API_VERSION,
    .status_text = status_text,
    .cdist = api_cdist,
    .pdist = api_pdist,
    .assign = api_assign,
    .make_index = api_make_index,
    .free_index = [](ck_index* index) { delete index; },
    .knn = api_knn,
    .count_within = api_count_within,
    .radius_neighbors = api_radius_neighbors,
    .spanning_tree = api_spanning_tree,
    .grid_count = api_grid_count,
};

}  // namespace clusterkit
