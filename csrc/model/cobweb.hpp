#pragma once

#include "core/context.hpp"
#include "model/concept.hpp"

namespace clusterkit {

/// Fisher's tree of concepts (1987), with CLASSIT's numeric columns. Node 0 is the root.
class Cobweb {
  public:
    Cobweb(Index numeric, double acuity) : acuity_(acuity), nodes_{{Concept(numeric), -1, {}}} {}

    /// O(depth x children x columns) a row. If it is cancelled, the rows before that point are in.
    void insert(const Instances& rows, const Context& context);
    /// The child of the root that each row would best join.
    void predict(const Instances& rows, Index* labels, const Context& context) const;

    /// Of the root's children, as `predict` numbers them.
    std::vector<Index> labels() const;
    double utility() const;

    struct Node {
        Concept summary;
        Id parent;
        std::vector<Id> children;
    };
    const std::vector<Node>& nodes() const { return nodes_; }
    /// The leaf of each row.
    const std::vector<Id>& leaves() const { return leaves_; }
    /// The nodes that are in the tree, breadth first.
    std::vector<Id> walk() const;
    /// Replaces the tree by one whose nodes come after their parents.
    void restore(std::vector<Node> nodes, std::vector<Id> leaves);

  private:
    /// The two children that gain most from a row, by place, and the sum of all the children's scores without it.
    struct Ranking {
        Index best = -1, second = -1;
        double best_gain = 0, best_score = 0, second_score = 0, total = 0;
    };

    Ranking rank(Id node, const Instance& row, Span<const Acuity> acuities) const;
    Id place(const Instance& row);
    Id add_leaf(Id parent, const Instance& row, Concept alone);
    Id add_node(Concept summary, Id parent);

    double acuity_;
    std::vector<Node> nodes_;
    std::vector<Id> leaves_, unused_;
};

}  // namespace clusterkit
