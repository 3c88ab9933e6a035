#include "core/registration/object_registration.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/registration/bending.h"
#include "core/registration/diagnosis.h"
#include "core/registration/inspection.h"
#include "core/registration/metal.h"
#include "core/registration/pieces.h"
#include "core/registration/points.h"
#include "core/registration/rivals.h"
#include "core/registration/uncertainty.h"
#include "core/search/search.h"

namespace rayfit {

namespace {

Settings held_settings(Settings settings) {
  settings.max_shift_mm = kHeldWithinMm;
  settings.max_rotation_degrees = kHeldWithinDegrees;
  return settings;
}

}  // namespace

ObjectRegistration::ObjectRegistration(Run& run, int index, const Object& object, Pyramid pyramid,
                                       const Settings& settings, Plan plan)
    : settings_(settings),
      plan_(std::move(plan)),
      start_(object.initial_pose),
      isocentre_(object.planned ? std::optional<Vec3>(object.planned->inverse().translation()) : std::nullopt),
      targets_(object.targets()),
      probes_(probes_of(object)),
      bends_(object.is_deformable),
      log_(run, index),
      evaluator_(log_, std::move(pyramid)),
      motion_(object.is_constrained ? held_settings(settings) : settings, evaluator_.shape(), object.initial_pose,
              views()[0].camera),
      random_(settings.seed),
      contest_(evaluator_, start_),
      is_placed_(start_ && !evaluator_.shape().points.empty() && !plan_.is_hidden_at_first) {
  outcome_.name = object.name;
  outcome_.world_from_volume = contest_.leader();
}

std::optional<Placed> ObjectRegistration::placed() const {
  return is_placed_ ? std::optional(Placed{&evaluator_.pyramid().model(), contest_.leader()}) : std::nullopt;
}

void ObjectRegistration::update(std::span<const View> views, std::vector<Placed> others) {
  Pyramid& pyramid = evaluator_.pyramid();
  for (int i = 0; i < evaluator_.view_count(); ++i) {
    const View& own = pyramid.views()[i];
    if (own.camera.projection() != views[i].camera.projection() || own.intensity != views[i].intensity) {
      pyramid.set_view(i, views[i]);
      refinement_.reset();
    }
    pyramid.set_polarity_is_guess(i, views[i].polarity_is_guess);
  }
  if (others.size() != pyramid.others().size()) refinement_.reset();
  pyramid.set_others(std::move(others));
}

void ObjectRegistration::keep_cameras(const ObjectRegistration& refiner) {
  settings_.refine_cameras = false;
  cameras_ = refiner.cameras_;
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
      contest_.crown(*start_);
    } else {
      contest_.enter(search(space(), kNearSearch, start_));
    }
    outcome_.evidence = contest_.match();
    is_placed_ = has_matched();
  });
}

void ObjectRegistration::climb_from_start() {
  prepare_with([&] {
    const ObjectLog::Stage stage(log_, "following");
    // A start that stands out from chance on the judging level is on its hill already.
    Population nearby(space(), {{*start_}});
    nearby.optimise(kJudging, 0);
    const bool is_on_hill = is_promising({.significance = significance_of(nearby.best_score())});
    if (is_on_hill) nearby.optimise(kJudging, kStepsOnEachLevel);
    contest_.enter(is_on_hill ? nearby.candidates() : optimise_through_levels(space(), kCoarsest, {{*start_}}));
    outcome_.evidence = contest_.match();
  });
}

void ObjectRegistration::refine_followed() {
  if (has_matched()) prepare_with([&] { refine_leader(); });
}

void ObjectRegistration::solve() {
  if (plan_.is_empty()) return;
  static_cast<Judgement&>(outcome_) = {};
  is_inspected_ = false;
  contest_.clear();
  if (evaluator_.shape().points.empty()) {
    outcome_.reasons = {
        {ReasonCode::empty_volume, "The volume is empty, so its DRR is blank. Check its units, region and label."}};
  } else {
    try {
      follow_plan();
      // A mirrored view of a nearly symmetric body looks like a bend too, but does not bear the pose out.
      const bool is_explained = is_found_but_bent(outcome_, outcome_.evidence) && !outcome_.has(ReasonCode::weak_view);
      if (outcome_.verdict != Verdict::trusted && log_.run().wants_diagnosis() && !is_explained &&
          !outcome_.evidence.is_constrained)
        diagnose();
    } catch (const Interrupted&) {
      give_up();
    }
    // A wider search may have ended elsewhere, and a history should end at the result.
    if (!log_.last_step() || log_.last_step()->world_from_volume.matrix() != outcome_.world_from_volume.matrix()) {
      const ObjectLog::Stage stage(log_, "verdict");
      log_.report(kFinest, outcome_.score, outcome_.world_from_volume);
    }
  }
  is_placed_ = outcome_.verdict != Verdict::failed;
  outcome_.level_place = evaluator_.pyramid().place();
  outcome_.level_focus = evaluator_.pyramid().focus();
}

