#include "gui/document/worker.h"

namespace rayfit::gui {

Worker::Worker(std::function<void(const Diagnostic&)> on_fault, Message on_idle)
    : on_fault_(std::move(on_fault)),
      on_idle_(std::move(on_idle)),
      thread_([this](const std::stop_token& closing) { serve(closing); }) {}

void Worker::submit(Job job) {
  ++unfinished_;
  const std::scoped_lock lock(mutex_);
  jobs_.emplace_back([job = std::move(job), stop = stopper_.get_token()] { job(stop); });
  wake_.notify_one();
}

void Worker::stop() {
  stopper_.request_stop();
  stopper_ = {};
}

void Worker::post(Message message) {
  const std::scoped_lock lock(mutex_);
  messages_.push_back(std::move(message));
  QMetaObject::invokeMethod(
      &receiver_, [this] { deliver(); }, Qt::QueuedConnection);
}

void Worker::deliver() {
  std::unique_lock lock(mutex_);
  const Message message = std::move(messages_.front());
  messages_.pop_front();
  lock.unlock();
  try {
    message();
  } catch (const std::exception& error) {
    on_fault_(diagnostic_of(error));
  }
}

void Worker::serve(const std::stop_token& closing) {
  for (std::unique_lock lock(mutex_);
       wake_.wait(lock, closing, [&] { return !jobs_.empty(); }) && !closing.stop_requested(); lock.lock()) {
    const Message job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    try {
      job();
    } catch (const std::exception& error) {
      post([this, fault = diagnostic_of(error)] { on_fault_(fault); });
    }
    post([this] {
      if (--unfinished_ == 0) on_idle_();
    });
  }
}

}  // namespace rayfit::gui
