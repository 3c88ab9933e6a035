#include "core/registration/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/calibration/self_calibration.h"
#include "core/image/deformed_volume.h"
#include "core/registration/fields.h"
#include "core/registration/points.h"

namespace rayfit {
namespace {

void check_scene(const Scene& scene) {
  if (scene.objects.empty() || scene.views.empty()) throw InputError("a registration needs an object and a view");
  require_images(scene.views);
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
  for (std::size_t i = 0; i < used.objects.size(); ++i) {
    const Deformation& deformation = outcome.objects[i].deformation;
    if (!deformation.is_none())
      used.objects[i].volume = std::make_shared<Volume>(deformed_volume(*scene.objects[i].volume, deformation));
  }
  const std::vector<std::shared_ptr<const Model>> models = models_for(used.objects, settings);
  std::vector<Placed> drawn;
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (i == object || outcome.objects[i].verdict != Verdict::failed)
      drawn.push_back({models[i].get(), outcome.objects[i].world_from_volume});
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
  if (level < 0 || level > kJudging) throw InputError("the level must be 0, 1 or 2");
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

std::unique_ptr<Registration> Engine::begin(const Scene& scene, const Settings& settings, std::vector<Plan> plans,
                                            Control control, SharedXrays xrays) {
  check_scene(scene);
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (!plans[i].is_empty()) require_start(scene.objects[i], settings);
  }
  return std::make_unique<Registration>(context_for(settings, std::move(control)), scene, std::move(plans),
                                        std::move(xrays));
}

Outcome Engine::run(const Scene& scene, const Settings& settings, Control control) {
  check_scene(scene);
  for (const Object& object : scene.objects) require_start(object, settings);
  const RunContext context = context_for(settings, std::move(control));
  const FocusedScene focused(scene);
  Outcome outcome = register_with_any_cameras(context, focused.scene());
  for (std::size_t i = 0; i < outcome.views.size(); ++i)
    outcome.views[i].camera = focused.to_stored(i, outcome.views[i].camera);
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    place_points(scene.objects[i], outcome.views, outcome.objects[i]);
    for (const Reason& reason : outcome.objects[i].reasons) {
      if (reason.code == ReasonCode::parts_move_elsewhere) outcome.notes.push_back(reason.text);
    }
  }
  outcome.stages = context.run->stages();
  outcome.history = context.run->history();
  outcome.cancelled = context.run->cancelled();
  outcome.seconds = context.run->seconds();
  return outcome;
}

}  // namespace rayfit
