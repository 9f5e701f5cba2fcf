#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "core/context.hpp"

namespace clusterkit {

/// Calls `body(task, worker)` for each task below `tasks`, with `worker` below `context.threads()`.
///
/// Each worker starts on its own run of neighbouring tasks, which keeps its cache warm from one pass to the next,
/// and then helps the others. The first exception stops the rest and is thrown again here.
void parallel_for(const Context& context, Index tasks, const std::function<void(Index, int)>& body);

/// Calls `body(range, worker)` for runs of `grain` indices below `size`. The runs do not depend on the thread count.
template <class Body>
void parallel_ranges(const Context& context, Index size, Index grain, Body body) {
    parallel_for(context, ceil_div(size, grain), [&](Index task, int worker) {
        body(Range{task * grain, std::min(size, (task + 1) * grain)}, worker);
    });
}

/// The sum of `body(range)` over those runs, taken in order, so with the same bits at any thread count.
template <class Body>
double parallel_sum(const Context& context, Index size, Index grain, Body body) {
    std::vector<double> parts(ceil_div(size, grain));
    parallel_ranges(context, size, grain, [&](Range range, int) { parts[range.begin / grain] = body(range); });
    double sum = 0;
    for (const double part : parts) sum += part;
    return sum;
}

/// The indices below `size` that pass `test`, in order.
template <class Test>
std::vector<Id> parallel_filter(const Context& context, Index size, Test test) {
    constexpr Index kGrain = 8192;
    std::vector<std::vector<Id>> parts(ceil_div(size, kGrain));
    parallel_ranges(context, size, kGrain, [&](Range range, int) {
        Id passed[kGrain], *end = passed;
        for (Index i = range.begin; i < range.end; ++i) *end = i, end += bool(test(i));
        parts[range.begin / kGrain].assign(passed, end);
    });
    std::vector<Id> all;
    for (const std::vector<Id>& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
}

/// Calls `body(i)` for each i below `size`, where a call takes a few cycles.
template <class Body>
void parallel_each(const Context& context, Index size, Body body) {
    parallel_ranges(context, size, 8192, [&](Range range, int) {
        for (Index i = range.begin; i < range.end; ++i) body(i);
    });
}

/// How many items of about `cycles` each make a task that is worth handing to another thread.
inline Index grain_for(Index cycles) { return std::max<Index>(1, 40'000 / std::max<Index>(cycles, 1)); }

/// One `T` for each worker, made on its first use.
template <class T>
class PerWorker {
  public:
    PerWorker(const Context& context, std::function<T()> make) : slots_(context.threads()), make_(std::move(make)) {}

    T& operator[](int worker) {
        std::optional<T>& value = slots_[worker].value;
        if (!value) value.emplace(make_());
        return *value;
    }

  private:
    struct alignas(64) Slot {
        std::optional<T> value;
    };
    std::vector<Slot> slots_;
    std::function<T()> make_;
};

}  // namespace clusterkit