void ObjectRegistration::follow_plan() {
  if (plan_.opening == Plan::Opening::local) return open_locally();
  if (plan_.opening == Plan::Opening::follow) {
    {
      const ObjectLog::Stage stage(log_, "verdict");
      contest_.enter(score_poses(evaluator_, kJudging, {&contest_.leader(), 1}));
    }
    if (is_plausible(contest_.match())) {
      challenge();
      if (!is_inspected_) inspect_leader();
      deliver_verdict();
      if (outcome_.verdict == Verdict::trusted || is_found_but_bent(outcome_, outcome_.evidence)) return;
    }
  }
  widen_search();
}

void ObjectRegistration::open_locally() {
  Rigid pose = contest_.leader();
  contest_.crown(pose);
  for (int level = kCoarsest; level < kFinest; ++level) {
    const ObjectLog::Stage stage(log_, "refinement");
    pose = refine_pose(space(), {level, settings_.metric}, settings_.optimizer, kRough, pose)
               .placement.world_from_volume[0];
  }
  contest_.crown(pose);
  if (is_plausible(contest_.match())) contest_.enter_as_rivals(probe_rivals(space(), pose));
  refine_leader();
  inspect_leader();
  deliver_verdict();
}

void ObjectRegistration::widen_search() {
  std::span<const SearchStage> stages = plan_.stages;
  while (plan_.minds_the_cost && stages.size() > 1 && !is_affordable(evaluator_, stages.back()))
    stages = stages.first(stages.size() - 1);
  // A pose that an earlier look has found is a better start than the given one, but only for a search nearby.
  const std::optional<Rigid> best = is_placed_ ? std::optional(contest_.leader()) : start_;
  bool is_challenged = is_inspected_;
  for (const SearchStage& stage : stages) {
    const bool is_nearby = &stage == stages.data() && !stage.settles;
    const bool has_new_leader = contest_.enter(search(space(), stage, is_nearby || !start_ ? best : start_));
    const bool is_faint = stage.seeks_faint_bone && !is_decisive(contest_.match());
    if ((is_faint && contest_.suit_weights(space())) || has_new_leader) {
      refinement_.reset();
      is_challenged = is_inspected_ = false;
    }
    const bool is_last = &stage == &stages.back();
    if (!stage.settles && !is_decisive(contest_.match()) && !is_last) continue;
    if (!is_challenged && is_plausible(contest_.match())) {
      contest_.suit_levels_to_leader();
      challenge();
      is_challenged = true;
    }
    if (!is_inspected_ && !is_promising(contest_.match()) && !is_last) continue;
    if (!is_inspected_) inspect_leader();
    // A wider search that found nothing better may still have found a closer rival.
    deliver_verdict();
    const bool is_found = outcome_.verdict == Verdict::trusted || is_found_but_bent(outcome_, outcome_.evidence);
    if (is_found && (stage.settles || is_decisive(outcome_.evidence))) return;
  }
  if (stages.size() < plan_.stages.size() && outcome_.verdict != Verdict::trusted) {
    outcome_.reasons.push_back(
        {ReasonCode::search_left_out,
         "The widest search is slow on this device, and was left out; --search global runs it."});
  }
}

void ObjectRegistration::probe_meanwhile(const std::function<void(const SearchSpace&, const Rigid&)>& probe,
                                         const std::function<void()>& work) {
  evaluator_.level(kJudging);
  const ObjectLog::Stage waiting(log_, "rivals");
  ObjectLog log = log_.aside();
  Evaluator evaluator(log, evaluator_);
  Random random(random_());
  side_by_side(work, [&, pose = contest_.leader()] { probe({evaluator, motion_, random}, pose); });
}

