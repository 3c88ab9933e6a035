#pragma once

#include <QObject>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include "core/base/error.h"

namespace rayfit::gui {

/// A thread that runs jobs in turn. It and its owner only leave messages for each other, so neither ever waits.
class Worker {
 public:
  using Job = std::function<void(const std::stop_token&)>;
  using Message = std::function<void()>;

  /// On the owner's thread, `on_fault` gets whatever a job throws, and `on_idle` hears of the last job's
  /// end.
  Worker(std::function<void(const Diagnostic&)> on_fault, Message on_idle);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  void submit(Job job);
  /// Asks the jobs submitted so far to stop.
  void stop();
  /// From a job: leaves something for the owner's event loop to run, in order.
  void post(Message message);
  /// Until all of every job's messages are delivered.
  [[nodiscard]] bool is_busy() const { return unfinished_ > 0; }

 private:
  void serve(const std::stop_token& closing);
  void deliver();

  QObject receiver_;
  std::function<void(const Diagnostic&)> on_fault_;
  Message on_idle_;
  int unfinished_ = 0;
  std::stop_source stopper_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Message> jobs_;
  std::deque<Message> messages_;
  std::jthread thread_;
};

}  // namespace rayfit::gui
