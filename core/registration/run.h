#pragma once

#include <exception>
#include <functional>
#include <stop_token>

#include "core/backend/device.h"
#include "core/base/stopwatch.h"
#include "core/registration/outcome.h"

namespace rayfit {

/// How a caller follows and stops a registration. The callback runs on the engine's thread.
struct Control {
  std::stop_token stop;
  std::function<void(const Step&)> progress;
  bool diagnose = true;  ///< whether to spend time on finding out why a pose is not trusted
};

/// Unwinds a search that was cancelled or ran out of time. It never leaves the engine.
class Interrupted : public std::exception {};

/// The books of one registration: its clock, its costs by stage and its history.
class Run {
 public:
  Run(Device& device, Control control, std::optional<double> budget_seconds, Outcome& outcome);

  /// Books time and evaluations to a stage while it lives, less those of stages within it.
  class Stage {
   public:
    Stage(Run& run, const char* name);
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    ~Stage();

   private:
    Run& run_;
    const char* outer_;
    ProfilerRange range_;
  };

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] double seconds() const { return clock_.seconds(); }
  [[nodiscard]] bool cancelled() const { return control_.stop.stop_requested(); }
  [[nodiscard]] bool must_stop() const { return cancelled() || (budget_seconds_ && seconds() > *budget_seconds_); }

  [[nodiscard]] bool wants_diagnosis() const { return control_.diagnose; }

  void count(std::size_t evaluations);
  void set_object(int object) { object_ = object; }
  void report(int level, double score, const Rigid& world_from_volume);
  /// The latest step of the current object, or null.
  [[nodiscard]] const Step* last_step() const;
  void note(const std::string& note);

 private:
  void enter(const char* stage);

  Device& device_;
  Control control_;
  std::optional<double> budget_seconds_;
  Outcome& outcome_;
  Stopwatch clock_;
  const char* stage_ = nullptr;
  double stage_began_ = 0;
  std::int64_t evaluations_ = 0;
  int object_ = 0;
};

}  // namespace rayfit
