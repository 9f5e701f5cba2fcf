/* clusterkit's kernels, for C and C++ extensions of Python. `clusterkit.get_include()` gives this file's folder.
 *
 * Call ck_import() once, with the GIL, in each file that includes this. The other functions need no GIL, and any number
 * of threads may call them at once. They return a ck_status; after an error, the outputs are unspecified.
 *
 * The caller owns every buffer. Arrays are C-ordered and aligned, and no output overlaps an input. Distances have the
 * dtype of the rows. Ties go to the lowest row, and radii are inclusive. `threads` is as `n_jobs` is in Python, with 0
 * for None, and never changes a result. */
#ifndef CLUSTERKIT_H
#define CLUSTERKIT_H

#include <Python.h>

#include "clusterkit_api.h"

static const ck_api* ck_table;

/* Returns 0, or -1 with an ImportError set, as when the installed clusterkit is older than this header. */
static inline int ck_import(void) {
    const ck_api* table = (const ck_api*)PyCapsule_Import(CK_CAPSULE, 0);
    if (!table) return -1;
    if (table->version < CK_API_VERSION) {
        PyErr_Format(PyExc_ImportError, "This module needs version %d of clusterkit's C API, but %d is installed.",
                     CK_API_VERSION, table->version);
        return -1;
    }
    ck_table = table;
    return 0;
}

/* A sentence on a status, which is never freed. */
static inline const char* ck_status_text(int status) {
    return ck_table ? ck_table->status_text(status) : "ck_import() has not been called.";
}

/* Returns 0 for CK_OK. Otherwise it sets a MemoryError or a ValueError and returns -1. It needs the GIL. */
static inline int ck_check(int status) {
    if (status == CK_OK) return 0;
    PyErr_SetString(status == CK_NO_MEMORY ? PyExc_MemoryError : PyExc_ValueError, ck_status_text(status));
    return -1;
}

static inline ck_rows ck_floats(const float* data, ptrdiff_t rows, ptrdiff_t columns) {
    const ck_rows view = {data, rows, columns, CK_FLOAT32};
    return view;
}

static inline ck_rows ck_doubles(const double* data, ptrdiff_t rows, ptrdiff_t columns) {
    const ck_rows view = {data, rows, columns, CK_FLOAT64};
    return view;
}

#define CK_CALL(call) (ck_table ? ck_table->call : (int)CK_NOT_IMPORTED)

/* out[i * b.rows + j] = the distance from row i of a to row j of b. */
static inline int ck_cdist(ck_rows a, ck_rows b, int metric, void* out, int threads) {
    return CK_CALL(cdist(a, b, metric, out, threads));
}

/* The n (n - 1) / 2 distances of the pairs i < j, in order of i and then j. */
static inline int ck_pdist(ck_rows rows, int metric, void* out, int threads) {
    return CK_CALL(pdist(rows, metric, out, threads));
}

/* Each row's nearest centre, and its distance. */
static inline int ck_assign(ck_rows rows, ck_rows centers, int metric, int32_t* labels, void* distances, int threads) {
    return CK_CALL(assign(rows, centers, metric, labels, distances, threads));
}

/* Makes an index of at least one row. It borrows the rows, which must stay as they are until ck_free_index. */
static inline int ck_make_index(ck_rows rows, int metric, ck_index** index, int threads) {
    return CK_CALL(make_index(rows, metric, index, threads));
}

/* Takes NULL too. */
static inline void ck_free_index(ck_index* index) {
    if (ck_table) ck_table->free_index(index);
}

/* The k nearest rows to each query, nearest first. Here and below, NULL queries are the indexed rows themselves. */
static inline int ck_knn(const ck_index* index, const ck_rows* queries, ptrdiff_t k, void* distances, ptrdiff_t* ids,
                         int threads) {
    return CK_CALL(knn(index, queries, k, distances, ids, threads));
}

/* How many rows are within the radius of each query. */
static inline int ck_count_within(const ck_index* index, const ck_rows* queries, double radius, ptrdiff_t* counts,
                                  int threads) {
    return CK_CALL(count_within(index, queries, radius, counts, threads));
}

/* Those rows in CSR form: query i has the places from starts[i] up to starts[i + 1], by rising id. `ids` and
 * `distances` have room for `capacity`. Under CK_TOO_SMALL, `starts` is complete, and its last value is the room
 * needed. */
static inline int ck_radius_neighbors(const ck_index* index, const ck_rows* queries, double radius, ptrdiff_t* starts,
                                      ptrdiff_t* ids, void* distances, ptrdiff_t capacity, int threads) {
    return CK_CALL(radius_neighbors(index, queries, radius, starts, ids, distances, capacity, threads));
}

/* The n - 1 edges of a minimum spanning tree by rising weight, each as its lower row and its higher. Above 1,
 * `min_samples` makes the weights mutual reachabilities. */
static inline int ck_spanning_tree(const ck_index* index, ptrdiff_t min_samples, ptrdiff_t* edges, double* weights,
                                   int threads) {
    return CK_CALL(spanning_tree(index, min_samples, edges, weights, threads));
}

/* The occupied cells of a grid in lexicographic order, each as a bin for every column, and their counts. Column f has
 * bins[f] bins, and its bins[f] + 1 edges follow those of the column before. Rows outside are not counted. `weights`
 * may be NULL. `found` gets the number of cells, also under CK_TOO_SMALL; a capacity of one cell a row is always
 * enough. */
static inline int ck_grid_count(ck_rows rows, const ptrdiff_t* bins, const double* edges, const double* weights,
                                int32_t* cells, double* counts, ptrdiff_t capacity, ptrdiff_t* found, int threads) {
    return CK_CALL(grid_count(rows, bins, edges, weights, cells, counts, capacity, found, threads));
}

#undef CK_CALL
#endif
