#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace rayfit::gui {

/// A thread that runs jobs in turn. It and its owner only leave messages for each other, so neither ever waits.
class Worker {
 public:
  using Job = std::function<void(const std::stop_token&)>;
  using Message = std::function<void()>;

  /// `on_fault` is delivered with the text of whatever a job throws.
  explicit Worker(std::function<void(const std::string&)> on_fault);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  void submit(Job job);
  /// Asks the jobs submitted so far to stop.
  void stop();
  /// From a job: leaves something for the owner's thread to run.
  void post(Message message);
  /// From the owner's thread: runs what was posted, in order.
  void deliver();
  /// Until all of every job's messages are delivered.
  [[nodiscard]] bool is_busy() const { return unfinished_ > 0; }

 private:
  void serve(const std::stop_token& closing);

  std::function<void(const std::string&)> on_fault_;
  int unfinished_ = 0;
  std::stop_source stopper_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Message> jobs_;
  std::deque<Message> messages_;
  std::jthread thread_;
};

}  // namespace rayfit::gui
