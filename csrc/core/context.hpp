#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "core/views.hpp"

namespace clusterkit {

/// What one call may use and whom it answers to: its threads, its cancellation and its progress.
class Context {
  public:
    /// Called on the thread that made the context, about every 50 ms. It cancels the call by throwing.
    /// `stage` is null before the first one.
    using Observer = std::function<void(const char* stage, Index done, Index total)>;

    /// Thrown on the other threads once the call has failed on one.
    struct Cancelled {};

    explicit Context(int threads, Observer observer = {}) : threads_(threads), observer_(std::move(observer)) {}

    int threads() const { return threads_; }

    /// Throws if the call should stop. Work that can take over 50 ms calls it, from any thread.
    void check() const {
        if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
        if (!observer_ || std::this_thread::get_id() != owner_) return;
        if (const auto now = Clock::now(); now >= next_report_) {
            next_report_ = now + kInterval;
            observer_(stage_, done_, total_);
        }
    }

    void cancel() const { cancelled_ = true; }

    /// Starts a stage of `total` steps. Only the owner's thread may call it.
    void begin(const char* stage, Index total) const {
        if (total > 0) stage_ = stage, total_ = total, done_ = 0;
    }
    void advance(Index steps = 1) const { done_.fetch_add(steps, std::memory_order_relaxed); }

    /// Hands the present stage to `observer`, however recently the last report was made.
    void report_to(const Observer& observer) const { observer(stage_, done_, total_); }

  private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds kInterval{50};

    int threads_;
    Observer observer_;
    std::thread::id owner_ = std::this_thread::get_id();
    mutable std::atomic<bool> cancelled_{false};
    mutable Clock::time_point next_report_ = Clock::now() + kInterval;
    mutable const char* stage_ = nullptr;
    mutable Index total_ = 0;
    alignas(64) mutable std::atomic<Index> done_{0};
};

}  // namespace clusterkit
