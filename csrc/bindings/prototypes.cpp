#include "categorical/prototypes.hpp"

#include "bindings/meeting.hpp"
#include "partitional/medoids.hpp"
#include "space/pairwise.hpp"

namespace clusterkit::bindings {
namespace {

using OptionalIds = std::optional<Array<Id>>;

template <class T>
Selection as_selection(const OptionalIds& ids, const Space<T>& space) {
    if (!ids) return Range{0, space.size()};
    require(ids->size() > 0 && all_within(*ids, 0, space.size()), "a row is out of range");
    return {ids->data(), ids->size()};
}

/// Binds `search(space, problem, extras..., context)`, which may write the candidates and the medoids.
template <class T, class... Extras, class Search>
void bind_search(py::module_& module, const char* name, Search search) {
    module.def(name, [=](const Space<T>& space, const OptionalIds& items, const OptionalWeights& weights,
                         Array<Id>& candidates, Array<Id>& medoids, Extras... extras, const Run& run) {
        require(as_selection<T>(medoids, space).size() <= as_selection<T>(candidates, space).size(),
                "there are too few candidates");
        const MedoidProblem problem{as_selection(items, space),
                                    {as_optional(weights, space.size())},
                                    {candidates.mutable_data(), std::size_t(candidates.size())},
                                    {medoids.mutable_data(), std::size_t(medoids.size())}};
        return without_gil(
            run, [&](const Context& context) { return search(space, problem, extras..., context); }, space.threaded());
    });
}

template <class T>
void bind_medoids(py::module_& module) {
    bind_search<T>(module, "build_medoids", build_medoids<T>);
    bind_search<T, Index>(module, "swap_best", swap_best<T>);
    bind_search<T, Index>(module, "swap_eagerly", swap_eagerly<T>);
    bind_search<T, const Array<Id>&, Index>(module, "swap_at_random",
                                            [](const Space<T>& space, const MedoidProblem& problem,
                                               const Array<Id>& offsets, Index patience, const Context& context) {
                                                require(offsets.size() == std::ssize(problem.candidates),
                                                        "each candidate needs an offset");
                                                swap_at_random(space, problem, offsets.data(), patience, context);
                                            });
    module.def("nearest_among",
               [](const Space<T>& queries, const Space<T>& space, const Array<Id>& groups, const Run& run) {
                   check_comparable(space, &queries);
                   const Selection items = as_selection<T>(groups, space);
                   const Index size = items.size() / groups.shape(0);
                   const Result<Id> places({queries.size()});
                   const Result<T> distances({queries.size()});
                   without_gil(
                       run,
                       [&](const Context& context) {
                           context.begin("assigning", queries.size());
                           scan_nearest_group(queries, space, items, size, places.data, distances.data, context);
                       },
                       space.threaded());
                   return py::make_tuple(places.array, distances.array);
               });
    module.def("distance_sums",
               [](const Space<T>& space, const Array<Id>& chosen, const OptionalWeights& weights, const Run& run) {
                   const Selection items = as_selection<T>(chosen, space);
                   const Weights by_place{as_optional(weights, items.size())};
                   const Result<double> sums({items.size()});
                   without_gil(
                       run, [&](const Context& context) { distance_sums(space, items, by_place, sums.data, context); },
                       space.threaded());
                   return sums.array;
               });
}

Prototypes as_prototypes(const MixedPoints& points, Array<std::int16_t>& codes, Array<double>& numbers) {
    const Index k = as_matrix(codes).rows;
    require(k > 0 && std::all_of(codes.data(), codes.data() + codes.size(), [](int code) { return code >= 0; }),
            "a centre is missing");
    return {as_output(codes, k, points.categorical()), as_output(numbers, k, points.numeric())};
}

}  // namespace

void bind_prototypes(py::module_& module) {
    bind_medoids<double>(module), bind_medoids<float>(module);
    using Codes = Array<std::int16_t>;
    py::class_<MixedPoints>(module, "MixedPoints")
        .def(py::init([](const Codes& code_array, const Array<double>& number_array, double gamma, const Run& run) {
            const Matrix<const std::int16_t> codes = as_matrix(code_array);
            const Matrix<const double> numbers = as_matrix(number_array);
            require(codes.columns == numbers.columns && codes.columns > 0 && codes.rows <= INT16_MAX,
                    "the columns do not match");
            return without_gil(run,
                               [&](const Context& context) { return MixedPoints(codes, numbers, gamma, context); });
        }))
        .def("assign",
             [](const MixedPoints& points, Codes& codes, Array<double>& numbers, const Run& run) {
                 const Prototypes centers = as_prototypes(points, codes, numbers);
                 const Result<Id> labels({points.size()});
                 without_gil(run, [&](const Context& context) { points.assign(centers, labels.data, context); });
                 return labels.array;
             })
        .def("seed",
             [](const MixedPoints& points, Codes& codes, Array<double>& numbers, const OptionalWeights& weights,
                const Array<double>& array, const Run& run) {
                 const Prototypes centers = as_prototypes(points, codes, numbers);
                 const Matrix<const double> draws = as_matrix(array);
                 const Weights by_row{as_optional(weights, points.size())};
                 require(draws.rows == centers.codes.rows && draws.columns > 0, "each centre needs draws");
                 without_gil(run, [&](const Context& context) { points.seed(draws, by_row, centers, context); });
             })
        .def("lloyd", [](const MixedPoints& points, Codes& codes, Array<double>& numbers,
                         const OptionalWeights& weights, Index max_steps, const Run& run) {
            const Prototypes centers = as_prototypes(points, codes, numbers);
            const Weights by_row{as_optional(weights, points.size())};
            const Result<Id> labels({points.size()});
            const auto [cost, steps] = without_gil(run, [&](const Context& context) {
                return points.lloyd(centers, by_row, max_steps, labels.data, context);
            });
            return py::make_tuple(labels.array, cost, steps);
        });
}

}  // namespace clusterkit::bindings