void ObjectRegistration::challenge() {
  if (is_metal() && fit_opacity(evaluator_, kJudging, contest_.leader())) contest_.rescore();
  // A rival that wins is challenged in its turn.
  constexpr int kMostRounds = 3;
  for (int round = 0; round < kMostRounds; ++round) {
    Candidates rivals;
    probe_meanwhile([&](const SearchSpace& aside, const Rigid& pose) { rivals = probe_rivals(aside, pose); },
                    [&] {
                      if (is_promising(contest_.match()) && !moves_cameras()) inspect_leader();
                    });
    if (!contest_.enter(rivals)) return;
    refinement_.reset();
    is_inspected_ = false;
  }
  contest_.enter_as_rivals(probe_rivals(space(), contest_.leader()));
}

void ObjectRegistration::refine_leader() {
  evaluator_.pyramid().set_focus(contest_.leader());
  if (moves_cameras() && is_plausible(contest_.match())) return refine_with_cameras();
  const ObjectLog::Stage stage(log_, "refinement");
  refinement_ = refine_pose(space(), {kFinest, settings_.metric}, settings_.optimizer, kFinal, contest_.leader());
  contest_.move_leader(refinement_->placement.world_from_volume[0]);
  if (!is_metal() || !fit_opacity(evaluator_, kFinest, contest_.leader())) return;
  refinement_ = refine_pose(space(), {kFinest, settings_.metric}, settings_.optimizer, kFinal, contest_.leader());
  contest_.move_leader(refinement_->placement.world_from_volume[0]);
}

void ObjectRegistration::refine_with_cameras() {
  // The bounds hold for the cameras as given, however often this runs.
  Pyramid& pyramid = evaluator_.pyramid();
  if (given_views_.empty()) given_views_ = pyramid.views();
  for (int i = 1; i < evaluator_.view_count() && cameras_; ++i) {
    View view = pyramid.views()[i];
    view.camera = given_views_[i].camera;
    pyramid.set_view(i, std::move(view));
  }
  cameras_ = refine_cameras(space(), settings_, contest_.leader());
  refinement_ = {{{cameras_->pose}}, cameras_->score, cameras_->has_converged};
  contest_.move_leader(cameras_->pose);
  contest_.rescore();
}

void ObjectRegistration::inspect_leader() {
  const Rigid& pose = contest_.leader();
  const bool is_worth_it = is_plausible(contest_.match());
  const bool is_constrained = contest_.match().is_constrained;
  if (is_worth_it && !refinement_ && moves_cameras()) refine_leader();
  Evidence evidence;
  std::optional<Candidate> mirror_image;
  std::optional<TrialBend> trial;
  const auto probe_mirror = [&](const SearchSpace& aside, const Rigid& leader) {
    if (is_worth_it && !is_constrained) mirror_image = probe_mirror_image(aside, leader);
  };
  const auto probe_bend = [&](const SearchSpace& aside, const Rigid& leader) {
    if (is_worth_it && !bends_ && !is_metal()) trial = try_bending(aside.evaluator, leader);
  };

  probe_meanwhile(probe_mirror, [&] {
    probe_meanwhile(probe_bend, [&] {
      if (is_worth_it && !refinement_) refine_leader();
      evidence = inspect(space(), pose, cameras_, isocentre_);
    });
  });
  if (trial) evidence.non_rigid = misfit_of(*trial, evaluator_, pose, targets_);
  if (trial && has_bent(*evidence.non_rigid, evidence.pixel_mm))
    evidence.non_rigid->fine = look_finely(*evidence.non_rigid, evaluator_, pose);
  evidence.shows_too_little = is_worth_it && !trial && !is_metal();
  evidence.opacity = evaluator_.pyramid().opacity(kFinest);
  if (is_plausible(evidence) && !is_constrained)
    weigh_mirror_image(space(), pose, mirror_image ? *mirror_image : probe_mirror_image(space(), pose), evidence);
  evidence.has_converged = !refinement_ || refinement_->has_converged;
  evidence.camera_is_on_bound = cameras_ && cameras_->at_bound;
  if (!refinement_) evaluator_.pyramid().set_focus(pose);
  const Score score =
      refinement_ ? refinement_->score : evaluator_.scores(kFinest, std::array{Probe{pose}}, settings_.metric)[0];
  if (settings_.metric == Metric::patch_gradient)
    evidence.fine_significance = significance_of(score) / std::sqrt(views_per_direction(views()));
  outcome_ = {{}, outcome_.name, pose, share(score), std::move(evidence)};
  outcome_.errors.of_object = rigid_errors(outcome_, probes_);
  if (bends_ && is_plausible(outcome_.evidence)) follow_bend();
  is_inspected_ = true;
}

