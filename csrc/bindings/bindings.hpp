#pragma once

// The only C++ that sees Python. A binding checks shapes, allocates, releases the GIL and calls; it converts no
// array and decides nothing.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "core/context.hpp"
#include "core/machine.hpp"

namespace clusterkit::bindings {

namespace py = pybind11;

/// A C-ordered array of exactly T. As an argument it matches nothing else, so no call makes a hidden copy.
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

/// How Python wants a call run: its `n_jobs`, and a callable that takes (stage, done, total) or None.
struct Run {
    int n_jobs;
    py::object progress;
};

/// Returns `work(context)`, run without the GIL. Pending signals, Ctrl-C among them, cancel it.
template <class Work>
auto without_gil(const Run& run, Work work, bool threaded = true) {
    const auto observer = [&run](const char* stage, Index done, Index total) {
        const py::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        if (stage && !run.progress.is_none()) run.progress(stage, done, total);
    };
    const Context context(threaded ? thread_count(run.n_jobs) : 1, observer);
    const auto released = [&] {
        const py::gil_scoped_release no_gil;
        return work(context);
    };
    if constexpr (std::is_void_v<decltype(released())>) {
        released();
        context.report_to(observer);
    } else {
        auto result = released();
        context.report_to(observer);
        return result;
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
void bind_points(py::module_& module);

}  // namespace clusterkit::bindings

template <class T>
struct pybind11::detail::pyobject_caster<clusterkit::bindings::Array<T>> {
    PYBIND11_TYPE_CASTER(clusterkit::bindings::Array<T>, const_name("numpy.ndarray"));

    bool load(handle source, bool) {
        if (!array_t<T, array::c_style>::check_(source)) return false;
        value = reinterpret_borrow<clusterkit::bindings::Array<T>>(source);
        return true;
    }

    static handle cast(const handle& source, return_value_policy, handle) { return source.inc_ref(); }
};
