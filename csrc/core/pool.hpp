#pragma once

namespace clusterkit {

/// Work for the pool. Neither method may throw.
class Job {
  public:
    /// Does work until none is left. Any one call finishes the job alone if no other comes.
    virtual void work(int worker) noexcept = 0;
    /// Called now and then on the calling thread while it waits for the others.
    virtual void wait() noexcept = 0;

  protected:
    ~Job() = default;
};

/// Runs `job.work(0)` here, and `job.work(1)` to `job.work(threads - 1)` on the workers that wake in time.
///
/// Workers start on first use, and anew in a forked child. While the pool is busy, nested and concurrent calls run
/// on their own thread alone, so the cores are never oversubscribed.
void run_on_pool(Job& job, int threads);

}  // namespace clusterkit
