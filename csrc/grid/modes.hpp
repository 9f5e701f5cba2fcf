#pragma once

#include "core/context.hpp"

namespace clusterkit {

/// Gives each of some sorted cells its mode: the first cell of the plateau that it climbs to, by fullest neighbours.
///
/// From the highest saddle down, a mode joins a higher one if the saddle reaches `ratio` of its count, or lies less
/// than `significance` standard errors below it.
void climb_to_modes(Matrix<const Id> cells, const double* counts, double ratio, double significance, Id* modes,
                    const Context& context);

}  // namespace clusterkit
