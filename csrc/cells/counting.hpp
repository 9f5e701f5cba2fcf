#pragma once

// A *cell* is a bin on each axis. Lists of cells are in lexicographic order. Sums have the same bits at any thread
// count.

#include "cells/grid.hpp"

namespace clusterkit {

struct CellCounts {
    std::vector<Id> cells;
    std::vector<double> counts;
    bool all_inside;
};

/// The cells that hold a row of positive weight. Counts in dense arrays if the grid is small beside the rows, and else
/// sorts the rows by cell, in O(n d) memory however many cells there are.
template <class T>
CellCounts count_cells(const Grid& grid, Matrix<const T> rows, Weights weights, const Context& context);

/// Gives each row the value of its cell, or -1 if that is not listed.
template <class T>
void look_up_cells(const Grid& grid, Matrix<const T> rows, Matrix<const Id> cells, const Id* values, Id* out,
                   const Context& context);

/// Each value's bin, or -1.
template <class T>
void locate_values(const Grid& grid, Matrix<const T> rows, Matrix<Id> out, const Context& context);

/// A histogram of each column on its own.
template <class T>
void count_marginals(const Grid& grid, Matrix<const T> rows, Weights weights, Matrix<double> out,
                     const Context& context);

}  // namespace clusterkit
