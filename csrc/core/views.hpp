#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace clusterkit {

using Index = std::ptrdiff_t;  ///< A size or an offset.
using Id = std::int32_t;       ///< A row, column or cluster number that is stored in bulk.

template <class T>
using Span = std::span<T>;

/// The indices from `begin` up to, not including, `end`.
struct Range {
    Index begin, end;
    Index size() const { return end - begin; }
};

/// Some items of a collection: a range of them, or a list that someone else owns.
class Selection {
  public:
    Selection(Range range) : first_(range.begin), size_(range.size()) {}
    Selection(const Id* ids, Index size) : ids_(ids), size_(size) {}

    Index size() const { return size_; }
    bool is_range() const { return !ids_; }
    Id operator[](Index i) const { return ids_ ? ids_[first_ + i] : first_ + i; }

    /// Calls `visit(position, item)` in order, in a loop that the compiler can vectorise for a range.
    template <class Visit>
    void for_each(Visit visit) const {
        if (ids_) {
            for (Index i = 0; i < size_; ++i) visit(i, ids_[first_ + i]);
        } else {
            for (Index i = 0; i < size_; ++i) visit(i, first_ + i);
        }
    }

    /// The items at the given positions.
    Selection part(Range positions) const {
        Selection some = *this;
        some.first_ += positions.begin, some.size_ = positions.size();
        return some;
    }

  private:
    const Id* ids_ = nullptr;
    Index first_ = 0, size_;
};

/// A row-major matrix that someone else owns.
template <class T>
struct Matrix {
    T* data = nullptr;
    Index rows = 0, columns = 0;

    T* operator[](Index row) const { return data + row * columns; }
    operator Matrix<const T>() const { return {data, rows, columns}; }
};

/// One weight a row, or none for weight 1 throughout.
struct Weights {
    const double* values = nullptr;
    double operator[](Index row) const { return values ? values[row] : 1.0; }
    /// The weights from `row` on, or null.
    const double* from(Index row) const { return values ? values + row : nullptr; }
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

}  // namespace clusterkit
