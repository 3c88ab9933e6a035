#include "python/calls.h"

#include "core/case/remedies.h"
#include "core/io/text.h"

#include <optional>
#include <thread>

namespace rayfit {
namespace {

// The GIL guards both.
int running_calls = 0;
std::optional<std::thread::id> exiting_thread;

bool is_left_behind() {
  if (!exiting_thread || exiting_thread == std::this_thread::get_id()) return false;
  PyErr_SetNone(PyExc_SystemExit);
  return true;
}

void wait_for_running_calls() {
  exiting_thread = std::this_thread::get_id();
  while (running_calls > 0) {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    const nanobind::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

RunningCall::RunningCall() {
  if (is_left_behind()) throw nanobind::python_error();
  ++running_calls;
}

RunningCall::~RunningCall() { --running_calls; }

bool RunningCall::must_end() { return PyErr_CheckSignals() != 0 || is_left_behind(); }

void watch_running_calls() {
  namespace nb = nanobind;
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&wait_for_running_calls));
  // A forked child has none of the other threads.
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("after_in_child") =
                                                          nb::cpp_function([] { running_calls = 0; }));
}

Told told_of(const Warnings& warnings) {
  Told told;
  for (const Diagnostic& warning : warnings)
    told.emplace_back(name_of(warning.code), printable(remedies_in_keys().worded(warning)));
  return told;
}

}  // namespace rayfit
