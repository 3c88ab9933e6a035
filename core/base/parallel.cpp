#include "core/base/parallel.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <chrono>
#include <thread>

namespace rayfit {

void parallel_ranges(int count, int grain, const std::function<void(int, int)>& body) {
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  // Isolated, so that a thread that waits here takes no outer task that needs a lock or a buffer which it holds.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(tbb::blocked_range<int>(0, count, grain),
                      [&](const tbb::blocked_range<int>& range) { body(range.begin(), range.end()); });
  });
}

void start_worker_threads() {
  parallel_for(4 * worker_thread_count(), 1, [](int) { std::this_thread::sleep_for(std::chrono::microseconds(200)); });
}

int worker_thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace rayfit
