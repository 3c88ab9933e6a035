#include "core/objective/run.h"

namespace rayfit {

void Run::add_cost(const char* stage, const StageCost& cost) {
  const std::scoped_lock lock(mutex_);
  evaluations_ += cost.evaluations;
  if (stage == nullptr) return;
  StageCost& total = stages_[stage];
  total = {total.evaluations + cost.evaluations, total.seconds + cost.seconds};
}

void Run::add_step(Step& step) {
  const std::scoped_lock lock(mutex_);
  step.evaluations = evaluations_;
  step.seconds = seconds();
  history_.push_back(step);
}

void Run::tell_progress() {
  if (!control_.progress || std::this_thread::get_id() != caller_) return;
  std::unique_lock lock(mutex_);
  const std::vector<Step> untold(history_.begin() + static_cast<std::ptrdiff_t>(steps_told_), history_.end());
  steps_told_ = history_.size();
  lock.unlock();
  for (const Step& step : untold) control_.progress(step);
}

void ObjectLog::enter(const char* stage) {
  const double now = run_.seconds();
  if (books_time_) run_.add_cost(stage_, {0, now - stage_began_});
  stage_ = stage;
  stage_began_ = now;
}

void ObjectLog::spend(std::size_t evaluations) {
  run_.tell_progress();
  if (run_.must_stop()) throw Interrupted();
  run_.add_cost(stage_, {static_cast<std::int64_t>(evaluations), 0});
}

void ObjectLog::report(int level, double score, const Rigid& world_from_volume) {
  run_.add_step(last_step_.emplace(Step{object_, stage_ == nullptr ? "" : stage_, level, score, world_from_volume}));
  run_.tell_progress();
}

}  // namespace rayfit
