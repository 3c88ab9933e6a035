#include "core/registration/run.h"

#include <algorithm>

namespace rayfit {

Run::Run(Device& device, Control control, std::optional<double> budget_seconds, Outcome& outcome)
    : device_(device), control_(std::move(control)), budget_seconds_(budget_seconds), outcome_(outcome) {}

Run::Stage::Stage(Run& run, const char* name) : run_(run), outer_(run.stage_), range_(run.device_, name) {
  run_.enter(name);
}

Run::Stage::~Stage() { run_.enter(outer_); }

void Run::enter(const char* stage) {
  const double now = seconds();
  if (stage_ != nullptr) outcome_.stages[stage_].seconds += now - stage_began_;
  stage_ = stage;
  stage_began_ = now;
}

void Run::count(std::size_t evaluations) {
  evaluations_ += static_cast<std::int64_t>(evaluations);
  if (stage_ != nullptr) outcome_.stages[stage_].evaluations += static_cast<std::int64_t>(evaluations);
}

void Run::report(int level, double score, const Rigid& world_from_volume) {
  outcome_.history.push_back(
      {object_, stage_ == nullptr ? "" : stage_, level, score, world_from_volume, evaluations_, seconds()});
  if (control_.progress) control_.progress(outcome_.history.back());
}

const Step* Run::last_step() const {
  const auto found = std::find_if(outcome_.history.rbegin(), outcome_.history.rend(),
                                  [&](const Step& step) { return step.object == object_; });
  return found == outcome_.history.rend() ? nullptr : &*found;
}

void Run::note(const std::string& note) {
  if (std::ranges::count(outcome_.notes, note) == 0) outcome_.notes.push_back(note);
}

}  // namespace rayfit
