#include "core/registration/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/registration/fit.h"
#include "core/registration/seeds.h"
#include "core/registration/verdict.h"

namespace rayfit {
namespace {

void check_request(const Scene& scene, const Settings& settings) {
  settings.validate();
  if (scene.objects.empty() || scene.views.empty()) throw InputError("a registration needs an object and a view");
  for (const View& view : scene.views) {
    if (!view.image) throw InputError(fmt::format("view '{}' has no image to register to", view.name));
  }
  for (const Object& object : scene.objects) {
    if (!object.start && object.role != Role::held && settings.needs_start()) {
      throw InputError(
          fmt::format("object '{}' has no initial pose, which a local or wide search, bounds and locked axes all need",
                      object.name));
    }
  }
}

/// Several objects, each matched with the others drawn in.
class Ensemble {
 public:
  Ensemble(Run& run, const Scene& scene, const std::vector<Model*>& models, const Settings& settings)
      : run_(run), views_(scene.views), fits_(models.size()) {
    const Run::Stage stage(run, "prepare");
    parallel_for(static_cast<int>(fits_.size()), 1,
                 [&](int i) { fits_[i] = std::make_unique<Fit>(run, *models[i], scene.objects[i], views_, settings); });
  }

  void solve() {
    std::vector<int> order(fits_.size());
    std::iota(order.begin(), order.end(), 0);
    if (fits_.size() > 1) {
      for (const int i : order) take_turn(i, &Fit::sketch, false);
      // Of two objects on one bone, the worse fit should be the one to find it taken.
      std::ranges::stable_sort(order, {}, [&](int i) { return is_placed(i) ? fits_[i]->outcome().evidence.match : 2; });
    }
    std::vector<std::size_t> company(fits_.size());
    for (const int i : order) company[i] = take_turn(i, &Fit::solve, true);
    for (const int i : order) {
      if (others_of(i).size() > company[i] && !run_.must_stop()) take_turn(i, &Fit::solve, true);
    }
  }

  void write_to(Outcome& outcome) const {
    for (const auto& fit : fits_) outcome.objects.push_back(fit->outcome());
    for (const View& view : views_) outcome.views.push_back({view.camera, view.intensity});
    for (std::size_t a = 0; a < fits_.size(); ++a) {
      for (std::size_t b = 0; b < fits_.size(); ++b) {
        if (a == b || !is_placed(a) || !is_placed(b) || !lies_within(fits_[a]->placed(), fits_[b]->placed())) continue;
        cast_doubt(outcome.objects[a], fmt::format("It claims the same bone as '{}'.", outcome.objects[b].name));
      }
    }
  }

 private:
  [[nodiscard]] bool is_placed(std::size_t index) const { return fits_[index]->outcome().verdict != Verdict::failed; }

  [[nodiscard]] std::vector<Placed> others_of(std::size_t index) const {
    std::vector<Placed> others;
    for (std::size_t i = 0; i < fits_.size(); ++i) {
      if (i != index && is_placed(i)) others.push_back(fits_[i]->placed());
    }
    return others;
  }

  /// Returns how many others were drawn in.
  std::size_t take_turn(int index, void (Fit::*work)(), bool with_others) {
    Fit& fit = *fits_[index];
    std::vector<Placed> others = with_others ? others_of(index) : std::vector<Placed>{};
    const std::size_t company = others.size();
    run_.set_object(index);
    fit.update(views_, std::move(others));
    (fit.*work)();
    // Only a fit that has looked at the views can settle them.
    if (!is_placed(index) || fit.outcome().evidence.views.empty()) return company;
    views_ = fit.views();
    for (View& view : views_) view.polarity_is_guess = false;
    if (with_others) {
      for (const auto& any : fits_) any->keep_cameras(fit);
    }
    return company;
  }

