#include "core/registration/self_calibration.h"

#include <utility>

#include "core/base/parallel.h"
#include "core/registration/bundle.h"
#include "core/registration/piecewise.h"

namespace rayfit {
namespace {

/// The first estimate of the cameras, and the object that gave it.
struct Initialisation {
  std::size_t anchor = 0;
  std::vector<ViewFit> fits;  ///< none if there is nothing to go by
  std::vector<Rival> rivals;
};

/// For an object that has been found, in cameras that have changed a little since.
Plan after(const Plan& plan, std::span<const Rival> rivals, const Settings& settings) {
  Plan next = settings.refine_cameras && plan.opening == Plan::Opening::local ? plan : following();
  for (const Rival& rival : rivals) next.rivals.push_back(rival.world_from_volume);
  return next;
}

std::vector<View> given_cameras(const Scene& scene) {
  std::vector<View> given = scene.views;
  std::erase_if(given, [](const View& view) { return view.camera_kind == CameraKind::unknown; });
  return given;
}

/// Nominal and unknown cameras may disagree too much for one search, so each view is fitted alone to the largest
/// object.
Initialisation fit_each_view(const RunContext& context, const Scene& scene, const std::vector<Plan>& plans) {
  constexpr double kDegreesBetweenViews = 20;  // a pose that is turned further would need a camera to be as far off
  const std::optional<std::size_t> largest = largest_usable(context, scene, plans);
  if (!largest) return {};
  const std::size_t anchor = *largest;
  const std::shared_ptr<const Model> model = context.models_of(std::array{as_phantom(scene.objects[anchor])})[0];

  ObjectLog log(*context.run, static_cast<int>(anchor));
  const ObjectLog::Stage stage(log, "view by view");
  const std::optional<Vec3> crossing = where_views_cross(given_cameras(scene));
  const Plan from_nothing =
      plan_for(context.settings.search == Search::global ? Search::global : Search::automatic, false);
  std::vector<ViewFit> fits;
  for (const View& view : scene.views) fits.push_back({view});
  parallel_jobs(static_cast<int>(fits.size()), [&](int i) {
    View view = scene.views[i];
    const bool is_unknown = view.camera_kind == CameraKind::unknown;
    const bool has_support = crossing && !is_unknown;
    if (has_support) view.depth = {0.85 * view.camera.depth(*crossing), 1.15 * view.camera.depth(*crossing)};
    ObjectLog own = log.aside();
    const bool is_sought = is_unknown && !(view.was_found && scene.objects[anchor].initial_pose);
    fits[i] = fit_view(own, *model, view, is_sought ? std::nullopt : scene.objects[anchor].initial_pose,
                       is_sought ? from_nothing : plans[anchor], context.settings.seed,
                       has_support ? std::optional(kDegreesBetweenViews) : std::nullopt);
    fits[i].evidence.stands_alone = !has_support;
  });
  put_in_one_world(fits);
  return {anchor, fits};
}

/// Cameras that are only to be refined are near enough for one search. The first stays, and the surest object leads.
Initialisation around_surest(const Scene& scene, const Settings& settings, const Outcome& rough) {
  const auto surest = std::ranges::max_element(rough.objects, {},
                                               [](const ObjectOutcome& found) { return found.evidence.significance; });
  Initialisation initial{static_cast<std::size_t>(surest - rough.objects.begin()), {}, surest->evidence.rivals};
  for (std::size_t i = 0; i < scene.views.size() && is_plausible(surest->evidence); ++i) {
    const CameraErrors errors{settings.camera_shift_mm / 2, settings.camera_rotation_degrees / 2, 0, 0, true};
    initial.fits.push_back({as_used(scene.views[i], rough.views[i]), i > 0 ? std::optional(errors) : std::nullopt,
                            surest->world_from_volume, surest->evidence.uncertainty.value().centre});
    initial.fits.back().view.polarity_is_guess = false;
  }
  return initial;
}

Outcome self_calibrate(const RunContext& context, Scene scene, std::vector<Plan> plans, const Initialisation& initial) {
  const std::vector<Object> given = scene.objects;
  Object phantom = as_phantom(given[initial.anchor]);
  phantom.initial_pose = initial.fits[0].pose;
  Bundle bundle(context, initial.fits, {{phantom}}, static_cast<int>(initial.anchor));
  const Rigid anchor_pose = bundle.objects()[0].object.initial_pose.value();

  // Other objects keep their initial poses against this one, as its own may have been in a world that is no more.
  const std::optional<Rigid>& old_pose = given[initial.anchor].initial_pose;
  for (Object& object : scene.objects) {
    if (given_cameras(scene).empty() && object.initial_pose)
      object.initial_pose =
          old_pose ? std::optional(anchor_pose * old_pose->inverse() * *object.initial_pose) : std::nullopt;
  }
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (!plans[i].is_empty() && !scene.objects[i].initial_pose && given[i].initial_pose)
      plans[i] = plan_for(Search::automatic, false);
  }
  scene.views = bundle.corrected_views();
  scene.objects[initial.anchor].initial_pose = anchor_pose;
  plans[initial.anchor] = after(plans[initial.anchor], initial.rivals, context.settings);
  Outcome outcome = register_piecewise(context, scene, plans);

