#include "core/registration/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/registration/with_markers.h"

#include "core/registration/focused_scene.h"
#include "core/registration/piecewise.h"
#include "core/registration/points.h"
#include "core/registration/self_calibration.h"
#include "core/registration/slot_fit.h"
#include "core/registration/with_screws.h"

namespace rayfit {
namespace {

void check_scene(const Scene& scene) {
  if (scene.objects.empty() || scene.views.empty()) throw InputError("a registration needs an object and a view");
  require_images(scene.views);
}

Outcome register_scene(const RunContext& context, const Scene& scene, const std::vector<Plan>& plans) {
  const auto with_slots_settled = [&](const Scene& own, const std::vector<Plan>& own_plans) {
    return needs_self_calibration(own, context.settings) ? register_with_self_calibration(context, own, own_plans)
                                                         : register_piecewise(context, own, own_plans);
  };
  if (std::ranges::none_of(scene.views, &View::fits_slot)) return with_slots_settled(scene, plans);
  const SlotFit slots(context, scene, plans);
  Outcome outcome = with_slots_settled(slots.scene(), slots.plans());
  slots.add_evidence(outcome);
  return outcome;
}

/// Between two outcomes that are both doubted.
bool is_far_better(const Outcome& own, const Outcome& other) {
  return std::ranges::equal(own.objects, other.objects, [](const ObjectOutcome& a, const ObjectOutcome& b) {
    return is_sound_match(a.evidence) && a.error_bound_mm() < b.error_bound_mm() / 2;
  });
}

/// Cameras from a C-arm's headers are retried as nominal if the result with them would not be trusted.
Outcome register_with_headers(const RunContext& context, const Scene& scene) {
  const auto would_be_trusted = [](const Outcome& outcome) {
    return std::ranges::all_of(
        outcome.objects, [](const ObjectOutcome& found) { return judge(found.evidence).verdict == Verdict::trusted; });
  };
  // The widest searches are slow, and can find nothing while the cameras disagree.
  const bool defers_widest =
      context.settings.search == Search::automatic &&
      std::ranges::all_of(scene.objects, [](const Object& one) { return one.initial_pose.has_value(); });
  const std::vector<Plan> plans = plans_for(scene, context.settings.search);
  Outcome exact = register_scene(context, scene, defers_widest ? plans_for(scene, Search::wide) : plans);
  if (would_be_trusted(exact) || context.run->must_stop()) return exact;

  Scene loose = scene;
  for (View& view : loose.views) view.camera_kind = view.may_be_nominal ? CameraKind::nominal : view.camera_kind;
  Outcome nominal = register_scene(context, loose, plans);
  if (would_be_trusted(nominal) || is_far_better(nominal, exact)) {
    nominal.notes.emplace_back(
        "The headers' cameras gave no trusted pose, so they were taken as nominal and fitted. Cameras that are stated "
        "to be exact never are.");
    return nominal;
  }
  const bool is_sound = std::ranges::all_of(exact.objects, is_sound_match, &ObjectOutcome::evidence);
  return defers_widest && !is_sound && !context.run->must_stop() ? register_scene(context, scene, plans) : exact;
}

PlanOffset offset_from_plan(const Rigid& planned, const ObjectOutcome& found, const Vec3& beam) {
  const Vec3 shift = (planned * found.world_from_volume.inverse()).translation();
  const double depth = found.evidence.depth_is_weak ? shift.dot(beam) : 0;
  return {(shift - depth * beam).norm(), degrees_between(planned, found.world_from_volume), std::abs(depth)};
}

/// A recipe that had to stop leaves a later stage at its initial pose, though an earlier one may have got further.
void take_best_step(const Run& run, const Scene& scene, int index, ObjectOutcome& found) {
  const Object& object = scene.objects[index];
  if (!run.must_stop() || object.is_fixed || found.evidence.uncertainty || found.evidence.is_unchecked_pose) return;
  if (std::ranges::count(scene.views, CameraKind::unknown, &View::camera_kind) > 0) return;  // each had its own world
  std::pair best(0, 0.0);
  for (const Step& step : run.history()) {
    const bool is_its = step.object == index || (object.whole && scene.objects[step.object].whole == object.whole);
    if (!is_its || step.score <= 0 || std::pair(step.level, step.score) < best) continue;
    best = {step.level, step.score};
    found.world_from_volume = step.world_from_volume;
    found.evidence.is_unchecked_pose = true;
  }
}

/// Completes the evidence with what the inputs say, and gives the verdicts.
Outcome with_verdicts(const Run& run, const Scene& scene, Outcome outcome) {
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    const Object& object = scene.objects[i];
    ObjectOutcome& found = outcome.objects[i];
    take_best_step(run, scene, static_cast<int>(i), found);
    std::ranges::copy(object.doubts, std::back_inserter(found.evidence.doubts));
    if (object.planned)
      found.evidence.from_plan = offset_from_plan(*object.planned, found, outcome.views[0].camera.axis());
    place_points(object, outcome.views, found);
    found.give_verdict();
    for (const Reason& reason : found.reasons) {
      constexpr std::array kWarnings{ReasonCode::parts_move_elsewhere, ReasonCode::points_follow,
                                     ReasonCode::marker_not_found, ReasonCode::marker_migrated};
      if (std::ranges::count(kWarnings, reason.code) > 0) outcome.notes.push_back(reason.text);
    }
  }
  return outcome;
}

Outcome register_bones(const RunContext& context, const Scene& scene) {
  const Settings& settings = context.settings;
  const FocusedScene focused(bones_alone(scene));
  const bool may_retry = std::ranges::any_of(scene.views, &View::may_be_nominal) && settings.leaves_pose_free() &&
                         !settings.refine_cameras && !needs_self_calibration(scene, settings);
  Outcome outcome = may_retry ? register_with_headers(context, focused.scene())
                              : register_scene(context, focused.scene(), plans_for(scene, settings.search));
  for (std::size_t i = 0; i < outcome.views.size(); ++i)
    outcome.views[i].camera = focused.to_stored(i, outcome.views[i].camera);
  add_markers(context, scene, outcome);
  return with_verdicts(*context.run, scene, std::move(outcome));
}

/// Adds the notes on the views, and the run's books.
Outcome conclude(Run& run, const Scene& scene, Outcome outcome) {
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    const View& view = scene.views[i];
    const ViewOutcome& used = outcome.views[i];
    if (used.intensity.polarity != view.intensity.polarity)
      outcome.notes.push_back(fmt::format("View '{}' fits as \"{}\", and not as its header or its look had suggested.",
                                          view.name, name_of(used.intensity.polarity)));
    if (view.fits_distortion && !used.distortion && !outcome.cameras.empty())
      outcome.notes.push_back(fmt::format("'{}' shows no distortion, and is left as it is.", view.name));
  }
  run.tell_progress();
  outcome.stages = run.stages();
  outcome.history = run.history();
  outcome.cancelled = run.cancelled();
  outcome.seconds = run.seconds();
  return outcome;
}

}  // namespace

