#include "bindings/bindings.hpp"
#include "density/dbscan.hpp"
#include "density/incremental_dbscan.hpp"
#include "density/mean_shift.hpp"
#include "density/optics.hpp"

namespace clusterkit::bindings {
namespace {

Border border_rule(bool nearest) { return nearest ? Border::kNearest : Border::kLowest; }

template <class T>
void bind_dbscan(py::module_& module) {
    module.def("dbscan", [](const SearchIndex<T>& index, double eps, double min_samples, const OptionalWeights& weights,
                            bool nearest, const Run& run) {
        const Weights by_row{as_optional(weights, index.size())};
        const Result<Index> labels({index.size()});
        const Result<bool> is_core({index.size()});
        without_gil(
            run,
            [&](const Context& context) {
                dbscan(index, eps, min_samples, by_row, border_rule(nearest), labels.data, is_core.data, context);
            },
            index.space().threaded());
        return py::make_tuple(labels.array, is_core.array);
    });
    py::class_<Cores<T>>(module, with_bits<T>("Cores").c_str(), py::dynamic_attr())
        .def("place", [](const Cores<T>& cores, const Space<T>& queries, double eps, bool nearest, const Run& run) {
            const Result<Index> labels({queries.size()});
            const Result<T> distances({queries.size()});
            without_gil(
                run,
                [&](const Context& context) {
                    cores.place(queries, eps, border_rule(nearest), labels.data, distances.data, context);
                },
                queries.threaded());
            return py::make_tuple(distances.array, labels.array);
        });
    module.def("make_cores", [](const SearchIndex<T>& index, const Array<Index>& labels, const Run& run) {
        require(labels.size() == index.size(), "the labels do not match the index");
        auto cores = without_gil(run, [&, by_id = labels.data()](const Context& context) {
            Buffer<Id> by_position(index.size());
            parallel_each(context, index.size(), [&](Index position) {
                by_position[position] = std::max<Index>(by_id[index.tree().ids()[position]], -1);
            });
            return std::make_unique<Cores<T>>(index, std::move(by_position), context);
        });
        return borrowing(std::move(cores), py::cast(&index));
    });
}

template <class T>
void bind_incremental(py::module_& module) {
    using Model = IncrementalDbscan<T>;
    using Segments = std::vector<const SearchIndex<T>*>;
    py::class_<Model>(module, with_bits<T>("IncrementalDbscan").c_str())
        .def("insert",
             [](Model& model, const Segments& segments, const Run& run) {
                 return without_gil(
                     run, [&](const Context& context) { return model.insert(segments, context); },
                     segments.at(0)->space().threaded());
             })
        .def("remove",
             [](Model& model, const Segments& segments, const Array<Id>& array, const Run& run) {
                 const Span<const Id> items(array.data(), array.size());
                 return without_gil(
                     run, [&](const Context& context) { return model.remove(segments, items, context); },
                     segments.at(0)->space().threaded());
             })
        .def("find_present",
             [](const Model& model, const Array<Index>& ranks) {
                 const Result<Id> items({ranks.size()});
                 for (Index i = 0; i < items.size; ++i) {
                     require(ranks.data()[i] >= 0 && ranks.data()[i] < model.present_count(), "a rank is out of range");
                     items.data[i] = model.find_present(ranks.data()[i]);
                 }
                 return items.array;
             })
        .def("label_cores", [](Model& model) {
            const Result<Index> labels({model.size()});
            model.label_cores(labels.span());
            return labels.array;
        });
    module.def("incremental_dbscan", [](const SearchIndex<T>& index, double eps, Index min_samples, const Run& run) {
        return without_gil(
            run, [&](const Context& context) { return std::make_unique<Model>(index, eps, min_samples, context); },
            index.space().threaded());
    });
}

template <class T>
void bind_optics(py::module_& module) {
    module.def("optics", [](const SearchIndex<T>& index, Index min_samples, double max_eps, const Run& run) {
        require(min_samples > 0, "min_samples must be positive");
        const Result<Index> ordering({index.size()}), predecessors({index.size()});
        const Result<double> cores({index.size()}), reachability({index.size()});
        const OpticsGraph out{ordering.data, predecessors.data, cores.data, reachability.data};
        without_gil(
            run, [&](const Context& context) { optics(index, min_samples, max_eps, out, context); },
            index.space().threaded());
        return py::make_tuple(ordering.array, cores.array, reachability.array, predecessors.array);
    });
}

}  // namespace

void bind_density(py::module_& module) {
    bind_dbscan<double>(module), bind_dbscan<float>(module);
    bind_incremental<double>(module), bind_incremental<float>(module);
    bind_optics<double>(module), bind_optics<float>(module);
    module.attr("Cores") = module.attr("Cores32") | module.attr("Cores64");
    module.attr("IncrementalDbscan") = module.attr("IncrementalDbscan32") | module.attr("IncrementalDbscan64");

    module.def("xi_clusters", [](const Array<double>& plot, const Array<Index>& predecessors, double xi,
                                 Index min_samples, Index min_cluster_size, bool correction, const Run& run) {
        require(plot.size() == predecessors.size(), "the predecessors do not match the plot");
        const Span<const double> heights(plot.data(), plot.size());
        const std::vector<Range> found = without_gil(run, [&, before = predecessors.data()](const Context& context) {
            return xi_clusters(heights, before, {xi, min_samples, min_cluster_size, correction}, context);
        });
        const Result<Index> ends({std::ssize(found), Index{2}});
        for (Index* out = ends.data; const Range& cluster : found) *out++ = cluster.begin, *out++ = cluster.end;
        return ends.array;
    });
    module.def("shift_to_modes", [](const SearchIndex<double>& index, double bandwidth, Index max_iterations,
                                    Array<double>& array, const Run& run) {
        const Matrix<double> seeds =
            as_output(array, array.shape(0), dynamic_cast<const DenseSpace<double>&>(index.space()).rows().columns);
        const Result<Index> counts({seeds.rows});
        const Index iterations = without_gil(run, [&](const Context& context) {
            return shift_to_modes(index, bandwidth, max_iterations, seeds, counts.data, context);
        });
        return py::make_tuple(counts.array, iterations);
    });
    module.def("thin_out", [](const SearchIndex<double>& index, double radius, const Run& run) {
        const Result<bool> kept({index.size()});
        without_gil(
            run, [&](const Context& context) { thin_out(index, radius, kept.data, context); },
            index.space().threaded());
        return kept.array;
    });
}

}  // namespace clusterkit::bindings
