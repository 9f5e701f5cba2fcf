#pragma once

#include <string>

namespace clusterkit {

/// The threads that `n_jobs` stands for. Positive: that many. 0 or -1: the default. -2: one fewer, and so on.
///
/// The default is the first that is set of `set_thread_limit`, CLUSTERKIT_NUM_THREADS, OMP_NUM_THREADS, and the
/// cores of the affinity mask capped by the cgroup quota.
int thread_count(int n_jobs);

/// From now on, the allowed cores are split among those children of this process's parent that are running.
void share_cores_with_siblings();

/// Replaces the default; threadpoolctl calls this. Setting the value that would hold anyway lifts the limit.
void set_thread_limit(int threads);

/// The cores' worth of time that this process's control groups allow; infinite without a quota.
/// `root` is where /proc and /sys are found.
double cpu_quota(const std::string& root = "");

/// Bytes that this process can take without swapping or passing its control groups' limit.
double available_memory(const std::string& root = "");

}  // namespace clusterkit
