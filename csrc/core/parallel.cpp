#include "core/parallel.hpp"

#include <exception>

#include "core/pool.hpp"

namespace clusterkit {
namespace {

class Loop final : public Job {
  public:
    Loop(const Context& context, Index tasks, int threads, const std::function<void(Index, int)>& body)
        : context_(context), body_(body), shares_(threads) {
        for (int i = 0; i < threads; ++i) {
            shares_[i].next = tasks * i / threads;
            shares_[i].end = tasks * (i + 1) / threads;
        }
    }

    void work(int worker) noexcept override {
        guarded([&] {
            for (std::size_t i = 0; i < shares_.size(); ++i) {
                Share& share = shares_[(worker + i) % shares_.size()];
                for (Index task; (task = share.next.fetch_add(1, std::memory_order_relaxed)) < share.end;) {
                    context_.check();
                    body_(task, worker);
                }
            }
        });
    }

    void wait() noexcept override {
        guarded([&] { context_.check(); });
    }

    void rethrow() const {
        if (failed_) std::rethrow_exception(error_);
    }

  private:
    struct alignas(64) Share {
        std::atomic<Index> next;
        Index end;
    };

    template <class Action>
    void guarded(Action action) noexcept {
        try {
            action();
        } catch (...) {
            if (!failed_.exchange(true)) error_ = std::current_exception(), context_.cancel();
        }
    }

    const Context& context_;
    const std::function<void(Index, int)>& body_;
    std::vector<Share> shares_;
    std::atomic<bool> failed_{false};
    std::exception_ptr error_;
};

}  // namespace

void parallel_for(const Context& context, Index tasks, const std::function<void(Index, int)>& body) {
    const int threads = std::min<Index>(context.threads(), tasks);
    if (threads <= 1) {
        for (Index task = 0; task < tasks; ++task) context.check(), body(task, 0);
        return;
    }
    Loop loop(context, tasks, threads, body);
    run_on_pool(loop, threads);
    loop.rethrow();
}

}  // namespace clusterkit
