#include "bindings/bindings.hpp"
#include "capi/table.hpp"
#include "simd/dispatch.hpp"

// threadpoolctl finds these two by name.
extern "C" [[gnu::visibility("default")]] int clusterkit_get_num_threads() { return clusterkit::thread_count(0); }
extern "C" [[gnu::visibility("default")]] void clusterkit_set_num_threads(int threads) {
    clusterkit::set_thread_limit(threads);
}

PYBIND11_MODULE(_clusterkit_native, module) {
    using namespace clusterkit;
    using namespace clusterkit::bindings;

    module.attr("INSTRUCTION_SET") = simd::kernels().name;
    module.attr("COMPILER") = __VERSION__;
    module.attr("C_API") = py::capsule(&c_api, CK_CAPSULE);
    py::list runnable;
    for (const simd::Kernels* table : simd::runnable()) runnable.append(table->name);
    module.attr("RUNNABLE_INSTRUCTION_SETS") = py::tuple(runnable);

    module.def("thread_count", thread_count);
    module.def("share_cores_with_siblings", share_cores_with_siblings);
    module.def("cpu_quota", cpu_quota);
    module.def("available_memory", available_memory);
    py::class_<Run>(module, "Run")
        .def(py::init<int, py::object>())
        .def_readonly("progress", &Run::progress)
        .def("quiet", [](const Run& run) { return Run{run.n_jobs, py::none()}; });

    bind_spaces(module);
    bind_data_kinds(module);
    bind_prototypes(module);
    bind_points(module);
    bind_neighbors(module);
    bind_trees(module);
    bind_density(module);
    bind_hierarchies(module);
    bind_components(module);
    bind_concepts(module);
    bind_grids(module);
    bind_graphs(module);
    bind_groups(module);
    bind_small_calls(module);
}
