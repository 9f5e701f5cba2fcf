#include "partitional/genetic.hpp"

#include "assign/empty_clusters.hpp"
#include "assign/nearest.hpp"

namespace clusterkit {
namespace {

/// Gives empty clusters rows, as k-means does. Writes the means, and returns the squared error.
template <class T>
double evaluate(const Points<T>& points, Weights weights, Id* labels, Matrix<T> centers, const Context& context) {
    const Range rows{0, points.size()};
    ClusterSums<T> sums(points, weights, rows, labels, centers.rows, context);
    std::vector<Index> counts(centers.rows);
    std::vector<double> mean(centers.columns);
    const auto measure = [&] {
        double error = 0;
        for (Index j = 0; j < centers.rows; ++j) {
            if ((counts[j] = sums.count(j)) == 0) {
                points.copy_row(0, centers[j]);
                continue;
            }
            sums.mean(j, mean.data()), std::ranges::copy(mean, centers[j]);
            error += sums.scatter(j);
        }
        return error;
    };
    const double error = measure();
    if (std::ranges::count(counts, 0) == 0) return error;
    const Buffer<T> squares(points.size());
    squares_to_centers<T>(points, centers, labels, squares.data(), context);
    const std::vector<Move> moves = refill_empty_clusters(points, weights, labels, squares.data(), counts);
    for (const Move& move : moves) labels[move.row] = move.to;
    sums.apply(moves);
    return measure();
}

}  // namespace

void count_overlaps(Matrix<const Id> population, Span<const Mating> matings, Index k, double* tables,
                    const Context& context) {
    parallel_ranges(context, matings.size(), grain_for(2 * population.columns), [&](Range range, int) {
        for (Index child = range.begin; child < range.end; ++child) {
            const Id *const mother = population[matings[child].mother], *const father =
                                                                            population[matings[child].father];
            std::vector<Id> counts(k * k);
            for (Index i = 0; i < population.columns; ++i) ++counts[father[i] * k + mother[i]];
            std::ranges::copy(counts, tables + child * k * k);
        }
    });
}

template <class T>
void breed(const Points<T>& points, Weights weights, Matrix<const Id> population, const Brood& brood,
           Matrix<Id> children, double* errors, const Context& context) {
    const Index n = points.size(), k = brood.renamings.columns, d = points.dimension();
    parallel_for(context, children.rows, [&](Index child, int) {
        const auto [mother, father, cut] = brood.matings[child];
        Id* const labels = children[child];
        std::copy_n(population[mother], cut, labels);
        std::transform(population[father] + cut, population[father + 1], labels + cut,
                       [&](Id label) { return brood.renamings[child][label]; });
        for (const Id* change = brood.mutations.data; change < brood.mutations[brood.mutations.rows]; change += 3) {
            if (change[0] == child) labels[change[1]] = change[2];
        }
        const Context serial(1, [&](const char*, Index, Index) { context.check(); });
        const Buffer<T> means(k * d);
        const Matrix<T> centers{means.data(), k, d};
        errors[child] = evaluate(points, weights, labels, centers, serial);
        if (!brood.lloyd_step) return;
        nearest_centers<T>(points, Range{0, n}, centers, labels, nullptr, serial);
        errors[child] = evaluate(points, weights, labels, centers, serial);
    });
}

template void breed(const Points<float>&, Weights, Matrix<const Id>, const Brood&, Matrix<Id>, double*, const Context&);
template void breed(const Points<double>&, Weights, Matrix<const Id>, const Brood&, Matrix<Id>, double*,
                    const Context&);

}  // namespace clusterkit
