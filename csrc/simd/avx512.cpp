// AVX-512 with VNNI.
#ifdef __x86_64__
#define CLUSTERKIT_VECTOR_BYTES 64
#include "simd/table.hpp"

constinit const clusterkit::simd::Kernels clusterkit::simd::avx512 = make_table("avx512");
#endif
