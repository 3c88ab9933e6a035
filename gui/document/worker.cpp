#include "gui/document/worker.h"

namespace rayfit::gui {

Worker::Worker(std::function<void(const std::string&)> on_fault)
    : on_fault_(std::move(on_fault)), thread_([this](const std::stop_token& closing) { serve(closing); }) {}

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
}

void Worker::deliver() {
  // One at a time: a message may open a dialog, whose event loop comes back here.
  for (std::unique_lock lock(mutex_); !messages_.empty(); lock.lock()) {
    const Message message = std::move(messages_.front());
    messages_.pop_front();
    lock.unlock();
    message();
  }
}

void Worker::serve(const std::stop_token& closing) {
  for (std::unique_lock lock(mutex_); wake_.wait(lock, closing, [&] { return !jobs_.empty(); }); lock.lock()) {
    const Message job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    try {
      job();
    } catch (const std::exception& error) {
      post([this, text = std::string(error.what())] { on_fault_(text); });
    }
    post([this] { --unfinished_; });
  }
}

}  // namespace rayfit::gui
