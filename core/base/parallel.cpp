#include "core/base/parallel.h"

#include <chrono>
#include <memory>
#include <thread>

namespace rayfit {

// NOLINTNEXTLINE(misc-no-recursion): each call halves the count
void parallel_jobs(int count, const std::function<void(int)>& job) {
  if (count <= 1) return count == 1 ? job(0) : void();
  const int half = count / 2;
  side_by_side([&] { parallel_jobs(half, job); }, [&] { parallel_jobs(count - half, [&](int i) { job(half + i); }); });
}

void start_worker_threads(const std::function<void()>& warm_up) {
  parallel_for(4 * worker_thread_count(), 1, [&](int) {
    if (warm_up) warm_up();
    touch_heap(std::size_t{3} << 20U);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  });
}

void touch_heap(std::size_t bytes) {
  constexpr std::size_t kPage = 4096;
  const auto memory = std::make_unique_for_overwrite<volatile char[]>(bytes);
  for (std::size_t i = 0; i < bytes; i += kPage) memory[i] = 0;
}

}  // namespace rayfit
