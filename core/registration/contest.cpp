#include "core/registration/contest.h"

#include "core/registration/inspection.h"
#include "core/registration/polarity.h"
#include "core/registration/rivals.h"
#include "core/verdict/verdict.h"

namespace rayfit {

Contest::Contest(Evaluator& evaluator, const std::optional<Rigid>& start)
    : evaluator_(evaluator),
      start_(start),
      leader_(start.value_or(Rigid(Eigen::Translation3d(evaluator.pyramid().place() - evaluator.shape().centroid)))) {}

bool Contest::beats_leader(const Candidate& newcomer) const {
  constexpr double kFarDegrees = 30;
  if (newcomer.value <= match_.value() || !is_distinct(evaluator_, leader_, newcomer.pose)) return false;
  const double farther = start_ ? degrees_between(*start_, newcomer.pose) - degrees_between(*start_, leader_) : 0;
  const bool must_win_clearly = farther > kFarDegrees && is_plausible(match_);
  return std::ranges::none_of(contenders_, [&](const Candidate& own) {
    const bool holds_out = must_win_clearly ? is_close_rival(own.value / newcomer.value) : own.value >= newcomer.value;
    return holds_out && !is_distinct(evaluator_, leader_, own.pose);
  });
}

bool Contest::enter(Candidates candidates) {
  const bool is_first = contenders_.empty();
  enter_as_rivals(candidates);
  sort_best_first(candidates);
  const auto winner =
      std::ranges::find_if(candidates, [&](const Candidate& one) { return is_first || beats_leader(one); });
  if (winner != candidates.end()) crown(winner->pose);
  return winner != candidates.end();
}

void Contest::enter_as_rivals(const Candidates& candidates) {
  contenders_.insert(contenders_.end(), candidates.begin(), candidates.end());
}

void Contest::crown(const Rigid& pose) {
  leader_ = pose;
  match_ = measure_match(evaluator_, pose);
  if (correct_polarities(evaluator_.pyramid(), match_)) rescore();
}

void Contest::clear() {
  contenders_.clear();
  match_ = {};
}

void Contest::suit_levels_to_leader() {
  constexpr double kTolerated = 1.25;
  const Vec3 place = leader_ * evaluator_.shape().centroid;
  const Camera& camera = evaluator_.views()[0].camera;
  const double ratio = camera.depth(place) / camera.depth(evaluator_.pyramid().place());
  if (!is_plausible(match_) || ratio <= 0 || (ratio < kTolerated && ratio > 1 / kTolerated)) return;
  evaluator_.pyramid().set_place(place);
  rescore();
}

void Contest::rescore() {
  std::vector<Rigid> poses;
  for (const Candidate& contender : contenders_) poses.push_back(contender.pose);
  contenders_ = score_poses(evaluator_, kJudging, poses);
  match_ = measure_match(evaluator_, leader_);
}

}  // namespace rayfit
