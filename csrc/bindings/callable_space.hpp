#pragma once

#include <cmath>

#include "bindings/bindings.hpp"
#include "space/space.hpp"

namespace clusterkit::bindings {

/// Python objects under a Python function. Calls on it keep the GIL, and so have one thread.
class CallableSpace final : public Space<double> {
  public:
    CallableSpace(py::tuple items, py::object function) : items_(std::move(items)), function_(std::move(function)) {}

    Index size() const override { return size_; }
    Index cost() const override { return 50'000; }
    Index batch_size() const override { return 256; }
    bool threaded() const override { return false; }
    std::unique_ptr<Batch<double>> batch() const override { return std::make_unique<Calls>(*this); }

  private:
    class Calls final : public Batch<double> {
      public:
        explicit Calls(const CallableSpace& space) : space_(space) {}

        void load(Selection items) override { items_ = items; }

        void distances(const Space<double>& queries, Selection rows, double* const* out) override {
            for (Index i = 0; i < rows.size(); ++i) {
                for (Index j = 0; j < items_.size(); ++j) {
                    out[i][j] = space_.call(dynamic_cast<const CallableSpace&>(queries), rows[i], items_[j]);
                }
            }
        }

      private:
        const CallableSpace& space_;
        Selection items_ = Range{0, 0};
    };

    double call(const CallableSpace& queries, Index row, Index item) const {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        const py::object result = function_(queries.items_[row], items_[item]);
        const double distance = PyFloat_AsDouble(result.ptr());
        if (!(distance >= 0)) {
            PyErr_Clear();
            throw py::value_error(
                py::str("metric returned {!r} for rows {} and {}; it must return a number of at least 0.")
                    .format(result, row, item));
        }
        return distance + 0.0;  // Not -0, whose bits would sort last.
    }

    py::tuple items_;
    py::object function_;
    Index size_ = items_.size();
};

}  // namespace clusterkit::bindings
