#pragma once

// Here a table has a line for each column. It holds each row's level there, or -1 for a gap. The levels of all columns
// together are *values*, and `starts` has the first value of each column, and then their number.

#include <optional>

#include "core/context.hpp"
#include "networks/graph.hpp"

namespace clusterkit {

/// How many rows have each two values of different columns. O(n d^2).
void count_pairs(Matrix<const Id> table, const Index* starts, Matrix<double> out, const Context& context);

enum class Combiner { kSum, kProduct, kNorm, kMax };

/// One round of STIRR (Gibson, Kleinberg and Raghavan, 1998) for each basin: a value gets, from each row that has it,
/// the combined weights of the row's other values. Norms and maxima keep signs.
void propagate(Matrix<const Id> table, const Index* starts, Combiner combiner, double power,
               Matrix<const double> basins, Matrix<double> out, const Context& context);

struct Itemsets {
    Lists items;
    std::vector<Index> counts;
};

/// The sets of at most `longest` items that `least` transactions or more contain, in lexicographic order; none if there
/// are over `most`. Eclat (Zaki, 2000), on a line of bits for each frequent item.
std::optional<Itemsets> frequent_itemsets(const Csr<double>& transactions, Index least, Index longest, Index most,
                                          const Context& context);

}  // namespace clusterkit
