// SSE2 or NEON.
#define CLUSTERKIT_VECTOR_BYTES 16
#include "simd/table.hpp"

constinit const clusterkit::simd::Kernels clusterkit::simd::baseline = make_table("baseline");
