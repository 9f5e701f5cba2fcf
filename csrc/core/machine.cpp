#include "core/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <thread>
#include <vector>

namespace clusterkit {
namespace {

constexpr double kNone = std::numeric_limits<double>::infinity();
constexpr int kMostThreads = 1024;
std::atomic<int> thread_limit{0};
std::atomic<bool> has_siblings{false};

/// The positive number that follows `skip` words, counted from the word `key` if there is one; or `otherwise`.
double read_number(const std::string& path, const std::string& key = "", int skip = 0, double otherwise = kNone) {
    std::ifstream file(path);
    std::string word;
    while (!key.empty() && file >> word && word != key) {
    }
    for (int i = 0; i <= skip; ++i) {
        if (!(file >> word)) return otherwise;
    }
    const double number = std::atof(word.c_str());
    return number > 0 ? number : otherwise;
}

/// The folders of this process's groups under `controller`, version 1 or 2, and of their ancestors.
std::vector<std::string> control_groups(const std::string& root, const std::string& controller) {
    std::vector<std::string> folders;
    std::ifstream file(root + "/proc/self/cgroup");
    for (std::string id, names, path;
         std::getline(file, id, ':') && std::getline(file, names, ':') && std::getline(file, path);) {
        if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos) continue;
        const std::string mount = root + "/sys/fs/cgroup/" + (names.empty() ? "" : controller);
        for (path += "/"; path.find('/') != std::string::npos;) {
            path.resize(path.rfind('/'));
            folders.push_back(mount + path + "/");
        }
    }
    return folders;
}

int allowed_cores() {
    static const double quota = std::ceil(cpu_quota());
#ifdef __linux__
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) == 0) return std::min<double>(CPU_COUNT(&mask), quota);
#endif
    return std::clamp<double>(std::thread::hardware_concurrency(), 1, quota);
}

/// How many children of this process's parent are running, this one among them; 1 where the system does not tell.
int count_running_siblings() {
    int running = 1;
    std::error_code absent;
    for (const auto& task :
         std::filesystem::directory_iterator("/proc/" + std::to_string(getppid()) + "/task", absent)) {
        std::ifstream children(task.path() / "children");
        for (int child; children >> child;) {
            std::string status;
            std::getline(std::ifstream("/proc/" + std::to_string(child) + "/stat"), status);
            running += child != getpid() && status.find(") R ") != std::string::npos;
        }
    }
    return running;
}

/// The same, at most 20 ms old.
int running_siblings() {
    using Clock = std::chrono::steady_clock;
    static std::atomic<Clock::time_point> expiry;
    static std::atomic<int> count{1};
    if (Clock::now() > expiry.load())
        count = count_running_siblings(), expiry = Clock::now() + std::chrono::milliseconds(20);
    return count;
}

int environment_threads() {
    for (const char* name : {"CLUSTERKIT_NUM_THREADS", "OMP_NUM_THREADS"}) {
        const char* text = std::getenv(name);
        if (text && std::atoi(text) > 0) return std::atoi(text);
    }
    return std::max(allowed_cores() / (has_siblings ? running_siblings() : 1), 1);
}

}  // namespace

int thread_count(int n_jobs) {
    if (n_jobs <= 0) {
        const int limit = thread_limit;
        n_jobs = (limit ? limit : environment_threads()) + std::min(n_jobs + 1, 0);
    }
    return std::clamp(n_jobs, 1, kMostThreads);
}

void share_cores_with_siblings() { has_siblings = true; }

void set_thread_limit(int threads) { thread_limit = threads == environment_threads() ? 0 : std::max(threads, 0); }

double cpu_quota(const std::string& root) {
    double cores = kNone;
    for (const std::string& group : control_groups(root, "cpu")) {
        cores =
            std::min({cores, read_number(group + "cpu.max") / read_number(group + "cpu.max", "", 1, 1),
                      read_number(group + "cpu.cfs_quota_us") / read_number(group + "cpu.cfs_period_us", "", 0, 1)});
    }
    return cores;
}

double available_memory(const std::string& root) {
    double bytes = std::min(1024 * read_number(root + "/proc/meminfo", "MemAvailable:"),
                            static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE));
    // The file cache yields to us, so only anonymous memory counts as taken.
    for (const std::string& group : control_groups(root, "memory")) {
        const std::string usage = group + "memory.stat";
        bytes = std::min({bytes, read_number(group + "memory.max") - read_number(usage, "anon", 0, 0),
                          read_number(group + "memory.limit_in_bytes") - read_number(usage, "total_rss", 0, 0)});
    }
    return std::max(bytes, 0.0);
}

}  // namespace clusterkit
