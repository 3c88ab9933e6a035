#include "core/registration/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/registration/fields.h"

namespace rayfit {
namespace {

void check_scene(const Scene& scene) {
  if (scene.objects.empty() || scene.views.empty()) throw InputError("a registration needs an object and a view");
  for (const View& view : scene.views) {
    if (!view.image) throw InputError(fmt::format("view '{}' has no image to register to", view.name));
  }
}

}  // namespace

void require_start(const Object& object, const Settings& settings) {
  if (object.start || !settings.needs_start()) return;
  throw InputError(fmt::format(
      "object '{}' has no initial pose, which a local or wide search, bounds and locked axes all need", object.name));
}

std::vector<std::shared_ptr<const Model>> Engine::models_for(std::span<const Object> objects,
                                                             const Settings& settings) {
  const std::vector<int> binnings = binnings_to_fit(device_, objects);
  const auto options_of = [&](std::size_t i) {
    const std::optional<Eigen::AlignedBox3d>& focus = objects[i].focus;
    return ModelOptions{settings.tissue, settings.keep_couch, binnings[i],
                        focus ? std::optional(std::array<Vec3, 2>{focus->min(), focus->max()}) : std::nullopt};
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
  const std::vector<std::shared_ptr<const Model>> models = models_for(scene.objects, settings);
  std::vector<Placed> drawn;
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (i == object || outcome.objects[i].verdict != Verdict::failed)
      drawn.push_back({models[i].get(), outcome.objects[i].world_from_volume});
  }
  const FocusedScene focused(scene);
  std::vector<View> views = focused.scene().views;
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i].camera = focused.to_part(i, outcome.views[i].camera);
    views[i].intensity = outcome.views[i].intensity;
  }
  const SharedXrays xrays = upload_xrays(device_, views);
  Pyramid pyramid(device_, *models[object], views, xrays, outcome.objects[object].level_place);
  pyramid.set_focus(outcome.objects[object].level_focus);
  pyramid.set_others(drawn);
  std::vector<MetricImages> images;
  for (const LevelView& view : pyramid.ready(kFinest).views)
    images.push_back({device_.download(*view.target).picture, device_.download(*view.background)});
  return images;
}

std::vector<double> Engine::score(const Scene& scene, const Settings& settings, std::size_t object,
                                  std::span<const Rigid> poses, int level, const std::stop_token& stop) {
  check_scene(scene);
  if (object >= scene.objects.size()) throw InputError(fmt::format("there is no object {}", object));
  if (level < 0 || level > kJudging) throw InputError("the level must be 0, 1 or 2");
  Run run(device_, {.stop = stop});
  ObjectLog log(run, 0);
  const std::shared_ptr<const Model> model = models_for(scene.objects, settings)[object];
  const SharedXrays xrays = upload_xrays(device_, scene.views);
  Evaluator evaluator(
      log, Pyramid(device_, *model, scene.views, xrays, first_place(*model, scene.objects[object].start, scene.views)));
  std::vector<double> shares;
  try {
    for (const Score& total : evaluator.scores_alike(level, poses, settings.metric)) shares.push_back(share(total));
  } catch (const Interrupted&) {
    return {};
  }
  return shares;
}

std::unique_ptr<Registration> Engine::begin(const Scene& scene, const Settings& settings, std::vector<Plan> plans,
                                            Control control, SharedXrays xrays) {
  settings.validate();
  check_scene(scene);
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (!plans[i].is_empty()) require_start(scene.objects[i], settings);
  }
  return std::make_unique<Registration>(
      device_, [&] { return models_for(scene.objects, settings); }, scene, settings, std::move(plans),
      std::move(control), std::move(xrays));
}

Outcome Engine::run(const Scene& scene, const Settings& settings, Control control) {
  std::vector<Plan> plans;
  for (const Object& object : scene.objects) plans.push_back(plan_for(settings.search, object.start.has_value()));
  const FocusedScene focused(scene);
  Outcome outcome = begin(focused.scene(), settings, std::move(plans), std::move(control))->finish();
  for (std::size_t i = 0; i < outcome.views.size(); ++i)
    outcome.views[i].camera = focused.to_stored(i, outcome.views[i].camera);
  return outcome;
}

}  // namespace rayfit
