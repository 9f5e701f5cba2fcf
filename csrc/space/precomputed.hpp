#pragma once

#include "core/context.hpp"
#include "core/csr.hpp"
#include "core/edge.hpp"
#include "space/space.hpp"

namespace clusterkit {

// Spaces whose distances are looked up. Each item is a row of distances to the items of the indexed space, which
// therefore needs only its size. All of them borrow their arrays.

/// Under all but kRectangle the matrix is of the items among themselves, and its diagonal is taken as 0.
enum class MatrixLayout { kRectangle, kSymmetric, kUpper, kCondensed };

template <class T>
std::unique_ptr<Space<T>> matrix_space(Matrix<const T> distances, MatrixLayout layout);

/// The stored entries of a sparse matrix; the others are infinite.
template <class T>
class GraphSpace final : public Space<T> {
  public:
    explicit GraphSpace(Csr<T> graph) : graph_(graph) {}

    Index size() const override { return graph_.rows; }
    Index cost() const override { return 32; }
    Index batch_size() const override { return 4096; }
    std::unique_ptr<Batch<T>> batch() const override;

    void look_up(Selection rows, Selection items, T* const* out) const;
    const Csr<T>& graph() const { return graph_; }

  private:
    Csr<T> graph_;
};

/// The pair whose two entries differ most, weighed by that difference.
template <class T>
Edge find_asymmetry(Matrix<const T> square, const Context& context);

/// The first place of a value that is negative or not a number, or -1; and whether any is infinite.
template <class T>
std::pair<Index, bool> inspect_distances(Span<const T> values, const Context& context);

}  // namespace clusterkit
