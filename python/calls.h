#pragma once

#include "core/base/diagnostic.h"

#include <nanobind/nanobind.h>

#include <future>
#include <stop_token>

// Calls that let go of the GIL. Python ends a daemon thread that asks for the GIL back during its shutdown, and
// unwinding through C++ then aborts the process. So the shutdown first stops such calls, and waits for them.
namespace rayfit {

/// Counts a call for as long as it lives. It is made and destroyed with the GIL held.
class RunningCall {
 public:
  /// Raises SystemExit, which ends a thread in silence, if another thread is shutting Python down.
  RunningCall();
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall();

  /// Whether a Python error is set that should end the call: a signal's, or that SystemExit.
  static bool must_end();
};

/// A call guard.
class WithoutGil {
  RunningCall call_;
  nanobind::gil_scoped_release released_;
};

/// Runs `work` on another thread, while this one waits without the GIL and looks out for Ctrl-C.
template <class Work>
auto interruptibly(const Work& work) {
  const RunningCall call;
  const std::stop_source source;
  auto running = std::async(std::launch::async, work, source.get_token());
  const auto is_done = [&] {
    const nanobind::gil_scoped_release released;
    return running.wait_for(std::chrono::milliseconds(30)) == std::future_status::ready;
  };
  while (!is_done()) {
    if (!RunningCall::must_end()) continue;
    source.request_stop();
    while (!is_done()) continue;
    throw nanobind::python_error();
  }
  return running.get();
}

/// Hooks into Python's exit and into forks.
void watch_running_calls();

/// Each one's code, and its message with the remedy.
using Told = std::vector<std::tuple<std::string, std::string>>;
Told told_of(const Warnings& warnings);

}  // namespace rayfit