  /// Whether much of one object's bone is where the other has bone too.
  static bool lies_within(const Placed& inner, const Placed& outer) {
    constexpr double kMuch = 0.3;
    const Volume& volume = outer.model->volume();
    const Affine voxel_from_inner =
        volume.volume_from_voxel.inverse() * outer.world_from_volume.inverse() * inner.world_from_volume;
    const Eigen::AlignedBox3d box(Vec3::Zero(), Vec3(volume.size[0] - 1, volume.size[1] - 1, volume.size[2] - 1));
    const float least_bone = volume.units == Units::hu ? 150.0F : 0.02F * volume.highest;
    const std::vector<Vec3>& points = inner.model->shape().points;
    const auto shared = std::ranges::count_if(points, [&](const Vec3& point) {
      const Vec3 at = (voxel_from_inner * point).array().round();
      return box.contains(at) &&
             volume(static_cast<int>(at.x()), static_cast<int>(at.y()), static_cast<int>(at.z())) > least_bone;
    });
    return static_cast<double>(shared) > kMuch * static_cast<double>(points.size());
  }

  Run& run_;
  std::vector<View> views_;
  std::vector<std::unique_ptr<Fit>> fits_;
};

}  // namespace

std::vector<Model*> Engine::models_for(const Scene& scene, const Settings& settings, Run& run) {
  const Run::Stage stage(run, "prepare");
  const auto serves = [&](const Model& model, const Object& object) {
    return model.is_made_from(object.volume.get(), settings.tissue, settings.keep_couch);
  };
  models_.remove_if([&](const Model& model) {
    return std::ranges::none_of(scene.objects, [&](const Object& object) { return serves(model, object); });
  });
  std::vector<Model*> models;
  for (const Object& object : scene.objects) {
    const auto kept = std::ranges::find_if(models_, [&](const Model& model) { return serves(model, object); });
    models.push_back(kept != models_.end()
                         ? &*kept
                         : &models_.emplace_back(device_, object.volume, settings.tissue, settings.keep_couch));
    if (models.back()->binning() > 1) run.note(binning_note(object.name, models.back()->binning()));
  }
  return models;
}

std::vector<MetricImages> Engine::metric_images(const Scene& scene, const Settings& settings, const Outcome& outcome,
                                                std::size_t object) {
  Outcome unused;
  Run run(device_, {}, std::nullopt, unused);
  const std::vector<Model*> models = models_for(scene, settings, run);
  std::vector<Placed> drawn;
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (i == object || outcome.objects[i].verdict != Verdict::failed)
      drawn.push_back({models[i], outcome.objects[i].world_from_volume});
  }
  std::vector<View> views = scene.views;
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i].camera = outcome.views[i].camera;
    views[i].intensity = outcome.views[i].intensity;
  }
  Matcher matcher(run, *models[object], views, outcome.objects[object].level_place, {});
  matcher.set_focus(outcome.objects[object].level_focus);
  std::vector<MetricImages> images;
  const Level& finest = matcher.ready(Matcher::kFinest);
  for (const LevelView& view : finest.views) {
    images.push_back({view.target.picture(), draw_placed(device_, view.camera, finest, drawn)});
  }
  return images;
}

std::vector<double> Engine::score(const Scene& scene, const Settings& settings, std::size_t object,
                                  std::span<const Rigid> poses, int level, const std::stop_token& stop) {
  check_request(scene, {});
  if (object >= scene.objects.size()) throw InputError(fmt::format("there is no object {}", object));
  if (level < 0 || level > Matcher::kJudging) throw InputError("the level must be 0, 1 or 2");
  Outcome unused;
  Run run(device_, {.stop = stop}, std::nullopt, unused);
  Model& model = *models_for(scene, settings, run)[object];
  const std::optional<Rigid>& start = scene.objects[object].start;
  Matcher matcher(run, model, scene.views, start ? Vec3(*start * model.shape().centroid) : expected_place(scene.views),
                  {});
  std::vector<double> shares;
  try {
    for (const Score& total : matcher.totals({.level = level, .metric = settings.metric}, poses))
      shares.push_back(share(total));
  } catch (const Interrupted&) {
    return {};
  }
  return shares;
}

Outcome Engine::run(const Scene& scene, const Settings& settings, Control control) {
  check_request(scene, settings);
  Outcome outcome;
  Run run(device_, std::move(control), settings.time_budget_seconds, outcome);
  {
    Ensemble ensemble(run, scene, models_for(scene, settings, run), settings);
    ensemble.solve();
    ensemble.write_to(outcome);
  }
  outcome.cancelled = run.cancelled();
  outcome.seconds = run.seconds();
  return outcome;
}

}  // namespace rayfit