void ObjectRegistration::follow_bend() {
  std::optional<BendFit> fit = fit_bend(evaluator_, contest_.leader(), targets_, probes_);
  if (!fit) return;
  Evidence& evidence = outcome_.evidence;
  const Evidence& bent = fit->match;
  evidence.shows_too_little = false;
  if (fit->non_rigid.unmatched) evidence.non_rigid = std::move(fit->non_rigid);
  evidence.rigid_value = evidence.value();
  evidence.match = bent.match;
  evidence.significance = bent.significance;
  evidence.views = bent.views;
  evidence.deformation_radius_mm = fit->radius_mm;
  evidence.has_converged = true;
  evidence.with_axes_free.reset();
  if (cameras_) {
    fit->pose_covariance += cameras_->covariance_about(fit->centre);
    const Mat3 volume_from_world = fit->pose.linear().transpose();
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      const Mat3 shifts = cameras_->covariance_about(fit->pose * probes_[i]).topLeftCorner<3, 3>();
      fit->errors[i] += volume_from_world * shifts * volume_from_world.transpose();
    }
  }
  if (!evidence.has_parallax)
    fit->pose_covariance.topLeftCorner<3, 3>() += magnification_covariance(evaluator_, fit->centre);
  evidence.uncertainty = intervals_of(fit->pose_covariance, fit->centre, views()[0].camera);
  outcome_.world_from_volume = fit->pose;
  outcome_.score = share(fit->score);
  outcome_.deformation = std::move(fit->deformation);
  outcome_.errors.of_object = std::move(fit->errors);
}

void ObjectRegistration::deliver_verdict() {
  Candidates contenders = contest_.contenders();
  // Poses that each suit one end of a bent body are no rivals of the bend. The next vertebra is farther than this.
  const double within_mm = std::min(10.0, 0.05 * evaluator_.shape().lengths[0]);
  constexpr double kWithinDegrees = 12;
  std::erase_if(contenders, [&](const Candidate& other) {
    return !outcome_.deformation.is_none() &&
           mean_distance(other.pose, outcome_.world_from_volume, evaluator_.shape().few_points()) < within_mm &&
           degrees_between(other.pose, outcome_.world_from_volume) < kWithinDegrees;
  });
  weigh_rivals(evaluator_, outcome_.world_from_volume, std::move(contenders), outcome_.evidence);

  static_cast<Judgement&>(outcome_) = judge(outcome_.evidence);
}

void ObjectRegistration::diagnose() {
  const auto add = [&](const std::vector<Reason>& findings) {
    outcome_.reasons.insert(outcome_.reasons.begin(), findings.begin(), findings.end());
  };
  add(diagnose_geometry(evaluator_.pyramid().model(), views(), start_));
  if (plan_.opening == Plan::Opening::local) {
    // The views are more likely sound than the start.
    outcome_.reasons.push_back(
        {ReasonCode::local_search, "A local search needs a start within a few mm; try --search auto."});
    return;
  }
  std::vector<Rigid> poses{outcome_.world_from_volume};
  if (start_) poses.push_back(*start_);
  add(diagnose_views(space(), poses, std::max(outcome_.evidence.value(), 1e-9)));
}

void ObjectRegistration::give_up() {
  // While the verdict's pose still leads, it stays. Otherwise the latest step is the best that is known.
  if (const std::optional<Step>& last = log_.last_step(); last && (!is_inspected_ || outcome_.reasons.empty()))
    outcome_ = {{Verdict::doubtful}, outcome_.name, last->world_from_volume, last->score};
  contest_.move_leader(outcome_.world_from_volume);
  outcome_.cast_doubt(log_.run().cancelled()
                          ? Reason{ReasonCode::stopped, "The run was stopped early: this is the best pose so far."}
                          : Reason{ReasonCode::out_of_time, "The time budget ran out: this is the best pose so far."});
}

}  // namespace rayfit