void require_start(const Object& object, const Settings& settings) {
  if (object.initial_pose || object.is_fixed || !settings.needs_start()) return;
  throw InputError(fmt::format(
      "object '{}' has no initial pose, which a local or wide search, bounds and locked axes all need", object.name));
}

std::vector<std::shared_ptr<const Model>> Engine::models_for(std::span<const Object> objects,
                                                             const Settings& settings) {
  const std::vector<int> binnings = binnings_to_fit(device_, objects);
  const auto options_of = [&](std::size_t i) {
    const std::optional<Eigen::AlignedBox3d>& focus = objects[i].focus;
    return ModelOptions{settings.tissue, settings.keep_couch, binnings[i],
                        focus ? std::optional(std::array<Vec3, 2>{focus->min(), focus->max()}) : std::nullopt,
                        objects[i].is_constrained};
  };
  const auto find_in = [&](const std::vector<std::shared_ptr<const Model>>& models, std::size_t i) {
    const auto found = std::ranges::find_if(models, [&](const auto& model) {
      return model && &model->volume() == objects[i].volume.get() && model->options() == options_of(i);
    });
    return found == models.end() ? nullptr : *found;
  };
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<const Model>> models(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i) models[i] = find_in(models_, i);
  // Those that no registration holds make room first.
  std::erase_if(models_, [](const auto& model) { return model.use_count() == 1; });
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (!models[i]) models[i] = find_in(models, i);
    if (!models[i])
      models[i] = models_.emplace_back(std::make_shared<Model>(device_, objects[i].volume, options_of(i)));
  }
  return models;
}

