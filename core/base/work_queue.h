#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace rayfit {

/// Threads that take up work in the order in which it was given. Work that has not begun when the queue ends is
/// dropped.
class WorkQueue {
 public:
  /// With no threads, a piece of work is done when its result is asked for. Otherwise each thread keeps its parallel
  /// loops to `cores_each`.
  WorkQueue(int threads, int cores_each);

  template <class Work>
  auto submit(Work work) {
    if (threads_.empty()) return std::async(std::launch::deferred, std::move(work));
    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto result = task->get_future();
    push([task] { (*task)(); });
    return result;
  }

 private:
  void push(std::function<void()> work);
  void serve(const std::stop_token& closing);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> waiting_;
  std::vector<std::jthread> threads_;  ///< last, so that they end before what they use
};

template <class Result>
bool is_ready(const std::future<Result>& result) {
  return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace rayfit
