#include "core/search/hypotheses.h"

#include "core/search/match.h"
#include "core/search/rivals.h"
#include "core/search/stages.h"

namespace rayfit {
namespace {

bool levels_suit(const Evaluator& evaluator, const Rigid& pose) {
  constexpr double kTolerated = 1.25;
  const Camera& camera = evaluator.views()[0].camera;
  const double ratio = camera.depth(pose * evaluator.shape().centroid) / camera.depth(evaluator.pyramid().place());
  return ratio <= 0 || (ratio < kTolerated && ratio > 1 / kTolerated);
}

}  // namespace

HypothesisSet::HypothesisSet(Evaluator& evaluator, const std::optional<Rigid>& initial_pose, const PosePrior* prior)
    : evaluator_(evaluator),
      initial_pose_(initial_pose),
      prior_(prior),
      best_(initial_pose.value_or(
          Rigid(Eigen::Translation3d(evaluator.pyramid().place() - evaluator.shape().centroid)))) {}

bool HypothesisSet::is_near_initial_pose(const Rigid& pose) const {
  constexpr double kNearMm = 25;
  return initial_pose_ && projection_distance(*initial_pose_, pose, evaluator_.shape(), evaluator_.views()) < kNearMm;
}

bool HypothesisSet::bears_out_initial_pose() const { return is_promising(match_) && is_near_initial_pose(best_); }

bool HypothesisSet::leaves_start_for_chance(const Rigid& pose) const {
  constexpr double kLeastLead = 2;  // a wide search meets so many poses that some stand this much higher by chance
  if (!is_near_initial_pose(best_) || is_near_initial_pose(pose)) return false;
  const Evidence match = measure_match(evaluator_, pose);
  const double significance = std::abs(match.significance);
  return !is_convincing({.significance = significance}) &&
         !(is_plausible({.significance = significance}) && significance > match_.significance + kLeastLead);
}

bool HypothesisSet::beats_best(const Candidate& newcomer) const {
  constexpr double kFarDegrees = 30;
  const std::optional<bool> is_preferred = prior_ != nullptr && is_plausible(match_)
                                               ? prior_->prefers(newcomer.pose, best_, newcomer.value / match_.value())
                                               : std::nullopt;
  if (!is_preferred.value_or(newcomer.value > match_.value()) || !is_distinct(evaluator_, best_, newcomer.pose))
    return false;
  if (is_preferred && levels_suit(evaluator_, newcomer.pose)) return true;
  if (leaves_start_for_chance(newcomer.pose)) return false;
  const double farther =
      initial_pose_ ? degrees_between(*initial_pose_, newcomer.pose) - degrees_between(*initial_pose_, best_) : 0;
  // An implant's twin pose may lie at any angle.
  const bool has_twin = match_.is_metal && !match_.has_parallax;
  const bool must_win_clearly = farther > (has_twin ? 0 : kFarDegrees) && is_plausible(match_);
  return std::ranges::none_of(hypotheses_, [&](const Candidate& own) {
    const bool holds_out =
        must_win_clearly ? is_in_contention(own.value / newcomer.value) : own.value >= newcomer.value;
    return holds_out && !is_distinct(evaluator_, best_, own.pose);
  });
}

bool HypothesisSet::enter(Candidates candidates) {
  const bool is_first = hypotheses_.empty();
  enter_as_rivals(candidates);
  sort_best_first(candidates);
  const auto winner =
      std::ranges::find_if(candidates, [&](const Candidate& one) { return is_first || beats_best(one); });
  if (winner == candidates.end()) return false;
  choose(winner->pose);
  // The prior may think more of one that scores a little less.
  for (auto other = winner + 1; prior_ != nullptr && other != candidates.end(); ++other) {
    if (other->value <= match_.value() && beats_best(*other)) choose(other->pose);
  }
  return true;
}

void HypothesisSet::enter_as_rivals(const Candidates& candidates) {
  hypotheses_.insert(hypotheses_.end(), candidates.begin(), candidates.end());
}

void HypothesisSet::choose(const Rigid& pose) {
  best_ = pose;
  if (is_scored_by_depth(evaluator_) && suit_levels(evaluator_, pose)) rescore();
  match_ = measure_match(evaluator_, pose);
  if (correct_polarities(evaluator_.pyramid(), match_)) rescore();
}

void HypothesisSet::clear() {
  hypotheses_.clear();
  match_ = {};
}

bool suit_levels(Evaluator& evaluator, const Rigid& pose) {
  if (levels_suit(evaluator, pose)) return false;
  evaluator.pyramid().set_place(pose * evaluator.shape().centroid);
  return true;
}

void HypothesisSet::suit_levels_to_best() {
  if (is_plausible(match_) && suit_levels(evaluator_, best_)) rescore();
}

bool HypothesisSet::suit_weights(const SearchSpace& space) {
  constexpr std::size_t kMostOptimised = 24;
  Pyramid& pyramid = evaluator_.pyramid();

  pyramid.set_mutes_clutter(!pyramid.mutes_clutter());
  Candidates highest = hypotheses_;
  sort_best_first(highest);
  highest.resize(std::min(highest.size(), kMostOptimised));
  Population population(space, highest);
  population.optimise(kJudging, kStepsOnEachLevel);
  const Rigid winner = std::ranges::max(population.candidates(), {}, &Candidate::value).pose;
  if (measure_match(evaluator_, winner).significance <= match_.significance) {
    pyramid.set_mutes_clutter(!pyramid.mutes_clutter());
    return false;
  }
  enter_as_rivals(population.candidates());
  rescore();
  choose(winner);
  return true;
}

void HypothesisSet::rescore() {
  std::vector<Rigid> poses;
  for (const Candidate& hypothesis : hypotheses_) poses.push_back(hypothesis.pose);
  const Candidates scored = score_poses(evaluator_, kJudging, poses);
  for (std::size_t i = 0; i < scored.size(); ++i) {
    if (!is_scored_by_depth(evaluator_) || levels_suit(evaluator_, poses[i])) hypotheses_[i] = scored[i];
  }
  match_ = measure_match(evaluator_, best_);
}

}  // namespace rayfit
