#include "core/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace clusterkit {
namespace {

/// Spins until `done()`, or gives up after about the gap between two steps of an iterative method.
template <class Predicate>
bool spin_until(Predicate done) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    do {
        for (int i = 0; i < 64; ++i) {
            if (done()) return true;
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
        }
        std::this_thread::yield();
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
}

class alignas(64) Worker {
  public:
    explicit Worker(int number) {
        std::thread([this, number] { serve(number); }).detach();
    }

    void offer(Job& job) {
        job_ = &job;
        state_ = kOffered;
        if (asleep_) {
            const std::lock_guard lock(mutex_);
            wake_.notify_one();
        }
    }

    /// Takes back an offer that was not taken up. True once the worker has no more to do with the job.
    bool withdraw() {
        State offered = kOffered;
        return state_ == kIdle || state_.compare_exchange_strong(offered, kIdle);
    }

  private:
    enum State { kIdle, kOffered, kWorking };

    void serve(int number) {
        const auto has_offer = [this] { return state_ == kOffered; };
        for (;;) {
            if (!spin_until(has_offer)) {
                std::unique_lock lock(mutex_);
                asleep_ = true;
                if (!has_offer()) wake_.wait(lock);
                asleep_ = false;
            }
            if (State offered = kOffered; state_.compare_exchange_strong(offered, kWorking)) {
                job_->work(number);
                state_ = kIdle;
            }
        }
    }

    std::atomic<State> state_{kIdle};
    std::atomic<bool> asleep_{false};
    Job* job_ = nullptr;
    std::mutex mutex_;
    std::condition_variable wake_;
};

/// Never destroyed: its threads outlive static destructors, and after a fork they are gone with their locks held.
struct Pool {
    std::atomic<bool> busy{false};
    std::vector<Worker*> workers;

    /// Starts workers up to `wanted` and returns how many of those there are.
    int hire(int wanted) noexcept {
        try {
            while (std::ssize(workers) < wanted) workers.push_back(new Worker(workers.size() + 1));
        } catch (const std::exception&) {  // At the system's limit, fewer threads give the same result.
        }
        return std::min<int>(wanted, workers.size());
    }
};

Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    return new Pool;
}();

}  // namespace

void run_on_pool(Job& job, int threads) {
    Pool& team = *pool;
    if (team.busy.exchange(true)) return job.work(0);
    const int helpers = team.hire(threads - 1);
    for (int i = 0; i < helpers; ++i) team.workers[i]->offer(job);
    job.work(0);
    for (int i = 0; i < helpers; ++i) {
        while (!spin_until([&] { return team.workers[i]->withdraw(); })) job.wait();
    }
    team.busy = false;
}

}  // namespace clusterkit
