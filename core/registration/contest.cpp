#include "core/registration/contest.h"

#include "core/registration/inspection.h"
#include "core/registration/polarity.h"
#include "core/registration/rivals.h"
#include "core/verdict/verdict.h"

namespace rayfit {

bool Contest::enter(const Candidates& candidates) {
  if (candidates.empty()) return false;
  const auto best = std::ranges::max_element(contenders_, {}, &Candidate::value);
  const Candidate& newcomer = *std::ranges::max_element(candidates, {}, &Candidate::value);
  const bool takes_lead =
      best == contenders_.end() || (newcomer.value > best->value && is_distinct(evaluator_, leader_, newcomer.pose));
  enter_as_rivals(candidates);
  if (takes_lead) crown(newcomer.pose);
  return takes_lead;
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
