#include "core/registration/with_screws.h"

#include <fmt/format.h>

#include <utility>

#include "core/base/parallel.h"
#include "core/image/interpolation.h"
#include "core/registration/placed_screw.h"
#include "core/screws/metal_removal.h"

namespace rayfit {
namespace {

constexpr const char* kScrewStage = "screws";

SightLine line_of_click(const ViewOutcome& view, const Vec2& stored) {
  const Vec2 pixel = view.distortion ? view.distortion->corrected(stored) : stored;
  return {view.camera.source(pixel), view.camera.ray(pixel).normalized()};
}

ScrewClues clues_of(const Screw& screw, const Volume& volume, const ObjectOutcome& bone, const Shape& shape,
                    std::span<const ViewOutcome> views) {
  const auto in_world = [&](const Vec3& point) { return bone.world_from_volume * bone.deformation.in_deformed(point); };
  ScrewClues clues{&screw};
  clues.is_bone = [&volume, voxel_from_world = Affine((bone.world_from_volume * volume.volume_from_voxel).inverse())](
                      const Vec3& point) {
    constexpr float kMarrowHu = 80;
    const Vec3 voxel = voxel_from_world * point;
    return voxel_box(volume).contains(voxel) &&
           interpolated(volume.voxels, volume.size, voxel) > (volume.units == Units::hu ? kMarrowHu : 0);
  };
  std::array<std::vector<SightLine>, 2> lines;
  for (const auto& [view, ends] : screw.clicks) {
    for (const int end : {0, 1}) lines[end].push_back(line_of_click(views[view], ends[end]));
  }
  if (!screw.clicks.empty()) {
    const std::vector<double> alike(screw.clicks.size(), 1);
    const std::optional<Crossing> entry = triangulate(lines[0], alike);
    const std::optional<Crossing> tip = triangulate(lines[1], alike);
    if (entry && tip && (entry->place - tip->place).norm() > screw.diameter_mm)
      clues.expected = {entry->place, tip->place};
    clues.rays = {lines[0][0], lines[1][0]};
  }
  if (screw.plan && !clues.expected) clues.expected = {in_world(screw.plan->entry), in_world(screw.plan->tip)};
  for (const Vec3& point : clues.expected ? std::span<const Vec3>() : shape.many_points) {
    const Vec3 place = in_world(point);
    if (std::ranges::all_of(views, [&](const ViewOutcome& view) { return view.camera.sees(place); }))
      clues.bone.push_back(place);
  }
  return clues;
}

class ScrewRecipe {
 public:
  ScrewRecipe(const RunContext& context, const Scene& scene, const std::function<Outcome(const Scene&)>& register_bones)
      : context_(context), scene_(scene), register_bones_(register_bones), log_(*context.run, 0) {}

  Outcome run() {
    outcome_ = register_bones_(scene_);
    std::optional<Reason> interruption;
    try {
      // Without the metal, the bone may be found elsewhere, and then its plans point to other screws.
      if (!find_and_register()) find_and_register();
      place_all();
    } catch (const Interrupted&) {
      interruption = context_.run->interruption();
    }
    for (std::size_t i = 0; i < scene_.objects.size(); ++i) complete(i, interruption);
    return std::move(outcome_);
  }

 private:
  struct Sought {
    std::size_t object;
    const Screw* screw;
    std::optional<Segment> ends;  ///< in the volume: the places at which the bone was matched
  };

  [[nodiscard]] ScrewViews as_seen() const {
    ScrewViews seen;
    for (std::size_t i = 0; i < scene_.views.size(); ++i)
      seen.views.push_back(as_used(scene_.views[i], outcome_.views[i]));
    seen.draw_bones = [this, models = context_.models_of(scene_.objects)](const Camera& camera) {
      std::vector<RenderPass> passes;
      double dense = 0;
      for (std::size_t i = 0; i < models.size(); ++i) {
        const ObjectOutcome& found = outcome_.objects[i];
        if (!is_found(found) || found.evidence.is_metal || !found.deformation.is_none()) continue;
        std::ranges::copy(models[i]->grid(models[i]->voxel_mm(), true).passes(camera, found.world_from_volume),
                          std::back_inserter(passes));
        dense = std::max(dense, models[i]->contrast());
      }
      Device& device = context_.run->device();
      if (passes.empty()) return Image(camera.width(), camera.height());
      Image drr = device.download(*device.draw(std::move(passes)).get());
      for (float& value : drr.pixels) value /= static_cast<float>(dense);
      return drr;
    };
    return seen;
  }

  /// Returns whether the bones have stayed where they were.
  bool find_and_register() {
    constexpr double kStaysMm = 2;
    find();
    Scene cleaned = scene_;
    for (std::size_t k = 0; k < sought_.size(); ++k) {
      if (!fit_->body(k)) continue;
      auto& [object, screw, ends] = sought_[k];
      ends = ends_in_bone(*fit_->body(k), outcome_.objects[object]);
      cleaned.objects[object].points[entry_label(*screw)] = ends->entry;
      cleaned.objects[object].points[tip_label(*screw)] = ends->tip;
    }
    if (std::ranges::none_of(sought_, [](const Sought& one) { return one.ends.has_value(); })) return true;
    take_out_metal(cleaned.views);

    Outcome again = register_bones_(cleaned);
    for (std::size_t i = 0; i < again.views.size(); ++i) again.views[i].intensity = outcome_.views[i].intensity;
    log_.spend(0);
    const Outcome before = std::exchange(outcome_, std::move(again));

    std::vector<Rigid> motions;
    has_stayed_ = true;
    for (const auto& [object, screw, ends] : sought_) {
      const Rigid& pose = outcome_.objects[object].world_from_volume;
      const Rigid& earlier = before.objects[object].world_from_volume;
      motions.push_back(pose * earlier.inverse());
      for (std::size_t i = 0; ends && i < before.views.size(); ++i) {
        const Camera& camera = outcome_.views[i].camera;
        const Vec2 moved = camera.project(pose * ends->tip) - before.views[i].camera.project(earlier * ends->tip);
        has_stayed_ &= moved.cwiseProduct(camera.pixel_size(camera.depth(pose * ends->tip))).norm() < kStaysMm;
      }
    }
    const ObjectLog::Stage stage(log_, kScrewStage);
    fit_->carry_over(as_seen(), motions);
    return has_stayed_;
  }

