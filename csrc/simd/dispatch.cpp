#include "simd/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace clusterkit::simd {

std::vector<const Kernels*> runnable() {
    std::vector<const Kernels*> tables{&baseline};
#ifdef __x86_64__
#define HAS __builtin_cpu_supports
    if (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2")) {
        tables.push_back(&avx2);
        if (HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512vnni")) {
            tables.push_back(&avx512);
        }
    }
#undef HAS
#endif
    return tables;
}

const Kernels& kernels() {
    static const Kernels* const chosen = [] {
        const char* const wanted = std::getenv("CLUSTERKIT_ISA");
        if (!wanted || !*wanted) return runnable().back();
        std::string names;
        for (const Kernels* table : runnable()) {
            if (std::string(wanted) == table->name) return table;
            names += std::string(names.empty() ? "" : ", ") + table->name;
        }
        throw std::invalid_argument("CLUSTERKIT_ISA is '" + std::string(wanted) + "', but this CPU can run: " + names);
    }();
    return *chosen;
}

}  // namespace clusterkit::simd
