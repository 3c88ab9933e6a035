#include "core/base/parallel.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <map>

namespace rayfit {

void parallel_ranges(int count, int grain, const std::function<void(int, int)>& body) {
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  // Isolated, so that a thread that waits here takes no outer task that needs a lock or a buffer which it holds.
  tbb::this_task_arena::isolate([&] {
    // Unbound, as TBB would otherwise end this loop early, and in silence, when an outer loop throws.
    tbb::task_group_context own(tbb::task_group_context::isolated);
    tbb::parallel_for(
        tbb::blocked_range<int>(0, count, grain),
        [&](const tbb::blocked_range<int>& range) { body(range.begin(), range.end()); }, own);
  });
}

void side_by_side(const std::function<void()>& here, const std::function<void()>& aside) {
  tbb::task_group_context own(tbb::task_group_context::isolated);
  tbb::task_group group(own);
  group.run(aside);
  group.run_and_wait(here);
}

void with_cores(int count, const std::function<void()>& work) {
  if (count >= worker_thread_count()) return work();
  thread_local std::map<int, tbb::task_arena> arenas;
  arenas.try_emplace(count, count).first->second.execute(work);
}

int worker_thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace rayfit