  void find() {
    const ObjectLog::Stage stage(log_, kScrewStage);
    log_.spend(0);
    sought_.clear();
    std::vector<ScrewClues> clues;
    const ScrewViews seen = as_seen();
    for (std::size_t i = 0; i < scene_.objects.size(); ++i) {
      const Object& object = scene_.objects[i];
      if (object.is_fixed || !is_found(outcome_.objects[i])) continue;
      const bool needs_shape = std::ranges::any_of(object.screws, [](const Screw& screw) { return !screw.plan; });
      const Shape shape = needs_shape ? survey_volume(*object.volume, false).shape : Shape();
      for (const Screw& screw : object.screws) {
        ScrewClues own = clues_of(screw, *object.volume, outcome_.objects[i], shape, outcome_.views);
        if (!own.expected && !where_views_cross(seen.views)) continue;
        sought_.push_back({i, &screw});
        clues.push_back(std::move(own));
      }
    }
    fit_.emplace(log_, std::move(clues), context_.settings.seed);
    fit_->search(seen);
  }

  void take_out_metal(std::span<View> views) {
    const ObjectLog::Stage stage(log_, kScrewStage);
    const MetalRemoval removal(fit_->finest(), fit_->bodies_but());
    parallel_for(static_cast<int>(views.size()), 1, [&](int i) {
      const ViewOutcome& used = outcome_.views[i];
      views[i].intensity = used.intensity;
      removal.apply(i, used.camera, views[i].distortion ? nullptr : used.distortion.get(), views[i]);
    });
  }

  void place_all() {
    const ObjectLog::Stage stage(log_, kScrewStage);
    const std::vector<std::optional<FittedScrew>> fitted = fit_->conclude();
    std::vector<std::optional<ScrewOutcome>> placed(sought_.size());
    parallel_for(static_cast<int>(sought_.size()), 1, [&](int k) {
      const auto& [object, screw, ends] = sought_[k];
      if (!fitted[k] || !ends || !is_found(outcome_.objects[object])) return;
      placed[k] = place_screw(*fitted[k], *ends, scene_.objects[object], outcome_.objects[object], outcome_.views);
      Judgement& judgement = *placed[k];
      if (!has_stayed_)
        judgement = with_doubt(judgement,
                               {ReasonCode::bone_not_trusted, "The bone's pose changes once the metal is taken out."});
      if (!fitted[k]->doubt.empty()) judgement = with_doubt(judgement, {ReasonCode::close_rival, fitted[k]->doubt});
    });
    for (std::size_t k = 0; k < placed.size(); ++k) {
      if (placed[k]) placed_.emplace(sought_[k].screw, *placed[k]);
    }
  }

  [[nodiscard]] Reason why_not_found(const Screw& screw, const ObjectOutcome& bone) const {
    if (!is_found(bone)) return {ReasonCode::bone_not_trusted, "It cannot be placed, as its bone was not found."};
    if (std::ranges::count(sought_, &screw, &Sought::screw) == 0)
      return {ReasonCode::weak_depth, "One beam cannot place a screw that has no plan."};
    return {ReasonCode::not_found, fmt::format("The X-rays show no screw of {:g} mm {}.", screw.diameter_mm,
                                               !screw.clicks.empty() ? "at its clicks"
                                               : screw.plan          ? "near its plan"
                                                            : "in this bone, beside any others that were found")};
  }

  void complete(std::size_t index, const std::optional<Reason>& interruption) {
    ObjectOutcome& bone = outcome_.objects[index];
    for (const Screw& screw : scene_.objects[index].screws) {
      bone.points.erase(entry_label(screw));
      bone.points.erase(tip_label(screw));
      bone.screws.push_back(placed_.contains(&screw)
                                ? placed_.at(&screw)
                                : ScrewOutcome{{Verdict::failed, {interruption.value_or(why_not_found(screw, bone))}},
                                               screw.name,
                                               screw.diameter_mm});
    }
  }

  const RunContext& context_;
  const Scene& scene_;
  const std::function<Outcome(const Scene&)>& register_bones_;
  ObjectLog log_;
  Outcome outcome_;
  std::vector<Sought> sought_;
  std::optional<ScrewFit> fit_;
  bool has_stayed_ = true;
  std::map<const Screw*, ScrewOutcome> placed_;
};

}  // namespace

bool has_screws(const Scene& scene) {
  return std::ranges::any_of(scene.objects, [](const Object& object) { return !object.screws.empty(); });
}

Outcome register_with_screws(const RunContext& context, const Scene& scene,
                             const std::function<Outcome(const Scene&)>& register_bones) {
  return ScrewRecipe(context, scene, register_bones).run();
}

}  // namespace rayfit
