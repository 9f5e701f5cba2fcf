# clusterkit's kernels for Cython. include/clusterkit.h gives each function's contract.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t

cdef extern from "clusterkit.h":
    int ck_import() except -1
    int ck_check(int status) except -1

cdef extern from "clusterkit.h" nogil:
    enum: CK_API_VERSION

    enum ck_status:
        CK_OK, CK_NOT_IMPORTED, CK_BAD_ARGUMENT, CK_MISMATCH, CK_NOT_FINITE, CK_OUT_OF_RANGE, CK_NO_DIRECTION
        CK_TOO_SMALL, CK_NO_MEMORY, CK_FAILED

    enum ck_dtype:
        CK_FLOAT32, CK_FLOAT64

    enum ck_metric:
        CK_EUCLIDEAN, CK_SQEUCLIDEAN, CK_CITYBLOCK, CK_CHEBYSHEV, CK_COSINE

    ctypedef struct ck_rows:
        const void* data
        ptrdiff_t rows
        ptrdiff_t columns
        int dtype

    ctypedef struct ck_index:
        pass

    const char* ck_status_text(int status)
    ck_rows ck_floats(const float* data, ptrdiff_t rows, ptrdiff_t columns)
    ck_rows ck_doubles(const double* data, ptrdiff_t rows, ptrdiff_t columns)

    int ck_cdist(ck_rows a, ck_rows b, int metric, void* out, int threads)
    int ck_pdist(ck_rows rows, int metric, void* out, int threads)
    int ck_assign(ck_rows rows, ck_rows centers, int metric, int32_t* labels, void* distances, int threads)

    int ck_make_index(ck_rows rows, int metric, ck_index** index, int threads)
    void ck_free_index(ck_index* index)
    int ck_knn(const ck_index* index, const ck_rows* queries, ptrdiff_t k, void* distances, ptrdiff_t* ids, int threads)
    int ck_count_within(const ck_index* index, const ck_rows* queries, double radius, ptrdiff_t* counts, int threads)
    int ck_radius_neighbors(
        const ck_index* index, const ck_rows* queries, double radius, ptrdiff_t* starts, ptrdiff_t* ids,
        void* distances, ptrdiff_t capacity, int threads)
    int ck_spanning_tree(const ck_index* index, ptrdiff_t min_samples, ptrdiff_t* edges, double* weights, int threads)

    int ck_grid_count(
        ck_rows rows, const ptrdiff_t* bins, const double* edges, const double* weights, int32_t* cells, double* counts,
        ptrdiff_t capacity, ptrdiff_t* found, int threads)
