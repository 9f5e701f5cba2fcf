/* The binary interface behind clusterkit.h. Later versions only append to the enumerations and to the table, so a
 * module that was built against one version runs with every later one. */
#ifndef CLUSTERKIT_API_H
#define CLUSTERKIT_API_H

#include <stddef.h>
#include <stdint.h>

#define CK_API_VERSION 1
#define CK_CAPSULE "clusterkit._clusterkit_native.C_API"

enum ck_status {
    CK_OK,
    CK_NOT_IMPORTED,
    CK_BAD_ARGUMENT, /* A null pointer, an unknown code, or a number out of its range. */
    CK_MISMATCH,     /* Two sets of rows differ in dtype or in their number of columns. */
    CK_NOT_FINITE,
    CK_OUT_OF_RANGE, /* The distances would overflow or underflow the rows' dtype. */
    CK_NO_DIRECTION, /* A row of zeros under CK_COSINE. */
    CK_TOO_SMALL,    /* The result exceeds the given capacity. */
    CK_NO_MEMORY,
    CK_FAILED
};

enum ck_dtype { CK_FLOAT32 = 1, CK_FLOAT64 };

enum ck_metric { CK_EUCLIDEAN, CK_SQEUCLIDEAN, CK_CITYBLOCK, CK_CHEBYSHEV, CK_COSINE };

typedef struct {
    const void* data;
    ptrdiff_t rows, columns;
    int dtype;
} ck_rows;

typedef struct ck_index ck_index;

typedef struct {
    int version;
    const char* (*status_text)(int);
    int (*cdist)(ck_rows, ck_rows, int, void*, int);
    int (*pdist)(ck_rows, int, void*, int);
    int (*assign)(ck_rows, ck_rows, int, int32_t*, void*, int);
    int (*make_index)(ck_rows, int, ck_index**, int);
    void (*free_index)(ck_index*);
    int (*knn)(const ck_index*, const ck_rows*, ptrdiff_t, void*, ptrdiff_t*, int);
    int (*count_within)(const ck_index*, const ck_rows*, double, ptrdiff_t*, int);
    int (*radius_neighbors)(const ck_index*, const ck_rows*, double, ptrdiff_t*, ptrdiff_t*, void*, ptrdiff_t, int);
    int (*spanning_tree)(const ck_index*, ptrdiff_t, ptrdiff_t*, double*, int);
    int (*grid_count)(ck_rows, const ptrdiff_t*, const double*, const double*, int32_t*, double*, ptrdiff_t, ptrdiff_t*,
                      int);
} ck_api;

#endif
