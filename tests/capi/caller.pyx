"""Passes arrays to each function of the C API as they are, without the GIL, and returns the status."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t

from clusterkit.capi cimport *

METRICS = {
    "euclidean": CK_EUCLIDEAN, "sqeuclidean": CK_SQEUCLIDEAN, "cityblock": CK_CITYBLOCK, "chebyshev": CK_CHEBYSHEV,
    "cosine": CK_COSINE,
}


def start():
    ck_import()


def check(int status):
    ck_check(status)


cdef void* address(array) except? NULL:
    return NULL if array is None else <void*><size_t>array.ctypes.data


cdef ck_rows view(array):
    return ck_rows(address(array), array.shape[0], array.shape[1], {"f": CK_FLOAT32, "d": CK_FLOAT64}.get(array.dtype.char, 0))


def cdist(a, b, int metric, out):
    cdef ck_rows left = view(a), right = view(b)
    cdef void* to = address(out)
    with nogil:
        status = ck_cdist(left, right, metric, to, 0)
    return status


def pdist(rows, int metric, out):
    return ck_pdist(view(rows), metric, address(out), 0)


def assign(rows, centers, int metric, labels, distances):
    return ck_assign(view(rows), view(centers), metric, <int32_t*>address(labels), address(distances), 0)


def grid_count(rows, bins, edges, weights, cells, counts):
    cdef ptrdiff_t found = -1
    status = ck_grid_count(
        view(rows), <ptrdiff_t*>address(bins), <double*>address(edges), <double*>address(weights),
        <int32_t*>address(cells), <double*>address(counts), len(counts), &found, 0)
    return status, found


cdef class Index:
    cdef ck_index* index
    cdef readonly object rows, status

    def __init__(self, rows, int metric):
        self.rows, self.status = rows, ck_make_index(view(rows), metric, &self.index, 0)

    def __dealloc__(self):
        ck_free_index(self.index)

    def knn(self, queries, ptrdiff_t k, distances, ids):
        cdef ck_rows rows = view(self.rows if queries is None else queries)
        cdef ck_rows* asking = NULL if queries is None else &rows
        cdef void* out = address(distances)
        cdef ptrdiff_t* found = <ptrdiff_t*>address(ids)
        with nogil:
            status = ck_knn(self.index, asking, k, out, found, 0)
        return status

    def count_within(self, queries, double radius, counts):
        cdef ck_rows rows = view(queries)
        return ck_count_within(self.index, &rows, radius, <ptrdiff_t*>address(counts), 0)

    def radius_neighbors(self, queries, double radius, starts, ids, distances):
        cdef ck_rows rows = view(queries)
        return ck_radius_neighbors(
            self.index, &rows, radius, <ptrdiff_t*>address(starts), <ptrdiff_t*>address(ids), address(distances),
            len(ids), 0)

    def spanning_tree(self, ptrdiff_t min_samples, edges, weights):
        return ck_spanning_tree(self.index, min_samples, <ptrdiff_t*>address(edges), <double*>address(weights), 0)
