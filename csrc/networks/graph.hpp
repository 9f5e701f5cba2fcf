#pragma once

#include <vector>

#include "core/csr.hpp"

namespace clusterkit {

/// An undirected graph without loops. Each edge is listed from both ends, with its strength.
using Graph = Csr<double>;

inline Span<const Id> neighbors_of(const Graph& graph, Index vertex) {
    return {graph.indices + graph.starts[vertex], graph.indices + graph.starts[vertex + 1]};
}

/// Lists of numbers, end to end.
struct Lists {
    std::vector<Id> items;
    std::vector<Index> starts{0};

    Index size() const { return starts.size() - 1; }
    Span<const Id> operator[](Index i) const { return {items.data() + starts[i], items.data() + starts[i + 1]}; }
    void add(Span<const Id> list) {
        items.insert(items.end(), list.begin(), list.end()), starts.push_back(items.size());
    }
    void add(const Lists& others) {
        for (Index i = 0; i < others.size(); ++i) add(others[i]);
    }
};

}  // namespace clusterkit
