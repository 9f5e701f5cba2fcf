// AVX2 with FMA.
#ifdef __x86_64__
#define CLUSTERKIT_VECTOR_BYTES 32
#include "simd/table.hpp"

constinit const clusterkit::simd::Kernels clusterkit::simd::avx2 = make_table("avx2");
#endif
