#include <algorithm>
#include <future>
#include <memory>
#include <utility>

#include "core/base/parallel.h"

// For ThreadSanitizer, which cannot see the locks inside oneTBB. Whatever may run side by side does.

namespace rayfit {
namespace {
thread_local int depth = 0;
}

void parallel_ranges(int count, int grain, const std::function<void(int, int)>& body) {
  // Threads are slow to start here, so only the outer two loops get any.
  if (count <= std::max(grain, 1) || depth >= 2) return count > 0 ? body(0, count) : void();
  const auto run = [&, inner = depth + 1](int begin, int end) {
    const int outer = std::exchange(depth, inner);
    const std::shared_ptr<void> restore(nullptr, [outer](void*) { depth = outer; });
    body(begin, end);
  };
  side_by_side([&] { run(0, count / 2); }, [&] { run(count / 2, count); });
}

void side_by_side(const std::function<void()>& here, const std::function<void()>& aside) {
  std::future<void> other = std::async(std::launch::async, aside);
  here();
  other.get();
}

void with_cores(int /*count*/, const std::function<void()>& work) { work(); }

int worker_thread_count() { return 2; }

}  // namespace rayfit
