#pragma once

#include <cstddef>
#include <functional>

namespace rayfit {

/// Calls `body(begin, end)` on all cores, over pieces of [0, count). Up to `grain` items stay on the calling thread.
/// If several pieces throw, the earliest one's exception comes out.
void parallel_ranges(int count, int grain, const std::function<void(int, int)>& body);

template <class Body>
void parallel_for(int count, int grain, const Body& body) {
  parallel_ranges(count, grain, [&body](int begin, int end) {
    for (int i = begin; i < end; ++i) body(i);
  });
}

/// Runs `here` on this thread and, if a core is free, `aside` on another meanwhile. A thread that waits for the other
/// helps with any work, so the caller must hold no lock.
void side_by_side(const std::function<void()>& here, const std::function<void()>& aside);

/// The same for a few long jobs, each with parallel loops of its own.
void parallel_jobs(int count, const std::function<void(int)>& job);

/// Runs `work` on this thread, with its parallel loops kept to this many cores.
void with_cores(int count, const std::function<void()>& work);

/// Wakes the worker threads, so that the first parallel loop does not wait for them. They call `warm_up`, if it is
/// given.
void start_worker_threads(const std::function<void()>& warm_up = {});

/// Has the system supply this much of the calling thread's heap now. A page's first use takes microseconds, and a
/// registration on a GPU would spend a third of its time on that.
void touch_heap(std::size_t bytes);

/// The cores that a parallel loop on this thread may use.
int worker_thread_count();

}  // namespace rayfit