  std::vector<std::size_t> matched;
  std::vector<BundleObject> bodies;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    if (!is_found(found)) continue;
    matched.push_back(i);
    Object& body = bodies
                       .emplace_back(BundleObject{found.evidence.is_constrained ? as_phantom(given[i]) : given[i],
                                                  found.deformed_state})
                       .object;
    body.initial_pose =
        found.evidence.is_constrained && body.volume == phantom.volume ? anchor_pose : found.world_from_volume;
  }
  const bool is_one_rigid_body = std::ranges::all_of(
      bodies, [&](const BundleObject& body) { return body.object.volume == phantom.volume && !body.deformed; });
  if (!is_one_rigid_body) {
    bundle = Bundle(context, bundle.fits(), bodies, static_cast<int>(initial.anchor));
    scene.views = bundle.corrected_views();
    for (std::size_t k = 0; k < matched.size(); ++k) {
      scene.objects[matched[k]].initial_pose = bundle.objects()[k].object.initial_pose;
      plans[matched[k]] = after(plans[matched[k]], outcome.objects[matched[k]].evidence.rivals, context.settings);
      plans[matched[k]].deformation = bundle.objects()[k].deformed;
    }
    outcome = register_piecewise(context, scene, plans);
  }

  for (std::size_t i = 0; i < given.size(); ++i) {
    if (const auto k = std::ranges::find(matched, i); k != matched.end()) {
      bundle.add_evidence(is_one_rigid_body ? 0 : k - matched.begin(), given[i], outcome.objects[i]);
    } else if (is_found(outcome.objects[i])) {
      outcome.objects[i].evidence.doubts.push_back(
          {ReasonCode::cameras_fitted,
           "It was found only after the cameras had been fitted without it. Register again, from this result."});
    }
  }
  outcome.cameras = bundle.camera_evidence();
  return outcome;
}

Outcome refine_cameras(const RunContext& context, Scene scene, const std::vector<Plan>& plans) {
  std::vector<Plan> tolerant = plans;
  for (Plan& plan : tolerant) plan.views_may_disagree = true;
  for (Object& object : scene.objects) {
    object.whole = nullptr;
    object.bounds_about = object.initial_pose;
  }
  Outcome rough = Registration(context, scene, tolerant).finish();
  const Initialisation initial = around_surest(scene, context.settings, rough);
  try {
    return initial.fits.empty() ? rough : self_calibrate(context, scene, plans, initial);
  } catch (const Interrupted&) {
    for (ObjectOutcome& found : rough.objects) found.evidence.doubts = {context.run->interruption()};
    return rough;
  }
}

}  // namespace

Object as_phantom(Object object) {
  if (object.whole) object.volume = std::exchange(object.whole, nullptr);
  return object;
}

std::optional<std::size_t> largest_usable(const RunContext& context, const Scene& scene,
                                          const std::vector<Plan>& plans) {
  std::vector<double> sizes;
  for (const Object& object : scene.objects) {
    const Volume& volume = object.scan();
    sizes.push_back(static_cast<double>(volume.voxels.size()) * volume.spacing().prod());
  }
  for (const std::size_t i : highest_first(sizes, sizes.size())) {
    if (!plans[i].is_empty() && !context.models_of(std::array{as_phantom(scene.objects[i])})[0]->shape().points.empty())
      return i;
  }
  return std::nullopt;
}

bool needs_self_calibration(const Scene& scene, const Settings& settings) {
  return !std::ranges::all_of(scene.views, &View::is_calibrated) || (settings.refine_cameras && scene.views.size() > 1);
}

Outcome register_with_self_calibration(const RunContext& context, const Scene& scene, const std::vector<Plan>& plans) {
  if (std::ranges::all_of(scene.views, &View::is_calibrated)) return refine_cameras(context, scene, plans);
  try {
    const Initialisation initial = fit_each_view(context, scene, plans);
    if (!initial.fits.empty()) return self_calibrate(context, scene, plans, initial);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): what follows stops at once, and says why
  }
  return Registration(context, scene, plans).finish();
}

}  // namespace rayfit
