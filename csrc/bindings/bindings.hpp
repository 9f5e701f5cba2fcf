#pragma once

// The only C++ that sees Python. A binding checks shapes, allocates, releases the GIL and calls; it converts no
// array and decides nothing.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "core/context.hpp"
#include "core/csr.hpp"
#include "core/machine.hpp"

namespace clusterkit::bindings {

namespace py = pybind11;

/// A C-ordered array of exactly T. As an argument it matches nothing else, so only a misaligned one is ever copied.
template <class T>
class Array : public py::array_t<T, py::array::c_style> {
  public:
    using py::array_t<T, py::array::c_style>::array_t;
};

inline void require(bool condition, const char* message) {
    if (!condition) throw py::value_error(message);
}

template <class T>
Matrix<const T> as_matrix(const Array<T>& array) {
    require(array.ndim() == 2, "expected a 2-D array");
    return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
Matrix<const T> as_centers(const Array<T>& array, Index dimension) {
    const Matrix<const T> centers = as_matrix(array);
    require(centers.rows > 0 && centers.columns == dimension, "the centres do not match the rows");
    return centers;
}

template <class T>
Span<const T> as_span(const Array<T>& array) {
    return {array.data(), std::size_t(array.size())};
}

/// Whether every value is at least `begin` and below `end`.
template <class T>
bool all_within(const Array<T>& array, Index begin, Index end) {
    return std::ranges::all_of(as_span(array), [=](T value) { return value >= begin && value < end; });
}

/// For an array that must have the given shape, and that the call writes.
template <class T>
Matrix<T> as_output(Array<T>& array, Index rows, Index columns) {
    require(array.ndim() == 2 && array.shape(0) == rows && array.shape(1) == columns, "an array has the wrong shape");
    return {array.mutable_data(), rows, columns};
}

template <class T>
const T* as_optional(const std::optional<Array<T>>& array, Index size) {
    require(!array || array->size() == size, "an array has the wrong length");
    return array ? array->data() : nullptr;
}

using OptionalWeights = std::optional<Array<double>>;

template <class T>
Csr<T> as_csr(const Array<T>& values, const Array<Id>& indices, const Array<std::int64_t>& starts, Index columns) {
    require(starts.size() > 0 && columns > 0, "the matrix has no columns");
    return {values.data(), indices.data(), starts.data(), starts.size() - 1, columns};
}

/// An array that the call makes, with a pointer to it that can be used without the GIL.
template <class T>
struct Result {
    explicit Result(py::array::ShapeContainer shape)
        : array(std::move(shape)), data(array.mutable_data()), size(array.size()) {}
    Span<T> span() const { return {data, data + size}; }

    Array<T> array;
    T* data;
    Index size;
};

template <class T>
Array<T> as_array(const std::vector<T>& values) {
    return Array<T>(values.size(), values.data());
}

/// The same without a copy.
template <class T>
Array<T> adopt(std::vector<T>&& values) {
    auto* const owned = new std::vector<T>(std::move(values));
    return Array<T>(owned->size(), owned->data(),
                    py::capsule(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); }));
}

/// How Python wants a call run: its `n_jobs`, and a callable that takes (stage, done, total) or None.
struct Run {
    int n_jobs;
    py::object progress;
};

/// Lets go of the GIL for a scope.
class Released {
  public:
    ~Released() { retake(); }

    /// Runs `action` with the GIL.
    template <class Action>
    void with_gil(Action action) {
        struct Release {
            Released& owner;
            ~Release() { owner.state_ = PyEval_SaveThread(); }
        };
        retake();
        const Release release{*this};
        action();
    }

  private:
    /// A closing interpreter ends its daemon threads here, by an unwinding that would abort the process on its way
    /// through native code. They wait for the exit instead.
    void retake() noexcept {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    }

    PyThreadState* state_ = PyEval_SaveThread();
};

/// Returns `work(context)`, run without the GIL unless it calls Python, in which case it is not `threaded`. Pending
/// signals, Ctrl-C among them, cancel it.
template <class Work>
auto without_gil(const Run& run, Work work, bool threaded = true) {
    const auto report = [&run](const char* stage, Index done, Index total) {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        if (stage && !run.progress.is_none()) run.progress(stage, done, total);
    };
    std::optional<Released> released;
    const Context context(threaded ? thread_count(run.n_jobs) : 1, [&](const char* stage, Index done, Index total) {
        released ? released->with_gil([&] { report(stage, done, total); }) : report(stage, done, total);
    });
    const auto finish = [&] {
        released.reset();
        if (!run.progress.is_none()) context.report_to(report);
    };
    if (threaded) released.emplace();
    if constexpr (std::is_void_v<decltype(work(context))>) {
        work(context), finish();
    } else {
        auto result = work(context);
        return finish(), std::move(result);
    }
}

/// Hands an object to Python, together with the arrays that it points into. Its class needs `py::dynamic_attr`.
/// (`py::keep_alive` on a result crashes pybind11 3.1 when an overload does not match.)
template <class Base, class... Arrays>
py::object borrowing(std::unique_ptr<Base> borrower, const Arrays&... arrays) {
    py::object result = py::cast(std::move(borrower));
    result.attr("_borrowed") = py::make_tuple(arrays...);
    return result;
}

/// The name of a class that is bound once for each precision.
template <class T>
std::string with_bits(const char* name) {
    return name + std::to_string(8 * sizeof(T));
}

void bind_spaces(py::module_& module);
void bind_data_kinds(py::module_& module);
void bind_prototypes(py::module_& module);
void bind_hierarchies(py::module_& module);
void bind_points(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_trees(py::module_& module);
void bind_density(py::module_& module);
void bind_components(py::module_& module);
void bind_concepts(py::module_& module);
void bind_grids(py::module_& module);
void bind_graphs(py::module_& module);
void bind_groups(py::module_& module);
void bind_small_calls(py::module_& module);

}  // namespace clusterkit::bindings

template <class T>
struct pybind11::detail::pyobject_caster<clusterkit::bindings::Array<T>> {
    PYBIND11_TYPE_CASTER(clusterkit::bindings::Array<T>, const_name("numpy.ndarray"));

    bool load(handle source, bool) {
        if (!array_t<T, array::c_style>::check_(source)) return false;
        value = reinterpret_borrow<clusterkit::bindings::Array<T>>(source);
        // Arrays that came over a wire, as Dask's do, can lie anywhere. The copy is read-only, so no write is lost.
        if (!(value.flags() & npy_api::NPY_ARRAY_ALIGNED_)) {
            value = reinterpret_borrow<clusterkit::bindings::Array<T>>(source.attr("copy")());
            value.attr("setflags")(false);
        }
        return true;
    }

    static handle cast(const handle& source, return_value_policy, handle) { return source.inc_ref(); }
};
