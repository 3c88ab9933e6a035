#include "core/calibration/self_calibration.h"

#include <fmt/ranges.h>
#include <numeric>
#include <utility>

#include "core/base/parallel.h"
#include "core/calibration/joint_fit.h"
#include "core/registration/pieces.h"
#include "core/registration/points.h"
#include "core/registration/polarity.h"

namespace rayfit {
namespace {

std::vector<Plan> plans_for(const Scene& scene, Search search) {
  std::vector<Plan> plans;
  for (const Object& object : scene.objects)
    plans.push_back(object.is_fixed ? Plan{} : plan_for(search, object.initial_pose.has_value()));
  return plans;
}

/// What cameras are fitted to: a piece's whole CT, which has far more to go by.
Object as_phantom(Object object) {
  if (object.whole) object.volume = std::exchange(object.whole, nullptr);
  return object;
}

int largest_object(const Scene& scene) {
  const auto size_of = [](const Object& object) {
    const Volume& volume = *as_phantom(object).volume;
    return static_cast<double>(volume.voxels.size()) * volume.spacing().prod();
  };
  return static_cast<int>(std::ranges::max_element(scene.objects, {}, size_of) - scene.objects.begin());
}

std::vector<View> given_cameras(const Scene& scene) {
  std::vector<View> given = scene.views;
  std::erase_if(given, [](const View& view) { return view.camera_kind == CameraKind::unknown; });
  return given;
}

std::vector<ViewFit> fit_each_view(const RunContext& context, const Scene& scene, int index, const Model& model) {
  constexpr double kDegreesBetweenViews = 20;  // a pose that is turned further would need a camera to be as far off
  ObjectLog log(*context.run, index);
  const ObjectLog::Stage stage(log, "view by view");
  const std::optional<Vec3> crossing = where_views_cross(given_cameras(scene));
  std::vector<std::optional<ViewFit>> fits(scene.views.size());
  parallel_for(static_cast<int>(fits.size()), 1, [&](int i) {
    View view = scene.views[i];
    const bool is_unknown = view.camera_kind == CameraKind::unknown;
    if (crossing && !is_unknown)
      view.depth = {0.85 * view.camera.depth(*crossing), 1.15 * view.camera.depth(*crossing)};
    const std::optional<Rigid> start = is_unknown ? std::nullopt : scene.objects[index].initial_pose;
    const Search search =
        is_unknown && context.settings.search != Search::global ? Search::automatic : context.settings.search;
    ObjectLog own = log.aside();
    fits[i] = fit_view(own, model, view, start, plan_for(search, start.has_value()), context.settings.seed,
                       crossing && !is_unknown ? std::optional(kDegreesBetweenViews) : std::nullopt);
  });
  std::vector<ViewFit> all;
  for (std::optional<ViewFit>& fit : fits) all.push_back(std::move(fit.value()));
  return all;
}

Reason note_on_cameras(std::span<const View> views) {
  const auto has = [&](CameraKind kind) { return std::ranges::count(views, kind, &View::camera_kind) > 0; };
  if (has(CameraKind::unknown)) {
    return {ReasonCode::cameras_fitted,
            "The camera was unknown. The pictures fix where the CT's points fall in them, but hardly the distance from "
            "the source, which trades against the focal length."};
  }
  return {ReasonCode::cameras_fitted, has(CameraKind::nominal)
                                          ? "The cameras were fitted. The verdict covers where the CT lies against the "
                                            "pictures; its place in the world is no surer than the cameras were."
                                          : "The distortion was fitted along with the pose."};
}

/// With exact cameras the verdict covers the pose in the world, which a fitted distortion leaves less sure.
void judge_widened_intervals(ObjectOutcome& object) {
  for (const Reason& reason : judge(object.evidence).reasons) {
    if (reason.code == ReasonCode::loose_optimum && !object.has(reason.code)) object.cast_doubt(reason);
    if (reason.code == ReasonCode::weak_depth) object.reasons.push_back(reason);
  }
}

Outcome register_with_free_cameras(const RunContext& context, const Scene& scene) {
  const int first = largest_object(scene);
  Object phantom = as_phantom(scene.objects[first]);
  const std::shared_ptr<const Model> model = context.models_of({&phantom, 1})[0];
  if (model->shape().points.empty())
    return register_with_pieces(context, scene, plans_for(scene, context.settings.search));
  JointFit cameras(fit_each_view(context, scene, first, *model));
  phantom.initial_pose = cameras.first_pose();
  std::vector<Rigid> poses = cameras.refine(context, {&phantom, 1}, first);

  // Other objects keep their starts against this one, as its own may have been in a world that is no more.
  Scene corrected{scene.objects, cameras.corrected_views()};
  const std::optional<Rigid>& old_start = scene.objects[first].initial_pose;
  for (Object& object : corrected.objects) {
    if (given_cameras(scene).empty() && object.initial_pose)
      object.initial_pose =
          old_start ? std::optional(poses[0] * old_start->inverse() * *object.initial_pose) : std::nullopt;
  }
  const Plan following{.opening = Plan::Opening::follow, .stages = {kNearSearch}};
  std::vector<Plan> plans = plans_for(corrected, context.settings.search);
  corrected.objects[first].initial_pose = poses[0];
  plans[first] = following;
  RunContext quiet = context;
  quiet.settings.refine_cameras = false;
  Outcome outcome = register_with_pieces(quiet, corrected, plans);

  std::vector<std::size_t> matched;
  std::vector<Object> phantoms;
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (outcome.objects[i].verdict == Verdict::failed) continue;
    matched.push_back(i);
    phantoms.push_back(outcome.objects[i].evidence.is_constrained ? as_phantom(scene.objects[i]) : scene.objects[i]);
    phantoms.back().initial_pose =
        outcome.objects[i].evidence.is_constrained && scene.objects[i].whole == phantom.volume
            ? poses[0]
            : outcome.objects[i].world_from_volume;
  }
  const bool are_one_body =
      std::ranges::all_of(phantoms, [&](const Object& other) { return other.volume == phantom.volume; });
  if (!are_one_body) {
    poses = cameras.refine(context, phantoms, first);
    corrected.views = cameras.corrected_views();
    for (std::size_t k = 0; k < matched.size(); ++k) {
      corrected.objects[matched[k]].initial_pose = poses[k];
      plans[matched[k]] = following;
    }
    outcome = register_with_pieces(quiet, corrected, plans);
  }

