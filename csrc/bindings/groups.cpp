#include "bindings/edges.hpp"
#include "bindings/meeting.hpp"
#include "evaluation/scores.hpp"
#include "neighbors/cluster_lists.hpp"

namespace clusterkit::bindings {
namespace {

template <class T>
Grouping as_groups(const Array<Id>& items, const Array<Index>& starts, const Space<T>& space) {
    const Span<const Index> ends = as_span(starts);
    require(!ends.empty() && ends.front() == 0 && ends.back() == items.size() && std::ranges::is_sorted(ends) &&
                all_within(items, 0, space.size()),
            "the groups are malformed");
    return {items.data(), starts.data(), starts.size() - 1};
}

template <class T>
void bind_scores(py::module_& module) {
    module.def("within_groups", [](const Space<T>& space, const Array<Id>& items, const Array<Index>& starts,
                                   const Array<Id>& other_items, const Array<Index>& other_starts, const Run& run) {
        const Grouping rows = as_groups(items, starts, space), targets = as_groups(other_items, other_starts, space);
        require(rows.count == targets.count, "the groups differ in number");
        const Result<double> result({items.size(), Index{3}});
        std::ranges::fill(result.span(), 0);
        auto* const totals = reinterpret_cast<simd::Totals*>(result.data);
        without_gil(
            run, [&](const Context& context) { within_groups(space, rows, targets, totals, context); },
            space.threaded());
        return result.array;
    });
    module.def("silhouette_means", [](const Space<T>& space, const Array<Id>& items, const Array<Index>& starts,
                                      const Run& run) {
        const Grouping clusters = as_groups(items, starts, space);
        const Result<double> own({items.size()}), nearest({items.size()});
        without_gil(
            run, [&](const Context& context) { silhouette_means(space, clusters, own.data, nearest.data, context); },
            space.threaded());
        return py::make_tuple(own.array, nearest.array);
    });
    module.def("density_validity", [](const Space<T>& space, const Array<Id>& items, const Array<Index>& starts,
                                      Index dimension, const Run& run) {
        const Grouping clusters = as_groups(items, starts, space);
        const Result<double> within({clusters.count}), between({clusters.count});
        without_gil(
            run,
            [&](const Context& context) {
                density_validity(space, clusters, dimension, within.data, between.data, context);
            },
            space.threaded());
        return py::make_tuple(within.array, between.array);
    });
    module.def("cophenetic_correlation", [](const Space<T>& space, const Array<double>& matrix, const Run& run) {
        const Span<const Merge> merges = as_merges(matrix);
        require(!merges.empty() && std::ssize(merges) == space.size() - 1, "the tree does not match the rows");
        return without_gil(
            run, [&](const Context& context) { return cophenetic_correlation(space, merges, context); },
            space.threaded());
    });
}

template <class T>
void bind_lists(py::module_& module) {
    using Lists = ClusterLists<T>;
    py::class_<Lists>(module, with_bits<T>("ClusterLists").c_str(), py::dynamic_attr())
        .def_property_readonly("has_rings", &Lists::has_rings)
        .def("knn", [](const Lists& lists, const Space<T>& queries, Index k, Index probes, const Run& run) {
            require(k > 0 && k <= lists.space().size() && probes > 0, "k or the number of probes is out of range");
            check_comparable(lists.space(), &queries);
            const Index n = queries.size();
            const Result<T> distances({n, k});
            const Result<Index> ids({n, k});
            without_gil(
                run,
                [&](const Context& context) {
                    lists.knn(queries, probes, {distances.data, n, k}, {ids.data, n, k}, context);
                },
                queries.threaded());
            return py::make_tuple(distances.array, ids.array);
        });
    module.def("cluster_lists", [](const Space<T>& space, const Space<T>& centers, const Array<Id>& items,
                                   const Array<Index>& starts, const Run& run) {
        check_comparable(space, &centers);
        const Grouping lists = as_groups(items, starts, space);
        require(items.size() == space.size() && lists.count == centers.size() && lists.count > 0,
                "the lists do not match the rows and the centres");
        const auto make = [&](const Context& context) {
            return std::make_unique<Lists>(space, centers, lists, context);
        };
        return borrowing(without_gil(run, make), py::cast(&space), py::cast(&centers), items, starts);
    });
}

}  // namespace

void bind_groups(py::module_& module) {
    bind_scores<double>(module), bind_scores<float>(module);
    bind_lists<double>(module), bind_lists<float>(module);
    module.attr("ClusterLists") = module.attr("ClusterLists32") | module.attr("ClusterLists64");
}

}  // namespace clusterkit::bindings
