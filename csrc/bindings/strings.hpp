#pragma once

#include "bindings/bindings.hpp"
#include "space/strings.hpp"

namespace clusterkit::bindings {

inline Strings as_strings(const Array<std::uint32_t>& codes, const Array<std::int64_t>& starts) {
    require(starts.size() > 0 && starts.data()[starts.size() - 1] == codes.size(), "the starts do not match the codes");
    return {codes.data(), starts.data(), starts.size() - 1};
}

inline bool are_strings(const py::list& texts) {
    return std::all_of(texts.begin(), texts.end(), [](py::handle text) { return PyUnicode_Check(text.ptr()); });
}

/// All the code points, and where each string's start.
inline std::pair<Array<std::uint32_t>, Array<std::int64_t>> encode_strings(const py::list& texts,
                                                                           const std::string& name) {
    const Result<std::int64_t> starts({Index(texts.size()) + 1});
    starts.data[0] = 0;
    for (Index row = 0; const py::handle text : texts) {
        require(PyUnicode_Check(text.ptr()), "expected strings");
        const Index length = PyUnicode_GET_LENGTH(text.ptr());
        if (length > Strings::kLongest) {
            throw py::value_error(py::str("{} has {:,} characters at row {}; the most is {:,}.")
                                      .format(name, length, row, Strings::kLongest));
        }
        starts.data[row + 1] = starts.data[row] + length, ++row;
    }
    const Result<std::uint32_t> codes({starts.data[starts.size - 1]});
    for (Index row = 0; const py::handle text : texts) {
        const Index length = PyUnicode_GET_LENGTH(text.ptr());
        std::uint32_t* const out = codes.data + starts.data[row++];
        if (PyUnicode_KIND(text.ptr()) == PyUnicode_1BYTE_KIND) {
            std::copy_n(PyUnicode_1BYTE_DATA(text.ptr()), length, out);
        } else {
            PyUnicode_AsUCS4(text.ptr(), out, length, false);
        }
    }
    return {codes.array, starts.array};
}

}  // namespace clusterkit::bindings
