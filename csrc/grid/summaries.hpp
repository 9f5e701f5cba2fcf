#pragma once

#include <cmath>

#include "core/parallel.hpp"

namespace clusterkit {

/// Of an attribute in a cell. The sums are of the powers of the weighted deviations from the mean.
struct Summary {
    double mean = 0, squares = 0, cubes = 0, fourths = 0, least = INFINITY, greatest = -INFINITY;
};

/// Pools the parts of each group, for each attribute. A part is a `Summary`, or a plain value; one of weight 0 or of
/// a negative group is left out. Two passes, so that no digits cancel.
template <class Part>
void pool_summaries(Matrix<const Part> parts, Weights weights, const Id* groups, Matrix<Summary> out,
                    const Context& context) {
    const auto summary = [](const Part& part) -> Summary {
        if constexpr (std::is_same_v<Part, Summary>) {
            return part;
        } else {
            return {part, 0, 0, 0, part, part};
        }
    };
    parallel_for(context, parts.columns, [&](Index attribute, int) {
        std::vector<Summary> pooled(out.rows);
        std::vector<double> masses(out.rows);
        const auto for_parts = [&](auto visit) {
            for (Index i = 0; i < parts.rows; ++i) {
                if (groups[i] >= 0 && weights[i] > 0)
                    visit(pooled[groups[i]], summary(parts[i][attribute]), weights[i], groups[i]);
                if (i % 65536 == 0) context.check();
            }
        };
        for_parts([&](Summary& whole, const Summary& part, double weight, Id group) {
            whole.mean += (part.mean - whole.mean) * (weight / (masses[group] += weight));
            whole.least = std::min(whole.least, part.least), whole.greatest = std::max(whole.greatest, part.greatest);
        });
        for_parts([&](Summary& whole, const Summary& part, double weight, Id) {
            const double gap = part.mean - whole.mean, moment = weight * gap;
            whole.squares += part.squares + gap * moment;
            whole.cubes += part.cubes + gap * (3 * part.squares + gap * moment);
            whole.fourths += part.fourths + gap * (4 * part.cubes + gap * (6 * part.squares + gap * moment));
        });
        for (Index group = 0; group < out.rows; ++group) out[group][attribute] = pooled[group];
    });
}

}  // namespace clusterkit
