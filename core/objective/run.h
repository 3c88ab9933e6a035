#pragma once

#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "core/backend/device.h"
#include "core/base/stopwatch.h"
#include "core/evidence/reasons.h"
#include "core/geometry/rigid.h"

namespace rayfit {

struct StageCost {
  std::int64_t evaluations = 0;  ///< poses scored, differentiated or scanned
  double seconds = 0;
};

/// One point of the convergence curve.
struct Step {
  int object = 0;
  std::string stage;
  int level = 0;  ///< 0 is the coarsest
  double score = 0;
  Rigid world_from_volume = Rigid::Identity();
  std::int64_t evaluations = 0;
  double seconds = 0;
};

/// How a caller follows and stops a registration.
struct Control {
  std::stop_token stop;
  /// It is called only on the thread that began the registration.
  std::function<void(const Step&)> progress;
  bool diagnose = true;  ///< whether to spend time on finding out why a pose is not trusted
};

/// Unwinds a search that was cancelled or ran out of time. It never leaves the engine.
class Interrupted : public std::exception {};

/// The books of one registration: its clock, its costs by stage and its history. Any thread may write in them.
class Run {
 public:
  explicit Run(Device& device, Control control = {}, std::optional<double> budget_seconds = std::nullopt)
      : device_(device), control_(std::move(control)), budget_seconds_(budget_seconds) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] double seconds() const { return clock_.seconds(); }
  [[nodiscard]] bool cancelled() const { return control_.stop.stop_requested(); }
  [[nodiscard]] bool must_stop() const { return cancelled() || (budget_seconds_ && seconds() > *budget_seconds_); }
  /// For the evidence of a pose whose run had to stop.
  [[nodiscard]] Reason interruption() const {
    return cancelled() ? Reason{ReasonCode::stopped, "The run was stopped early: this is the best pose so far."}
                       : Reason{ReasonCode::out_of_time, "The time budget ran out: this is the best pose so far."};
  }
  [[nodiscard]] bool wants_diagnosis() const { return control_.diagnose; }

  void add_cost(const char* stage, const StageCost& cost);
  /// Fills in the step's evaluations and seconds.
  void add_step(Step& step);
  /// On the thread that made the run, tells `Control::progress` of the steps that any thread has added since.
  void tell_progress();

  /// These are for when the work is over.
  [[nodiscard]] const std::map<std::string, StageCost>& stages() const { return stages_; }
  [[nodiscard]] const std::vector<Step>& history() const { return history_; }

 private:
  Device& device_;
  Control control_;
  std::optional<double> budget_seconds_;
  Stopwatch clock_;
  std::mutex mutex_;
  std::int64_t evaluations_ = 0;
  std::map<std::string, StageCost> stages_;
  std::vector<Step> history_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::size_t steps_told_ = 0;
};

/// What one object, on one thread at a time, writes in a run's books.
class ObjectLog {
 public:
  ObjectLog(Run& run, int object) : run_(run), object_(object) {}

  /// A log for another thread that works meanwhile. It books no time, so that the stages add up to the run's.
  [[nodiscard]] ObjectLog aside() const {
    ObjectLog other(run_, object_);
    other.books_time_ = false;
    return other;
  }

  /// Books time and evaluations to a stage while it lives, less those of stages within it.
  class Stage {
   public:
    Stage(ObjectLog& log, const char* name) : log_(log), outer_(log.stage_), range_(log.run_.device(), name) {
      log_.enter(name);
    }
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    ~Stage() { log_.enter(outer_); }

   private:
    ObjectLog& log_;
    const char* outer_;
    ProfilerRange range_;
  };

  [[nodiscard]] Run& run() const { return run_; }
  /// Books work that is about to begin. Throws Interrupted if the run must stop instead.
  void spend(std::size_t evaluations);
  void report(int level, double score, const Rigid& world_from_volume);
  [[nodiscard]] const std::optional<Step>& last_step() const { return last_step_; }

 private:
  void enter(const char* stage);

  Run& run_;
  int object_;
  const char* stage_ = nullptr;
  double stage_began_ = 0;
  bool books_time_ = true;
  std::optional<Step> last_step_;
};

}  // namespace rayfit
