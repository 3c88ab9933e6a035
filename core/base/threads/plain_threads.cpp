#include <algorithm>
#include <future>

#include "core/base/parallel.h"

// For ThreadSanitizer, which cannot see the locks inside oneTBB. Whatever may run side by side does.

namespace rayfit {

void parallel_ranges(int count, int grain, const std::function<void(int, int)>& body) {
  if (count > std::max(grain, 1)) return side_by_side([&] { body(0, count / 2); }, [&] { body(count / 2, count); });
  if (count > 0) body(0, count);
}

void side_by_side(const std::function<void()>& here, const std::function<void()>& aside) {
  std::future<void> other = std::async(std::launch::async, aside);
  here();
  other.get();
}

void with_cores(int /*count*/, const std::function<void()>& work) { work(); }

int worker_thread_count() { return 2; }

}  // namespace rayfit
