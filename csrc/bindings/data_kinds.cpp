#include <pybind11/native_enum.h>

#include "bindings/strings.hpp"
#include "space/dense.hpp"
#include "space/rows.hpp"
#include "space/sparse.hpp"
#include "space/strings.hpp"

namespace clusterkit::bindings {
namespace {

/// Calls `make` with a float or a double, as the dtype is.
template <class Make>
py::object in_precision(const py::dtype& dtype, Make make) {
    return dtype.itemsize() == 4 ? make(float{}) : make(double{});
}

}  // namespace

void bind_data_kinds(py::module_& module) {
    py::native_enum<StringMetric>(module, "StringMetric", "enum.Enum")
        .value("LEVENSHTEIN", StringMetric::kLevenshtein)
        .value("HAMMING", StringMetric::kHamming)
        .value("NORMALIZED_LEVENSHTEIN", StringMetric::kNormalizedLevenshtein)
        .value("PREFIX", StringMetric::kPrefix)
        .value("SUBSTRING", StringMetric::kSubstring)
        .value("JARO_WINKLER", StringMetric::kJaroWinkler)
        .finalize();
    py::native_enum<GapForm>(module, "GapForm", "enum.Enum")
        .value("PLAIN", GapForm::kPlain)
        .value("ROOT", GapForm::kRoot)
        .value("JACCARD", GapForm::kJaccard)
        .value("DICE", GapForm::kDice)
        .value("ROGERS_TANIMOTO", GapForm::kRogersTanimoto)
        .value("SOKAL_SNEATH", GapForm::kSokalSneath)
        .finalize();
    module.def("are_strings", are_strings), module.def("encode_strings", encode_strings);

    module.def("string_space", [](const Array<std::uint32_t>& codes, const Array<std::int64_t>& starts,
                                  StringMetric metric, const py::dtype& dtype) {
        return in_precision(dtype, [&]<class T>(T) {
            return borrowing<Space<T>>(std::make_unique<StringSpace<T>>(as_strings(codes, starts), metric), codes,
                                       starts);
        });
    });
    module.def("ngram_features", [](const Array<std::uint32_t>& codes, const Array<std::int64_t>& starts, int longest,
                                    double decay, const Run& run) {
        const Strings strings = as_strings(codes, starts);
        const Features found =
            without_gil(run, [&](const Context&) { return ngram_features(strings, longest, decay); });
        return py::make_tuple(as_array(found.values), as_array(found.keys), as_array(found.starts));
    });
    module.def("sparse_space", [](const Array<double>& values, const Array<std::int64_t>& keys,
                                  const Array<std::int64_t>& starts, bool squared, GapForm form, double divisor,
                                  const py::dtype& dtype) {
        require(starts.size() > 0 && starts.data()[starts.size() - 1] <= std::min(values.size(), keys.size()),
                "the starts do not match the entries");
        const KeyedRows rows{values.data(), keys.data(), starts.data(), starts.size() - 1};
        return in_precision(dtype, [&]<class T>(T) {
            return borrowing(sparse_space<T>(rows, {squared, form, divisor}), values, keys, starts);
        });
    });
    module.def("bit_space",
               [](const Array<std::uint64_t>& words, GapForm form, double divisor, const py::dtype& dtype) {
                   require(as_matrix(words).columns > 0, "rows need at least one word");
                   return in_precision(dtype, [&]<class T>(T) {
                       return borrowing(bit_space<T>(as_matrix(words), {false, form, divisor}), words);
                   });
               });
    module.def("sphere_space", [](const Array<double>& array, bool degrees, double radius, const Run& run) {
        const Matrix<const double> places = as_matrix(array);
        require(places.columns == 2, "places have two columns");
        const Result<double> vectors({places.rows, Index{3}});
        const Matrix<double> rows{vectors.data, places.rows, 3};
        without_gil(run, [&](const Context& context) { to_unit_vectors(places, degrees, rows, context); });
        return borrowing<Space<double>>(
            std::make_unique<DenseSpace<double>>(rows, 1, simd::Measure<double>{simd::Formula::kSquared, 3}, radius),
            vectors.array);
    });
}

}  // namespace clusterkit::bindings
