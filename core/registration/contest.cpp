#include "core/registration/contest.h"

#include "core/registration/inspection.h"
#include "core/registration/polarity.h"
#include "core/registration/rivals.h"
#include "core/search/stages.h"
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
  // An implant's twin pose may lie at any angle.
  const bool has_twin = match_.is_metal && !match_.has_parallax;
  const bool must_win_clearly = farther > (has_twin ? 0 : kFarDegrees) && is_plausible(match_);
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

bool suit_levels(Evaluator& evaluator, const Rigid& pose) {
  constexpr double kTolerated = 1.25;
  const Vec3 place = pose * evaluator.shape().centroid;
  const Camera& camera = evaluator.views()[0].camera;
  const double ratio = camera.depth(place) / camera.depth(evaluator.pyramid().place());
  if (ratio <= 0 || (ratio < kTolerated && ratio > 1 / kTolerated)) return false;
  evaluator.pyramid().set_place(place);
  return true;
}

void Contest::suit_levels_to_leader() {
  if (is_plausible(match_) && suit_levels(evaluator_, leader_)) rescore();
}

bool Contest::suit_weights(const SearchSpace& space) {
  constexpr std::size_t kMostOptimised = 24;
  Pyramid& pyramid = evaluator_.pyramid();

  pyramid.set_mutes_clutter(!pyramid.mutes_clutter());
  Candidates best = contenders_;
  sort_best_first(best);
  best.resize(std::min(best.size(), kMostOptimised));
  Population population(space, best);
  population.optimise(kJudging, kStepsOnEachLevel);
  const Rigid winner = std::ranges::max(population.candidates(), {}, &Candidate::value).pose;
  if (measure_match(evaluator_, winner).significance <= match_.significance) {
    pyramid.set_mutes_clutter(!pyramid.mutes_clutter());
    return false;
  }
  enter_as_rivals(population.candidates());
  rescore();
  crown(winner);
  return true;
}

void Contest::rescore() {
  std::vector<Rigid> poses;
  for (const Candidate& contender : contenders_) poses.push_back(contender.pose);
  contenders_ = score_poses(evaluator_, kJudging, poses);
  match_ = measure_match(evaluator_, leader_);
}

}  // namespace rayfit