std::vector<MetricImages> Engine::metric_images(const Scene& scene, const Settings& settings, const Outcome& outcome,
                                                std::size_t object) {
  Scene used = scene;
  for (std::size_t i = 0; i < used.views.size(); ++i) used.views[i] = as_used(scene.views[i], outcome.views[i]);
  const std::vector<std::shared_ptr<const Model>> models = models_for(used.objects, settings);
  std::vector<Placed> drawn;
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (i == object || outcome.objects[i].verdict != Verdict::failed)
      drawn.push_back({models[i].get(), outcome.objects[i].world_from_volume, outcome.objects[i].deformation});
  }
  const std::vector<View> views = FocusedScene(used).scene().views;
  const SharedXrays xrays = upload_xrays(device_, views);
  Pyramid pyramid(device_, *models[object], views, xrays, outcome.objects[object].level_place);
  pyramid.set_focus(outcome.objects[object].level_focus);
  pyramid.set_others(drawn);
  std::vector<MetricImages> images;
  for (const LevelView& view : pyramid.ready(kFinest).views)
    images.push_back({device_.download(*view.target).picture, device_.download(*view.background)});
  return images;
}

std::vector<double> Engine::score(const Scene& scene, const Settings& settings, int object,
                                  std::span<const Rigid> poses, int level, const std::stop_token& stop) {
  check_scene(scene);
  if (object < 0 || object >= std::ssize(scene.objects)) throw InputError(fmt::format("there is no object {}", object));
  if (level < 0 || level > kFinest) throw InputError("the level must be from 0 to 3");
  Run run(device_, {.stop = stop});
  ObjectLog log(run, 0);
  const std::shared_ptr<const Model> model = models_for(scene.objects, settings)[object];
  const SharedXrays xrays = upload_xrays(device_, scene.views);
  Evaluator evaluator(log, Pyramid(device_, *model, scene.views, xrays,
                                   first_place(*model, scene.objects[object].initial_pose, scene.views)));
  std::vector<double> shares;
  try {
    for (const Score& total : evaluator.scores_alike(level, poses, settings.metric)) shares.push_back(share(total));
  } catch (const Interrupted&) {
    return {};
  }
  return shares;
}

RunContext Engine::context_for(const Settings& settings, Control control) {
  settings.validate();
  return {std::make_shared<Run>(device_, std::move(control), settings.time_budget_seconds), settings,
          [this, settings](std::span<const Object> objects) { return models_for(objects, settings); }};
}

Engine::Begun Engine::begin(const Scene& scene, const Settings& settings, std::vector<Plan> plans, Control control,
                            SharedXrays xrays) {
  check_scene(scene);
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (!plans[i].is_empty()) require_start(scene.objects[i], settings);
  }
  const RunContext context = context_for(settings, std::move(control));
  const auto with_verdict = [=](Outcome outcome) {
    return conclude(*context.run, scene, with_verdicts(*context.run, scene, std::move(outcome)));
  };
  if (follows_markers_alone(scene, plans))
    return {{}, [=] { return with_verdict(register_markers_alone(context, scene)); }};
  const auto judged = [=](Outcome outcome) {
    add_markers(context, scene, outcome);
    return with_verdict(std::move(outcome));
  };
  if (needs_self_calibration(scene, settings))
    return {{}, [=] { return judged(register_with_self_calibration(context, bones_alone(scene), plans)); }};
  const auto registration =
      std::make_shared<Registration>(context, bones_alone(scene), std::move(plans), std::move(xrays));
  return {registration->follow(), [=] { return judged(registration->finish()); }};
}

Outcome Engine::run(const Scene& scene, const Settings& settings, Control control) {
  check_scene(scene);
  for (const Object& object : scene.objects) require_start(object, settings);
  const RunContext context = context_for(settings, std::move(control));
  const auto bones_in = [&](const Scene& own) { return register_bones(context, own); };
  return conclude(*context.run, scene,
                  has_screws(scene) ? register_with_screws(context, scene, bones_in) : bones_in(scene));
}

}  // namespace rayfit
