#pragma once

#include <vector>

#include "core/views.hpp"

namespace clusterkit {

/// One row of a table. Its categories are numbered across all columns; a gap is negative, or NaN.
struct Instance {
    Span<const Id> values;
    Span<const double> numbers;
};

/// Rows of a table, as `Instance` has them.
struct Instances {
    Matrix<const Id> values;
    Matrix<const double> numbers;

    Index size() const { return values.rows; }
    Instance operator[](Index i) const { return {{values[i], values[i + 1]}, {numbers[i], numbers[i + 1]}}; }
};

/// How a numeric column counts in a score: as 1 / (2 sqrt(pi) max(deviation, floor)), in units of `unit`.
struct Acuity {
    double unit, floor;
};

/// What is known of some rows: how often each category occurs, and the moments of each numeric column.
class Concept {
  public:
    struct Count {
        Id value, count;
    };
    struct Moments {
        double count = 0, mean = 0, scatter = 0;
        void add(const Moments& other);
    };

    explicit Concept(Index numeric) : moments_(numeric) {}
    Concept(Index size, std::vector<Count> counts, std::vector<Moments> moments);

    Index size() const { return size_; }
    const std::vector<Count>& counts() const { return counts_; }
    const std::vector<Moments>& moments() const { return moments_; }

    void add(const Instance& row);
    void add(const Concept& other);

    /// The size times the number of values that one can expect to guess: the sum of P(value)^2. With a `row`, as it
    /// would be after adding that. O(columns log categories).
    double score(Span<const Acuity> acuities, const Instance* row = nullptr) const;

  private:
    Index size_ = 0;
    double squares_ = 0;         ///< Of the counts.
    std::vector<Count> counts_;  ///< By value.
    std::vector<Moments> moments_;
};

/// Floors of `acuity` in the columns' own units or, if it is 0, a quarter of each column's deviation in `all` rows.
std::vector<Acuity> acuities_for(const Concept& all, double acuity);

/// Gluck and Corter's category utility of a partition.
double category_utility(const std::vector<const Concept*>& parts, double acuity);
/// Rows with a negative label are left out. Each label below k has a row.
double category_utility(const Instances& rows, const Index* labels, Index k, double acuity);

}  // namespace clusterkit
