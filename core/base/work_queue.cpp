#include "core/base/work_queue.h"

#include "core/base/parallel.h"

namespace rayfit {

WorkQueue::WorkQueue(int threads, int cores_each) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back(
        [this, cores_each](const std::stop_token& closing) { with_cores(cores_each, [&] { serve(closing); }); });
  }
}

void WorkQueue::push(std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(work));
  wake_.notify_one();
}

void WorkQueue::serve(const std::stop_token& closing) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, closing, [&] { return !waiting_.empty(); }) && !closing.stop_requested()) {
    std::function<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    work();
    work = nullptr;  // what it holds goes before the lock is taken again
    lock.lock();
  }
}

}  // namespace rayfit
