#include "core/registration/object_registration.h"

#include <algorithm>
#include <utility>

#include "core/registration/diagnosis.h"
#include "core/registration/metal.h"
#include "core/registration/model_errors.h"
#include "core/registration/piecewise.h"
#include "core/registration/points.h"
#include "core/search/rivals.h"
#include "core/search/search.h"

namespace rayfit {
namespace {

std::unique_ptr<PosePrior> prior_for(const Object& object, const Plan& plan, const Pyramid& pyramid) {
  if (object.volume->material != Material::metal || pyramid.has_parallax()) return nullptr;
  auto prior = std::make_unique<PosePrior>();
  prior->was_trusted = plan.is_continued && plan.opening == Plan::Opening::follow;
  if (plan.step_degrees && object.initial_pose) prior->prediction = {*object.initial_pose, *plan.step_degrees};
  return prior;
}

}  // namespace

Motion motion_of(const Object& object, Settings settings, const Shape& shape, const Camera& first_camera) {
  if (object.is_constrained) {
    settings.max_shift_mm = kConstrainedMm;
    settings.max_rotation_degrees = kConstrainedDegrees;
  }
  return {settings, shape, object.bounds_about ? object.bounds_about : object.initial_pose, first_camera};
}

ObjectRegistration::ObjectRegistration(Run& run, int index, const Object& object, Pyramid pyramid,
                                       const Settings& settings, Plan plan)
    : object_(object),
      settings_(settings),
      plan_(std::move(plan)),
      log_(run, index),
      evaluator_(log_, std::move(pyramid)),
      motion_(motion_of(object, settings, evaluator_.shape(), views()[0].camera)),
      random_(settings.seed),
      prior_(prior_for(object, plan_, evaluator_.pyramid())),
      hypotheses_(evaluator_, object.initial_pose, prior_.get()),
      is_placed_(object.initial_pose && !evaluator_.shape().points.empty() && !plan_.is_hidden_at_first),
      outcome_{{}, object.name, hypotheses_.best()} {
  if (plan_.is_empty()) outcome_.deformation = object.deformation;
}

std::optional<Placed> ObjectRegistration::placed() const {
  if (!is_placed_) return std::nullopt;
  const Rigid& pose = outcome_.deformation.is_none() ? hypotheses_.best() : outcome_.world_from_volume;
  return Placed{&evaluator_.pyramid().model(), pose, outcome_.deformation};
}

bool ObjectRegistration::is_sure() const {
  return is_placed_ &&
         (plan_.is_empty() ? plan_.is_vouched_for : progress_.is_weighed && is_settled(outcome_.evidence));
}

bool ObjectRegistration::is_behind(const ObjectRegistration& partner) const {
  if (!prior_ || plan_.is_empty()) return false;
  return prior_->partner && prior_->partner->is_settled ? !partner.is_sure() : !is_sure() && partner.is_sure();
}

void ObjectRegistration::update(std::span<const View> views, std::vector<Placed> others,
                                const ObjectRegistration* partner) {
  if (prior_) prior_->partner.reset();
  if (const std::optional<Placed> other = prior_ && partner != nullptr ? partner->placed() : std::nullopt)
    prior_->partner = {object_.knee.value(), other->world_from_volume, partner->is_sure()};
  Pyramid& pyramid = evaluator_.pyramid();
  for (int i = 0; i < evaluator_.view_count(); ++i) {
    if (pyramid.views()[i].intensity != views[i].intensity) {
      pyramid.set_view(i, views[i]);
      progress_ = {};
    }
    pyramid.set_polarity_is_guess(i, views[i].polarity_is_guess);
  }
  if (others.size() != pyramid.others().size()) progress_ = {};
  pyramid.set_others(std::move(others));
}

void ObjectRegistration::prepare_with(const std::function<void()>& step) {
  try {
    if (is_placed_) step();
  } catch (const Interrupted&) {
    is_placed_ = false;
  }
}

void ObjectRegistration::sketch() {
  prepare_with([&] {
    if (plan_.opening == Plan::Opening::local) {
      hypotheses_.choose(hypotheses_.best());
    } else {
      hypotheses_.enter(search(space(), kNearSearch, object_.initial_pose));
    }
    outcome_.evidence = hypotheses_.match();
    is_placed_ = has_matched();
  });
}

void ObjectRegistration::approach() {
  prepare_with([&] {
    const ObjectLog::Stage stage(log_, "following");
    // A pose that stands out from chance on the judging level is in its basin already.
    const Candidates initial{{hypotheses_.best()}};
    Population nearby(space(), initial);
    nearby.optimise(kJudging, 0);
    const bool is_in_basin = is_promising({.significance = significance_of(nearby.best_score())});
    if (is_in_basin) nearby.optimise(kJudging, kStepsOnEachLevel);
    hypotheses_.enter(is_in_basin ? nearby.candidates() : optimise_through_levels(space(), kCoarsest, initial));
    outcome_.evidence = hypotheses_.match();
  });
}

void ObjectRegistration::refine_followed() {
  if (!has_matched()) return;
  prepare_with([&] {
    hypotheses_.move_best(progress_.refined.emplace(refine_finely(space(), settings_, hypotheses_.best())).pose());
  });
}

void ObjectRegistration::solve() {
  if (plan_.is_empty()) return;
  progress_ = {progress_.refined};
  hypotheses_.clear();
  if (evaluator_.shape().points.empty()) {
    outcome_.evidence.diagnosis = {
        {ReasonCode::empty_volume, "The volume is empty, so its DRR is blank. Check its units, region and label."}};
  } else {
    try {
      follow_plan();
      bound_errors();
      if (log_.run().wants_diagnosis()) diagnose();
    } catch (const Interrupted&) {
      give_up();
    }
    // A wider search may have ended elsewhere, and a history should end at the result.
    if (!log_.last_step() || log_.last_step()->world_from_volume.matrix() != outcome_.world_from_volume.matrix()) {
      const ObjectLog::Stage stage(log_, "verdict");
      log_.report(kFinest, outcome_.score, outcome_.world_from_volume);
    }
  }
  is_placed_ = is_found(outcome_);
  outcome_.level_place = evaluator_.pyramid().place();
  outcome_.level_focus = evaluator_.pyramid().focus();
}

void ObjectRegistration::follow_plan() {
  if (plan_.opening == Plan::Opening::local) return open_locally();
  if (plan_.opening == Plan::Opening::follow) {
    {
      const ObjectLog::Stage stage(log_, "verdict");
      hypotheses_.enter(score_poses(evaluator_, kJudging, {&hypotheses_.best(), 1}));
    }
    if (!plan_.rivals.empty()) {
      const ObjectLog::Stage stage(log_, "rivals");
      hypotheses_.enter_as_rivals(
          optimise_through_levels(space(), kMiddle, score_poses(evaluator_, kMiddle, plan_.rivals)));
    }
    if (is_plausible(hypotheses_.match())) {
      challenge();
      if (weigh_best()) return;
    }
  }
  widen_search();
}

void ObjectRegistration::open_locally() {
  Rigid pose = hypotheses_.best();
  hypotheses_.choose(pose);
  for (int level = kCoarsest; level < kFinest; ++level)
    pose = refine_pose(space(), settings_, level, kRough, pose).pose();
  // A coarse level can lead far away from a pose that was right.
  pose =
      std::ranges::max(score_poses(evaluator_, kJudging, std::array{pose, hypotheses_.best()}), {}, &Candidate::value)
          .pose;
  hypotheses_.choose(pose);
  if (is_plausible(hypotheses_.match())) hypotheses_.enter_as_rivals(probe_rivals(space(), pose));
  hypotheses_.move_best(progress_.refined.emplace(refine_finely(space(), settings_, pose)).pose());
  weigh_best();
}

void ObjectRegistration::widen_search() {
  std::span<const SearchStage> stages = plan_.stages;
  while (plan_.minds_the_cost && stages.size() > 1 && !is_affordable(evaluator_, stages.back()))
    stages = stages.first(stages.size() - 1);

  const auto advise_widest = [&] {
    outcome_.evidence.advice = {{ReasonCode::search_left_out, "The widest search is slow, and was left out."}};
  };

  // A pose that an earlier look has found is better to begin at than the given one, but only for a search nearby.
  const std::optional<Rigid>& given = object_.initial_pose;
  const std::optional<Rigid> found = is_placed_ ? std::optional(hypotheses_.best()) : given;
  for (const SearchStage& stage : stages) {
    // Faint bone is sought everywhere at great cost, and cannot outdo a fair match where the object was expected.
    if (plan_.minds_the_cost && !stage.capture_range && stage.seeks_faint_bone && hypotheses_.bears_out_initial_pose())
      return advise_widest();
    const bool is_nearby = &stage == stages.data() && !stage.settles;
    const bool has_new_best = hypotheses_.enter(search(space(), stage, is_nearby || !given ? found : given));
    const bool is_faint = stage.seeks_faint_bone && !is_decisive(hypotheses_.match());
    if ((is_faint && hypotheses_.suit_weights(space())) || has_new_best) progress_ = {};
    const bool is_last = &stage == &stages.back();
    if (!stage.settles && !is_decisive(hypotheses_.match()) && !is_last) continue;
    if (!progress_.is_challenged && is_plausible(hypotheses_.match())) {
      hypotheses_.suit_levels_to_best();
      challenge();
    }
    if (!progress_.is_inspected && !is_promising(hypotheses_.match()) && !is_last) continue;
    // A wider search that found nothing better may still have found a closer rival.
    if (weigh_best() && (stage.settles || is_decisive(outcome_.evidence))) return;
  }
  if (stages.size() < plan_.stages.size()) advise_widest();
}

void ObjectRegistration::challenge() {
  if (fit_opacity(evaluator_, kJudging, hypotheses_.best())) hypotheses_.rescore();
  // A rival that wins is challenged in its turn.
  constexpr int kMostRounds = 3;
  for (int round = 0; round < kMostRounds && !progress_.is_challenged; ++round) {
    Candidates rivals;
    probe_meanwhile(
        space(), [&, pose = hypotheses_.best()](const SearchSpace& aside) { rivals = probe_rivals(aside, pose); },
        [&] {
          if (is_promising(hypotheses_.match())) inspect_best();
        });
    progress_.is_challenged = true;
    if (hypotheses_.enter(rivals)) progress_ = {};
  }
  if (!std::exchange(progress_.is_challenged, true))
    hypotheses_.enter_as_rivals(probe_rivals(space(), hypotheses_.best()));
}

void ObjectRegistration::inspect_best() {
  progress_.is_weighed = false;
  // A pose that is all but sure to stand need not wait for the probes.
  const auto measure_ahead = [&](ObjectOutcome& found) {
    found.evidence.max_error_mm = settings_.max_error_mm;
    progress_.has_model_errors = !plan_.is_a_step && !object_.is_deformable && found.evidence.uncertainty &&
                                 is_settled(found.evidence) &&
                                 (is_decisive(found.evidence) || plan_.opening == Plan::Opening::follow);
    if (progress_.has_model_errors) measure_model_errors(space(), object_, found);
  };
  outcome_ = inspect(space(), object_, settings_, plan_, hypotheses_.best(), is_plausible(hypotheses_.match()),
                     progress_.refined, measure_ahead);
  if (progress_.refined) hypotheses_.move_best(progress_.refined->pose());
  progress_.is_inspected = true;
}

bool ObjectRegistration::weigh_best() {
  if (!progress_.is_inspected) inspect_best();
  Candidates others = hypotheses_.hypotheses();
  // Poses that each suit one end of a deformed body are no rivals of the deformation. The next vertebra is farther.
  const double within_mm = std::min(10.0, 0.05 * evaluator_.shape().lengths[0]);
  constexpr double kWithinDegrees = 12;
  const Evidence& evidence = outcome_.evidence;
  const bool has_deformed =
      !outcome_.deformation.is_none() || (evidence.non_rigid && parts_move(*evidence.non_rigid, evidence.pixel_mm));
  std::erase_if(others, [&](const Candidate& other) {
    return has_deformed &&
           mean_distance(other.pose, outcome_.world_from_volume, evaluator_.shape().few_points()) < within_mm &&
           degrees_between(other.pose, outcome_.world_from_volume) < kWithinDegrees;
  });
  weigh_rivals(space(), outcome_.world_from_volume, std::move(others), outcome_.evidence);
  if (prior_)
    outcome_.evidence.priors = prior_->evidence(outcome_.world_from_volume, views()[0].camera, evidence.mirror_ratio);
  progress_.is_weighed = true;
  return is_settled(outcome_.evidence, plan_.views_may_disagree);
}

void ObjectRegistration::bound_errors() {
  if (plan_.is_a_step || !outcome_.evidence.uncertainty) return;
  // A stop in between must leave no half of it.
  ObjectOutcome measured = outcome_;
  if (!progress_.has_model_errors) measure_model_errors(space(), object_, measured);
  follow_target(space(), object_, measured);
  std::vector<ViewOutcome> used;
  for (const View& view : views()) used.push_back({view.camera, view.intensity});
  place_points(object_, used, measured);
  outcome_ = std::move(measured);
}

void ObjectRegistration::diagnose() {
  Evidence& evidence = outcome_.evidence;
  const Judgement so_far = judge(evidence);
  // A mirrored view of a nearly symmetric body looks like a deformation too, but its match is weak.
  const bool is_explained =
      so_far.has(ReasonCode::parts_move) && !so_far.has(ReasonCode::weak_view) && is_settled(evidence);
  if (plan_.is_a_step || is_sound_match(evidence) || is_explained || object_.is_constrained ||
      (plan_.views_may_disagree && has_matched()))
    return;
  evidence.diagnosis = diagnose_geometry(evaluator_.pyramid().model(), views(), object_.initial_pose);
  if (plan_.opening == Plan::Opening::local) {
    // The views are more likely sound than the initial pose.
    evidence.advice = {{ReasonCode::local_search, "The capture range of a local search is a few mm."}};
    return;
  }
  std::vector<Rigid> poses{outcome_.world_from_volume};
  if (object_.initial_pose) poses.push_back(*object_.initial_pose);
  const std::vector<Reason> of_views = diagnose_views(space(), poses, std::max(evidence.value(), 1e-9));
  evidence.diagnosis.insert(evidence.diagnosis.begin(), of_views.begin(), of_views.end());
}

void ObjectRegistration::give_up() {
  // A pose with all its evidence stays. Otherwise the latest step is the best that is known.
  if (const std::optional<Step>& last = log_.last_step(); !progress_.is_weighed) {
    outcome_ = {{}, object_.name, last ? last->world_from_volume : outcome_.world_from_volume, last ? last->score : 0};
    outcome_.evidence.is_unchecked_pose = last.has_value();
  }
  hypotheses_.move_best(outcome_.world_from_volume);
  outcome_.evidence.doubts.push_back(log_.run().interruption());
}

}  // namespace rayfit
