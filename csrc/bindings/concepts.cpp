#include <cmath>
#include <mutex>

#include "bindings/edges.hpp"
#include "model/cobweb.hpp"
#include "model/conjunctions.hpp"
#include "model/symbolic.hpp"

namespace clusterkit::bindings {
namespace {

Instances as_instances(const Array<Id>& values, const Array<double>& numbers, Index numeric) {
    const Instances rows{as_matrix(values), as_matrix(numbers)};
    require(rows.numbers.rows == rows.size() && rows.numbers.columns == numeric, "the columns do not match");
    return rows;
}

/// A tree that several Python threads may hold.
struct SharedCobweb {
    SharedCobweb(Index numeric, double acuity) : tree(numeric, acuity), numeric(numeric) {}

    template <class Work>
    auto use(const Run& run, Work work) {
        return without_gil(run, [&](const Context& context) {
            const std::lock_guard lock(mutex);
            return work(context);
        });
    }

    Cobweb tree;
    const Index numeric;
    std::mutex mutex;
};

/// Breadth first: parents, sizes, where each node's counts start, the counts, the moments; then each row's leaf.
py::tuple save(SharedCobweb& shared, const Run& run) {
    std::vector<Id> parents, leaves, counts;
    std::vector<Index> sizes, starts{0};
    std::vector<double> moments;
    shared.use(run, [&](const Context&) {
        std::vector<Id> numbers(shared.tree.nodes().size());
        for (const Id id : shared.tree.walk()) {
            const auto& [summary, parent, children] = shared.tree.nodes()[id];
            numbers[id] = parents.size();
            parents.push_back(id ? numbers[parent] : -1), sizes.push_back(summary.size());
            for (const auto& each : summary.counts()) counts.insert(counts.end(), {each.value, each.count});
            for (const auto& each : summary.moments())
                moments.insert(moments.end(), {each.count, each.mean, each.scatter});
            starts.push_back(counts.size() / 2);
        }
        for (const Id leaf : shared.tree.leaves()) leaves.push_back(numbers[leaf]);
    });
    return py::make_tuple(as_array(parents), as_array(sizes), as_array(starts), as_array(counts), as_array(moments),
                          as_array(leaves));
}

void restore(SharedCobweb& shared, const Array<Id>& parents, const Array<Index>& sizes, const Array<Index>& starts,
             const Array<Id>& counts, const Array<double>& moments, const Array<Id>& leaves) {
    const Index n = parents.size(), numeric = shared.numeric;
    const char* const malformed = "the saved tree is malformed";
    require(n > 0 && sizes.size() == n && starts.size() == n + 1 && moments.size() == 3 * n * numeric &&
                all_within(leaves, 0, n) && all_within(starts, 0, counts.size() / 2 + 1) &&
                std::ranges::is_sorted(as_span(starts)),
            malformed);
    const auto finite = [](double value) { return std::isfinite(value); };
    require(all_within(sizes, n > 1, leaves.size() + 1) && all_within(counts, 0, INT32_MAX / 2) &&
                std::ranges::all_of(as_span(moments), finite),
            malformed);
    const auto* const count = reinterpret_cast<const Concept::Count*>(counts.data());
    const auto* const moment = reinterpret_cast<const Concept::Moments*>(moments.data());
    std::vector<Cobweb::Node> nodes;
    std::vector<Id> children(n);
    for (Index i = 0; i < n; ++i) {
        const Id parent = parents.data()[i];
        require(parent < i && (parent >= 0 || i == 0), malformed);
        if (i) ++children[parent];
        nodes.push_back({{sizes.data()[i],
                          {count + starts.data()[i], count + starts.data()[i + 1]},
                          {moment + i * numeric, moment + (i + 1) * numeric}},
                         parent,
                         {}});
    }
    require(std::ranges::count(children, 1) == 0, malformed);
    shared.tree.restore(std::move(nodes), {leaves.data(), leaves.data() + leaves.size()});
}

using SymbolicArrays = std::tuple<Array<double>, Array<double>, Array<std::uint64_t>>;

SymbolicObjects as_objects(const SymbolicArrays& arrays, const Array<double>& ranges, const Array<Index>& word_ends) {
    const auto& [lows, highs, words] = arrays;
    const SymbolicObjects objects{as_matrix(lows), as_matrix(highs), ranges.data(), as_matrix(words),
                                  as_span(word_ends)};
    require(objects.lows.rows == ranges.size() && objects.highs.rows == ranges.size() && highs.size() == lows.size() &&
                objects.words.columns == objects.lows.columns && objects.lows.columns > 0 &&
                all_within(word_ends, 0, objects.words.rows + 1),
            "the features do not match");
    return objects;
}

}  // namespace

void bind_concepts(py::module_& module) {
    py::class_<SharedCobweb>(module, "Cobweb")
        .def(py::init<Index, double>())
        .def("insert",
             [](SharedCobweb& shared, const Array<Id>& values, const Array<double>& numbers, const Run& run) {
                 const Instances rows = as_instances(values, numbers, shared.numeric);
                 shared.use(run, [&](const Context& context) { shared.tree.insert(rows, context); });
             })
        .def("predict",
             [](SharedCobweb& shared, const Array<Id>& values, const Array<double>& numbers, const Run& run) {
                 const Instances rows = as_instances(values, numbers, shared.numeric);
                 const Result<Index> labels({rows.size()});
                 shared.use(run, [&](const Context& context) { shared.tree.predict(rows, labels.data, context); });
                 return labels.array;
             })
        .def("labels",
             [](SharedCobweb& shared, const Run& run) {
                 return as_array(shared.use(run, [&](const Context&) { return shared.tree.labels(); }));
             })
        .def("utility",
             [](SharedCobweb& shared, const Run& run) {
                 return shared.use(run, [&](const Context&) { return shared.tree.utility(); });
             })
        .def("save", save)
        .def("restore", restore);
    module.def("category_utility", [](const Array<Id>& values, const Array<double>& numbers, const Array<Index>& labels,
                                      Index k, double acuity, const Run& run) {
        const Instances rows = as_instances(values, numbers, as_matrix(numbers).columns);
        require(k > 0 && labels.size() == rows.size() && all_within(labels, -1, k), "a label is out of range");
        return without_gil(run, [&](const Context&) { return category_utility(rows, labels.data(), k, acuity); });
    });

    module.def("grow_conjunctions", [](const Array<Id>& rows, const Array<Index>& starts, const Array<bool>& ordered,
                                       Array<bool>& array, const Run& run) {
        const Levels levels{as_matrix(rows), as_span(starts), ordered.data()};
        require(ordered.size() == levels.rows.columns && starts.size() == ordered.size() + 1,
                "the columns do not match");
        const Matrix<bool> conjunctions = as_output(array, as_matrix(array).rows, levels.starts.back());
        without_gil(run, [&](const Context& context) { grow_conjunctions(levels, conjunctions, context); });
    });
    module.def("match_conjunctions", [](const Array<Id>& array, const Array<bool>& flags, const Run& run) {
        const Matrix<const Id> rows = as_matrix(array);
        const Matrix<const bool> conjunctions = as_matrix(flags);
        require(all_within(array, -1, conjunctions.columns), "a level is out of range");
        const Result<Id> labels({rows.rows});
        without_gil(run, [&](const Context& context) { match_conjunctions(rows, conjunctions, labels.data, context); });
        return labels.array;
    });

    module.def("merge_symbolic", [](const SymbolicArrays& arrays, const Array<double>& ranges,
                                    const Array<Index>& word_ends, const Run& run) {
        const SymbolicObjects objects = as_objects(arrays, ranges, word_ends);
        return from_edges(without_gil(run, [&](const Context& context) { return merge_symbolic(objects, context); }));
    });
    module.def("nearest_symbolic", [](const SymbolicArrays& fitted, const SymbolicArrays& arrays,
                                      const Array<double>& ranges, const Array<Index>& word_ends, const Run& run) {
        const SymbolicObjects objects = as_objects(fitted, ranges, word_ends),
                              queries = as_objects(arrays, ranges, word_ends);
        const Result<Id> nearest({queries.lows.columns});
        without_gil(run, [&](const Context& context) { nearest_symbolic(objects, queries, nearest.data, context); });
        return nearest.array;
    });
}

}  // namespace clusterkit::bindings
