#include "core/registration/inspection.h"

#include <cmath>

#include "core/base/parallel.h"
#include "core/objective/whole_views.h"
#include "core/registration/deformable.h"
#include "core/registration/metal.h"
#include "core/registration/points.h"
#include "core/registration/uncertainty.h"
#include "core/search/match.h"
#include "core/search/rivals.h"
#include "core/search/search.h"

namespace rayfit {
namespace {

/// Adds how far each of several views alone would move the object.
void measure_rigid_residuals(const SearchSpace& space, const Rigid& pose, Evidence& evidence) {
  const Evaluator& evaluator = space.evaluator;
  if (evaluator.view_count() < 2) return;
  Candidates initial;
  for (int view = 0; view < evaluator.view_count(); ++view) initial.push_back({.pose = pose, .only_view = view});
  for (const Candidate& alone : optimise_through_levels(space, kMiddle, initial)) {
    ViewEvidence& own = evidence.views[*alone.only_view];
    own.residual_mm = projection_distance(pose, alone.pose, evaluator.shape(), evaluator.views(alone.only_view));
    const double together = merit_of(own.match * own.coverage, own.coverage, evidence.has_parallax);
    own.residual_gain = alone.value > 0 ? 1 - std::max(0.0, together) / alone.value : 0;
  }
}

std::optional<Rival> better_with_axes_free(const SearchSpace& space, const Rigid& pose, const Evidence& evidence) {
  if (!space.motion.locks_axes()) return std::nullopt;
  const Motion unlocked(space.evaluator.shape());
  const Candidate freed = narrow({space.evaluator, unlocked, space.random}, {1, 1, 1}, {{pose}})[0];
  if (freed.value <= evidence.value() || !is_distinct(space.evaluator, pose, freed.pose)) return std::nullopt;
  return as_rival(freed, pose, evidence, space.evaluator.shape());
}

void weigh_mirror_image(const SearchSpace& space, const Rigid& pose, const Candidate& mirror_image,
                        Evidence& evidence) {
  const ObjectLog::Stage stage(space.evaluator.log(), "verdict");
  evidence.mirror_ratio = mirror_image.value / evidence.value();
  evidence.is_symmetric =
      space.evaluator.shape().mirror ||
      (evidence.is_metal && maps_onto_itself(space.evaluator.pyramid().model().volume(),
                                             space.evaluator.shape().many_points, pose.inverse() * mirror_image.pose));
  if (View view = space.evaluator.views()[0]; view.slot && view.slot->fits_side && !evidence.has_parallax) {
    const Affine reflection = source_distance_scaling(view.camera, view.slot->source_to_axis_mm, -1);
    view.camera = view.camera.moved(reflection);
    evidence.other_side_mm = projection_distance(Rigid((reflection * mirror_image.pose).matrix()), pose,
                                                 space.evaluator.shape(), {&view, 1});
  }
  if (needs_mirror_lead(evidence)) evidence.mirror_lead = lead_over(space, pose, mirror_image.pose);
}

Evidence measure_pose(const SearchSpace& space, const Object& object, const Rigid& pose) {
  const ObjectLog::Stage stage(space.evaluator.log(), "verdict");
  Evidence evidence = measure_match(space.evaluator, pose);
  evidence.is_on_bound = space.motion.is_at_bound(pose);
  evidence.depth_is_weak = !evidence.has_parallax;
  evidence.is_round = space.evaluator.shape().round_axis.has_value();
  if (!is_plausible(evidence)) return evidence;
  measure_rigid_residuals(space, pose, evidence);
  const Vec3 centre = object.planned ? Vec3(object.planned->inverse().translation()) : space.evaluator.shape().centroid;
  evidence.uncertainty = rigid_uncertainty(space, pose, pose * centre);
  evidence.with_axes_free = better_with_axes_free(space, pose, evidence);
  return evidence;
}

void measure_finest(Evaluator& evaluator, const Settings& settings, const std::optional<Summary>& refined,
                    ObjectOutcome& found) {
  Evidence& evidence = found.evidence;
  if (!refined) evaluator.pyramid().set_focus(found.world_from_volume);
  const Score score = refined
                          ? refined->images.score
                          : evaluator.scores(kFinest, std::array{Probe{found.world_from_volume}}, settings.metric)[0];
  evidence.opacity = evaluator.pyramid().opacity(kFinest);
  evidence.stop = refined ? refined->stop : Stop::converged;
  if (settings.metric == Metric::patch_gradient)
    evidence.fine_significance = significance_of(score) / std::sqrt(views_per_direction(evaluator.views()));
  found.score = share(score);
}

}  // namespace

Summary refine_pose(const SearchSpace& space, const Settings& settings, int level, const Precision& precision,
                    const Rigid& pose) {
  const ObjectLog::Stage stage(space.evaluator.log(), "refinement");
  State state({pose}, space.evaluator.view_count());
  state.add(std::make_shared<PoseBlock>(space.motion.chart(pose, space.evaluator.views()), space.motion), 0);
  if (auto tie =
          space.prior != nullptr ? space.prior->tie_of_depth(pose, space.evaluator.views()[0].camera) : std::nullopt)
    state.priors.push_back(std::move(*tie));
  WholeViews images({&space.evaluator}, settings.metric);
  return solve(images, state, {level, level, 0, precision, settings.optimizer});
}

Summary refine_finely(const SearchSpace& space, const Settings& settings, const Rigid& pose) {
  const ObjectLog::Stage stage(space.evaluator.log(), "refinement");
  space.evaluator.pyramid().set_focus(pose);
  Summary refined = refine_pose(space, settings, kFinest, kFinal, pose);
  if (fit_opacity(space.evaluator, kFinest, refined.pose()))
    refined = refine_pose(space, settings, kFinest, kFinal, refined.pose());
  const std::optional<Rigid> seated = space.prior != nullptr ? space.prior->seated(refined.pose()) : std::nullopt;
  if (!seated) return refined;
  Summary other = refine_pose(space, settings, kFinest, kFinal, space.motion.constrain(*seated));
  return other.nats() > refined.nats() ? other : refined;
}

void probe_meanwhile(const SearchSpace& space, const std::function<void(const SearchSpace&)>& probe,
                     const std::function<void()>& work) {
  space.evaluator.level(kJudging);
  const ObjectLog::Stage waiting(space.evaluator.log(), "rivals");
  ObjectLog log = space.evaluator.log().aside();
  Evaluator evaluator(log, space.evaluator);
  Random random(space.random());
  side_by_side(work, [&] { probe({evaluator, space.motion, random}); });
}

ObjectOutcome inspect(const SearchSpace& space, const Object& object, const Settings& settings, const Plan& plan,
                      const Rigid& pose, bool is_worth_refining, std::optional<Summary>& refined,
                      const std::function<void(ObjectOutcome&)>& meanwhile) {
  Evaluator& evaluator = space.evaluator;
  const bool may_deform = is_worth_refining && object.volume->material != Material::metal;
  ObjectOutcome found{{}, object.name};
  Evidence& evidence = found.evidence;
  std::optional<Candidate> mirror_image;
  std::optional<TrialDeformation> trial;
  const auto probe_mirror = [&](const SearchSpace& aside) {
    if (is_worth_refining && !object.is_constrained) mirror_image = probe_mirror_image(aside, pose);
  };
  const auto probe_deformation = [&](const SearchSpace& aside) {
    if (may_deform && !object.is_deformable) trial = try_deforming(aside.evaluator, pose);
  };
  probe_meanwhile(space, probe_mirror, [&] {
    probe_meanwhile(space, probe_deformation, [&] {
      if (is_worth_refining && !refined) refined = refine_finely(space, settings, pose);
      found.world_from_volume = refined ? refined->pose() : pose;
      evidence = measure_pose(space, object, found.world_from_volume);
    });
    if (trial) evidence.non_rigid = residual_of(*trial, evaluator, found.world_from_volume, object.targets());
    evidence.shows_too_little = may_deform && !trial;
    measure_finest(evaluator, settings, refined, found);
    found.errors.of_object = rigid_errors(found, probes_of(object));
    meanwhile(found);
  });

  const Rigid rigid = found.world_from_volume;
  if (is_plausible(evidence) && !object.is_constrained)
    weigh_mirror_image(space, rigid, mirror_image ? *mirror_image : probe_mirror_image(space, rigid), evidence);
  if (!object.is_deformable || !is_plausible(evidence)) return found;
  const NonRigidResidual left = register_deformably(evaluator, object, plan.deformation, found);
  if (left.unmatched) evidence.non_rigid = left;
  return found;
}

}  // namespace rayfit
