#include "core/base/parallel.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <climits>
#include <exception>
#include <map>
#include <mutex>

namespace rayfit {
namespace {

/// Keeps the exception that a serial loop would have thrown, so that an error's words do not depend on timing.
class FirstFault {
 public:
  template <class Work>
  void attempt(int place, const Work& work) {
    if (place > place_) return;
    try {
      work();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (place > place_) return;
      place_ = place;
      fault_ = std::current_exception();
    }
  }

  void pass_on() const {
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  std::atomic<int> place_ = INT_MAX;
  std::exception_ptr fault_;
  std::mutex mutex_;
};

}  // namespace

void parallel_ranges(int count, int grain, const std::function<void(int, int)>& body) {
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  FirstFault fault;
  // Isolated, so that a thread that waits here takes no outer task that needs a lock or a buffer which it holds.
  tbb::this_task_arena::isolate([&] {
    // Unbound, as TBB would otherwise end this loop early, and in silence, when a caller's own loop throws.
    tbb::task_group_context own(tbb::task_group_context::isolated);
    tbb::parallel_for(
        tbb::blocked_range<int>(0, count, grain),
        [&](const tbb::blocked_range<int>& range) {
          fault.attempt(range.begin(), [&] { body(range.begin(), range.end()); });
        },
        own);
  });
  fault.pass_on();
}

void side_by_side(const std::function<void()>& here, const std::function<void()>& aside) {
  tbb::task_group_context own(tbb::task_group_context::isolated);
  FirstFault fault;
  tbb::task_group group(own);
  group.run([&] { fault.attempt(1, aside); });
  group.run_and_wait([&] { fault.attempt(0, here); });
  fault.pass_on();
}

void with_cores(int count, const std::function<void()>& work) {
  if (count >= worker_thread_count()) return work();
  thread_local std::map<int, tbb::task_arena> arenas;
  arenas.try_emplace(count, count).first->second.execute(work);
}

int worker_thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace rayfit
