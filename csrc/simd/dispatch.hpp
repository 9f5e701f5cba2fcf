#pragma once

#include <vector>

#include "simd/kernels.hpp"

namespace clusterkit::simd {

/// The tables that this CPU can run, the widest last.
std::vector<const Kernels*> runnable();

}  // namespace clusterkit::simd
