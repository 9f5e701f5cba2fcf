#include "assign/components.hpp"

#include "assign/nearest.hpp"
#include "bindings/bindings.hpp"
#include "model/shells.hpp"
#include "model/units.hpp"
#include "partitional/balance.hpp"
#include "partitional/genetic.hpp"
#include "partitional/kmeans_1d.hpp"
#include "partitional/linked_groups.hpp"

namespace clusterkit::bindings {
namespace {

template <class T>
T* as_writable(std::optional<Array<T>>& array, Index size) {
    return as_optional(array, size) ? array->mutable_data() : nullptr;
}

Span<const Mating> as_matings(const Array<Id>& array) {
    const Matrix<const Id> lines = as_matrix(array);
    require(lines.columns == 3, "a mating is two parents and a cut");
    return {reinterpret_cast<const Mating*>(lines.data), std::size_t(lines.rows)};
}

template <class T>
void bind_rounds(py::module_& module) {
    module.def("assign_to_components", [](const Points<T>& points, const OptionalWeights& weights,
                                          const Components& components, Rule rule, double fuzzifier,
                                          std::optional<Array<double>>& memberships, const Run& run) {
        require(components.dimension() == points.dimension(), "the components do not match the rows");
        const Index n = points.size(), k = components.size();
        const Result<Id> labels({n});
        const Result<double> costs({n});
        const Round round{k, &components, rule, fuzzifier, labels.data, costs.data, as_writable(memberships, n * k)};
        const Weights by_row{as_optional(weights, n)};
        const RoundResult result =
            without_gil(run, [&](const Context& context) { return run_round(points, by_row, round, context); });
        return py::make_tuple(result.objective, labels.array, costs.array);
    });
    module.def("gather_moments", [](const Points<T>& points, const OptionalWeights& weights,
                                    const Components* components, Rule rule, double fuzzifier,
                                    std::optional<Array<Id>>& labels, Order order, const Array<double>& array,
                                    const Lift* lift, const Components* previous, double tolerance, const Run& run) {
        const Matrix<const double> anchors = as_centers(array, points.dimension());
        const Index n = points.size(), k = anchors.rows, width = lift ? lift->width() : anchors.columns;
        for (const Components* each : {components, previous})
            require(!each || (each->size() == k && each->dimension() == anchors.columns),
                    "the components do not match");
        require(components || (labels && rule == Rule::kCheapest && all_within(*labels, -1, k)),
                "a label is out of range");
        const Result<double> masses({k}), sums({k, width});
        const Result<double> second(order == Order::kProducts ? std::vector{k, width, width}
                                                              : std::vector{k, order == Order::kSquares ? width : 0});
        const Round round{k,           components, rule,        fuzzifier,    as_writable(labels, n),
                          nullptr,     nullptr,    order,       anchors.data, lift,
                          masses.data, sums.data,  second.data, previous,     tolerance};
        const Weights by_row{as_optional(weights, n)};
        const RoundResult result =
            without_gil(run, [&](const Context& context) { return run_round(points, by_row, round, context); });
        return py::make_tuple(result.objective, result.settled, masses.array, sums.array, second.array);
    });
    module.def("squares_to_centers", [](const Points<T>& points, const Array<T>& array, const Array<Id>& labels,
                                        const Run& run) {
        const Matrix<const T> centers = as_centers(array, points.dimension());
        require(labels.size() == points.size() && all_within(labels, 0, centers.rows), "a label is out of range");
        const Result<T> squares({points.size()});
        without_gil(run, [&](const Context& context) {
            squares_to_centers(points, centers, labels.data(), squares.data, context);
        });
        return squares.array;
    });
    module.def("train_units", [](const Points<T>& points, const OptionalWeights& weights, const Array<Id>& rows,
                                 Array<double>& array, Array<double>& wins, std::pair<double, double> rate,
                                 bool conscience, const OptionalWeights& positions, std::pair<double, double> sigma,
                                 const Run& run) {
        const Matrix<double> units = as_output(array, as_centers(array, points.dimension()).rows, points.dimension());
        require(wins.size() == units.rows && all_within(rows, 0, points.size()), "the wins or the rows do not match");
        const Training training{{rows.data(), rows.size()},
                                {as_optional(weights, points.size())},
                                {rate.first, rate.second},
                                wins.mutable_data(),
                                conscience,
                                as_optional(positions, 2 * units.rows),
                                {sigma.first, sigma.second}};
        without_gil(run, [&](const Context& context) { train_units(points, training, units, context); });
    });
    module.def("breed", [](const Points<T>& points, const OptionalWeights& weights, const Array<Id>& parents,
                           const Array<Id>& matings, const Array<Id>& renamings, const Array<Id>& mutations,
                           bool lloyd_step, Array<Id>& out, const Run& run) {
        const Matrix<const Id> population = as_matrix(parents);
        const Brood brood{as_matings(matings), as_matrix(renamings), as_matrix(mutations), lloyd_step};
        require(population.columns == points.size() && brood.mutations.columns == 3, "the brood does not match");
        const Matrix<Id> children = as_output(out, brood.matings.size(), points.size());
        const Result<double> errors({children.rows});
        const Weights by_row{as_optional(weights, points.size())};
        without_gil(run, [&](const Context& context) {
            breed(points, by_row, population, brood, children, errors.data, context);
        });
        return errors.array;
    });
    module.def("count_below", [](const Array<double>& breaks, const Array<T>& values, const Run& run) {
        const Result<Id> counts({values.size()});
        without_gil(
            run, [&](const Context& context) { count_below(as_span(breaks), as_span(values), counts.data, context); });
        return counts.array;
    });
    module.def("assign_within_bounds",
               [](const Points<T>& points, const Array<Id>& rows, const Array<T>& array, const Array<Index>& least,
                  const Array<Index>& most, Array<double>& prices, const Run& run) {
                   const Matrix<const T> centers = as_centers(array, points.dimension());
                   require(least.size() == centers.rows && most.size() == centers.rows &&
                               prices.size() == centers.rows && all_within(rows, 0, points.size()),
                           "the bounds or the rows do not match");
                   const Result<Id> labels({rows.size()});
                   without_gil(run, [&, out = prices.mutable_data()](const Context& context) {
                       assign_within_bounds(points, {rows.data(), rows.size()}, centers, {least.data(), most.data()},
                                            out, labels.data, context);
                   });
                   return labels.array;
               });
}

}  // namespace

void bind_components(py::module_& module) {
    py::enum_<Rule>(module, "Rule")
        .value("CHEAPEST", Rule::kCheapest)
        .value("SOFTMAX", Rule::kSoftmax)
        .value("FUZZY", Rule::kFuzzy);
    py::enum_<Order>(module, "Order")
        .value("MEANS", Order::kMeans)
        .value("SQUARES", Order::kSquares)
        .value("PRODUCTS", Order::kProducts);
    py::class_<Components>(module, "Components")
        .def(py::init([](const Array<double>& array, const OptionalWeights& factors, const OptionalWeights& scales,
                         const OptionalWeights& offsets, const OptionalWeights& radii) {
            const Matrix<const double> centers = as_matrix(array);
            const Index k = centers.rows, d = centers.columns;
            require(k > 0 && d > 0, "there are no components");
            const Shape shape = !factors ? Shape::kRound : factors->ndim() == 2 ? Shape::kDiagonal : Shape::kTriangular;
            return Components(centers, shape, as_optional(factors, shape == Shape::kDiagonal ? k * d : k * d * d),
                              as_optional(scales, k), as_optional(offsets, k), as_optional(radii, k));
        }));
    py::class_<Lift>(module, "Lift", py::dynamic_attr());
    module.def(
        "shell_lift", [](const Array<double>& array, const OptionalWeights& factors, const Array<double>& radii) {
            const Matrix<const double> centers = as_matrix(array);
            require(radii.size() == centers.rows, "the radii do not match the centres");
            return borrowing<Lift>(std::make_unique<ShellLift>(
                                       centers, as_optional(factors, array.size() * centers.columns), radii.data()),
                                   array, factors, radii);
        });
    bind_rounds<double>(module), bind_rounds<float>(module);

    module.def("count_overlaps", [](const Array<Id>& parents, const Array<Id>& array, Index k, const Run& run) {
        const Matrix<const Id> population = as_matrix(parents);
        const Span<const Mating> matings = as_matings(array);
        const Result<double> tables({std::ssize(matings), k, k});
        without_gil(run, [&](const Context& context) { count_overlaps(population, matings, k, tables.data, context); });
        return tables.array;
    });
    module.def("place_groups", [](const Array<double>& costs, const Array<Index>& sizes, const Array<Id>& rivals,
                                  const Array<std::int64_t>& starts, Index least, Index most, Index free_rows,
                                  bool gently, Index sweeps, std::uint32_t seed, Array<Id>& labels, const Run& run) {
        const Index n = sizes.size();
        const LinkedGroups groups{
            as_matrix(costs), sizes.data(), {nullptr, rivals.data(), starts.data(), n, n}, least, most, free_rows};
        require(groups.costs.rows == n && starts.size() == n + 1 && labels.size() == n, "the groups do not match");
        const Result<double> strain({n});
        const bool placed = without_gil(run, [&, out = labels.mutable_data()](const Context& context) {
            return place_groups(groups, gently, sweeps, seed, out, strain.data, context);
        });
        return py::make_tuple(placed, strain.array);
    });
    module.def("kmeans_1d", [](const Array<double>& values, const OptionalWeights& weights, Index k, const Run& run) {
        require(values.size() > 0 && k > 0, "there are no values or no clusters");
        const Weights by_row{as_optional(weights, values.size())};
        const Runs runs =
            without_gil(run, [&](const Context& context) { return kmeans_1d(as_span(values), by_row, k, context); });
        return py::make_tuple(as_array(runs.ends), as_array(runs.means), runs.squared_error);
    });
}

}  // namespace clusterkit::bindings
