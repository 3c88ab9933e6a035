#pragma once

#include <functional>

namespace rayfit {

/// Calls `body(begin, end)` on all cores, over pieces of [0, count). Up to `grain` items stay on the calling thread.
void parallel_ranges(int count, int grain, const std::function<void(int, int)>& body);

template <class Body>
void parallel_for(int count, int grain, const Body& body) {
  parallel_ranges(count, grain, [&body](int begin, int end) {
    for (int i = begin; i < end; ++i) body(i);
  });
}

/// Wakes the worker threads, so that the first parallel loop does not wait for them.
void start_worker_threads();

int worker_thread_count();

}  // namespace rayfit
