#include "bindings/meeting.hpp"
#include "neighbors/queries.hpp"
#include "space/precomputed.hpp"

namespace clusterkit::bindings {
namespace {

template <class T>
Index query_count(const SearchIndex<T>& index, const Space<T>* queries) {
    check_comparable(index.space(), queries);
    return queries ? queries->size() : index.size();
}

template <class T, class Column>
void bind_listing(py::module_& module) {
    module.def("list_within", [](const SearchIndex<T>& index, const Space<T>* queries, double radius,
                                 const Array<Index>& starts, Array<Column>& ids, Array<T>& distances, const Run& run) {
        require(starts.size() == query_count(index, queries) + 1 && ids.size() == starts.data()[starts.size() - 1] &&
                    ids.size() == distances.size(),
                "the arrays have the wrong lengths");
        without_gil(
            run,
            [&, from = starts.data(), columns = ids.mutable_data(), out = distances.mutable_data()](
                const Context& context) { list_within(index, queries, radius, from, columns, out, context); },
            index.space().threaded());
    });
}

template <class T>
void bind_index(py::module_& module) {
    py::class_<SearchIndex<T>>(module, with_bits<T>("Index").c_str(), py::dynamic_attr())
        .def_property_readonly("pair_count", [](const SearchIndex<T>& index) {
            const auto* const graph = dynamic_cast<const GraphSpace<T>*>(&index.space());
            return graph ? graph->graph().starts[index.size()] / 2 : index.size() * (index.size() - 1) / 2;
        });
    module.def("make_index", [](const Space<T>& space, const Run& run) {
        require(space.size() > 0, "the space is empty");
        return borrowing(without_gil(
                             run, [&](const Context& context) { return make_index(space, context); }, space.threaded()),
                         py::cast(&space));
    });
    module.def("knn", [](const SearchIndex<T>& index, const Space<T>* queries, Index k, double radius, const Run& run) {
        require(k > 0, "k must be positive");
        const Index n = query_count(index, queries);
        const Result<T> distances({n, k});
        const Result<Index> ids({n, k});
        without_gil(
            run,
            [&](const Context& context) {
                knn<T>(index, queries, radius, {distances.data, n, k}, {ids.data, n, k}, context);
            },
            index.space().threaded());
        return py::make_tuple(distances.array, ids.array);
    });
    module.def("count_within", [](const SearchIndex<T>& index, const Space<T>* queries, double radius, Index step,
                                  const Run& run) {
        const Result<Index> counts({query_count(index, queries)});
        if (step > 1) std::ranges::fill(counts.span(), 0);
        without_gil(
            run, [&](const Context& context) { count_within(index, queries, radius, step, counts.data, context); },
            index.space().threaded());
        return counts.array;
    });
    module.def("nearest_earlier", [](const SearchIndex<T>& index, double radius, const Run& run) {
        const Result<T> distances({index.size()});
        const Result<Index> ids({index.size()});
        without_gil(
            run, [&](const Context& context) { nearest_earlier(index, radius, ids.data, distances.data, context); },
            index.space().threaded());
        return py::make_tuple(distances.array, ids.array);
    });
    module.def("core_distances", [](const SearchIndex<T>& index, Index min_samples, const Run& run) {
        require(min_samples > 0, "min_samples must be positive");
        const Result<T> distances({index.size()});
        without_gil(
            run, [&](const Context& context) { core_distances(index, min_samples, distances.data, context); },
            index.space().threaded());
        return distances.array;
    });
    bind_listing<T, Id>(module), bind_listing<T, Index>(module);
}

}  // namespace

void bind_neighbors(py::module_& module) {
    bind_index<double>(module), bind_index<float>(module);
    module.attr("Index") = module.attr("Index32") | module.attr("Index64");
}

}  // namespace clusterkit::bindings
