#include "space/groups.hpp"

#include "space/pairwise.hpp"

namespace clusterkit {

std::vector<Band> cut_into_bands(const Grouping& groups, Index height) {
    std::vector<Band> bands;
    for (Id group = 0; group < groups.count; ++group) {
        const auto [begin, end] = groups.places(group);
        for (Index at = begin; at < end; at += height) bands.push_back({group, {at, std::min(end, at + height)}});
    }
    return bands;
}

template <class T>
void within_groups(const Space<T>& space, const Grouping& rows, const Grouping& targets, simd::Totals* totals,
                   const Context& context) {
    const std::vector<Band> bands = cut_into_bands(rows, 256);
    PerWorker<LineScanner<T>> scanners(context, [&] { return LineScanner<T>(space, space.size(), context); });
    parallel_for(context, bands.size(), [&, add = simd::typed<T>().add_totals](Index task, int worker) {
        const Range places = bands[task].places;
        scanners[worker].scan(
            space, rows.all().part(places), targets[bands[task].group],
            [&](Index i, Range run, const T* line) { add(line, run.size(), 0, totals[places.begin + i]); });
    });
}

template void within_groups(const Space<float>&, const Grouping&, const Grouping&, simd::Totals*, const Context&);
template void within_groups(const Space<double>&, const Grouping&, const Grouping&, simd::Totals*, const Context&);

}  // namespace clusterkit
