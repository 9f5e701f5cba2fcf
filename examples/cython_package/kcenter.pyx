"""Greedy k-centre clustering (Gonzalez, 1985) that strays cannot draw, on clusterkit's kernels and without the GIL."""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t

from clusterkit.capi cimport (
    CK_EUCLIDEAN, CK_OK, ck_assign, ck_cdist, ck_check, ck_count_within, ck_doubles, ck_free_index, ck_import, ck_index,
    ck_make_index, ck_rows,
)

ck_import()


def k_center(const double[:, ::1] X, ptrdiff_t k, double radius, ptrdiff_t min_samples=5):
    """The centres and the labels. Each centre is the row farthest from those before, among the rows that have
    `min_samples` within `radius`.
    """
    if k < 1 or X.shape[0] == 0 or X.shape[1] == 0:
        raise ValueError("k must be positive, and X must not be empty.")
    cdef ck_rows rows = ck_doubles(&X[0, 0], X.shape[0], X.shape[1])
    cdef double[:, ::1] centers = np.empty((k, rows.columns))
    cdef double[::1] gaps = np.empty(rows.rows), line = np.empty(rows.rows)
    cdef ptrdiff_t[::1] counts = np.empty(rows.rows, np.intp)
    cdef int32_t[::1] labels = np.empty(rows.rows, np.int32)
    cdef ptrdiff_t i, j, farthest
    cdef int status
    with nogil:
        status = count_neighbors(rows, radius, &counts[0])
        for i in range(rows.rows):
            gaps[i] = INFINITY if status == CK_OK and counts[i] >= min_samples else -1
        for j in range(k if status == CK_OK else 0):
            farthest = 0
            for i in range(rows.rows):
                farthest = i if gaps[i] > gaps[farthest] else farthest
            centers[j, :] = X[farthest]
            status = status or ck_cdist(rows, ck_doubles(&centers[j, 0], 1, rows.columns), CK_EUCLIDEAN, &line[0], 0)
            for i in range(rows.rows):
                gaps[i] = min(gaps[i], line[i])
        status = status or ck_assign(
            rows, ck_doubles(&centers[0, 0], k, rows.columns), CK_EUCLIDEAN, &labels[0], &line[0], 0
        )
    ck_check(status)
    return np.asarray(centers), np.asarray(labels)


cdef int count_neighbors(ck_rows rows, double radius, ptrdiff_t* counts) noexcept nogil:
    cdef ck_index* index = NULL
    cdef int status = ck_make_index(rows, CK_EUCLIDEAN, &index, 0) or ck_count_within(index, NULL, radius, counts, 0)
    ck_free_index(index)
    return status