  const bool stands_alone = !where_views_cross(given_cameras(scene));
  for (std::size_t k = 0; k < matched.size(); ++k) {
    ObjectOutcome& object = outcome.objects[matched[k]];
    const Object& given = scene.objects[matched[k]];
    object.errors.of_rays = cameras.ray_errors(are_one_body ? 0 : k, probes_of(given));
    // The fit of the cameras has counted a rigid pose's noise already.
    const bool has_own_errors =
        given.is_deformable || object.evidence.is_constrained || object.shows_non_rigid_residual();
    if (!has_own_errors) std::ranges::fill(object.errors.of_object, Mat3::Zero());
    cameras.widen(are_one_body ? 0 : k, object.evidence, has_own_errors);
    for (const CameraEvidence& camera : cameras.evidence()) {
      for (Reason& doubt : doubts_of_camera(camera, stands_alone || camera.is_unknown))
        object.cast_doubt(std::move(doubt));
    }
    std::erase_if(object.reasons, [](const Reason& reason) { return reason.code == ReasonCode::weak_depth; });
    if (std::ranges::count(scene.views, CameraKind::exact, &View::camera_kind) == std::ssize(scene.views))
      judge_widened_intervals(object);
    object.reasons.push_back(note_on_cameras(scene.views));
  }
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (outcome.objects[i].verdict != Verdict::failed && std::ranges::count(matched, i) == 0)
      outcome.objects[i].cast_doubt({ReasonCode::cameras_fitted,
                                     "It was found only after the cameras had been fitted without it. Register again, "
                                     "with this result as the start."});
  }
  outcome.cameras = cameras.evidence();
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    const View& view = scene.views[i];
    if (outcome.views[i].intensity.polarity != view.intensity.polarity)
      outcome.notes.push_back(polarity_note(view.name, outcome.views[i].intensity));
    if (view.fits_distortion && !outcome.views[i].distortion)
      outcome.notes.push_back(fmt::format("'{}' shows no distortion, and is left as it is.", view.name));
  }
  return outcome;
}

Outcome register_or_give_up(const RunContext& context, const Scene& scene) {
  try {
    return register_with_free_cameras(context, scene);
  } catch (const Interrupted&) {
    // This stops at once, and says why.
    return Registration(context, scene, plans_for(scene, Search::automatic)).finish();
  }
}

}  // namespace

Outcome register_with_any_cameras(const RunContext& context, const Scene& scene) {
  if (!std::ranges::all_of(scene.views, &View::is_calibrated)) return register_or_give_up(context, scene);
  const Settings& settings = context.settings;
  const std::vector<Plan> plans = plans_for(scene, settings.search);

  if (std::ranges::none_of(scene.views, &View::may_be_nominal) || settings.refine_cameras ||
      !settings.leaves_pose_free())
    return register_with_pieces(context, scene, plans);

  // The widest searches are slow, and can find nothing while the cameras disagree.
  const bool has_starts =
      std::ranges::all_of(scene.objects, [](const Object& object) { return object.initial_pose.has_value(); });
  const bool defers_widest = settings.search == Search::automatic && has_starts;
  Outcome exact = register_with_pieces(context, scene, defers_widest ? plans_for(scene, Search::wide) : plans);
  if (exact.all_trusted() || context.run->must_stop()) return exact;
  Scene loose = scene;
  for (View& view : loose.views) view.camera_kind = view.may_be_nominal ? CameraKind::nominal : view.camera_kind;
  Outcome nominal = register_or_give_up(context, loose);
  if (nominal.all_trusted()) {
    nominal.notes.emplace_back(
        R"(The headers' cameras gave no trusted pose, so they were taken as nominal and fitted. "camera": "exact" forbids that.)");
    return nominal;
  }
  return defers_widest && !context.run->must_stop() ? register_with_pieces(context, scene, plans) : exact;
}

}  // namespace rayfit
