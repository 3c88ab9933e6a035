#include "core/objective/pyramid.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// A pixel's size at the object. An object at or behind the source gets that of a usual distance.
Vec2 pixel_size(const Camera& camera, const Vec3& place) {
  constexpr double kUsualDepthMm = 400;
  const double depth = camera.depth(place);
  return camera.pixel_size(depth > 10 ? depth : kUsualDepthMm);
}

/// Pixel sizes at the object, coarse to fine, from the size of the object and of the fields around `place`.
std::array<double, kFinest + 1> level_sizes(const Model& model, std::span<const View> views, const Vec3& place) {
  constexpr double kFieldPixels = 34;  // at the coarsest level, across the field or else the object
  constexpr double kObjectPixels = 20;
  constexpr double kFinestVoxels = 0.55;
  double field = 0;
  double widest = 0;
  double finest = kFinestVoxels * model.voxel_mm();
  for (const View& view : views) {
    const Vec2 pixel = pixel_size(view.camera, place);
    const Vec2 extent = pixel.cwiseProduct(Vec2(view.camera.width(), view.camera.height()));
    field += std::sqrt(extent.prod()) / static_cast<double>(views.size());
    widest = std::max(widest, extent.maxCoeff());
    finest = std::max(finest, pixel.minCoeff());
  }
  const Vec3& lengths = model.shape().lengths;
  const double wanted = std::min(field / kFieldPixels, std::sqrt(lengths[0] * lengths[1]) / kObjectPixels);
  finest = std::max({finest, wanted / (1 << kFinest), widest / kMaxTargetPixels});
  const double coarsest = std::max(wanted, finest);
  std::array<double, kFinest + 1> sizes{};
  for (int i = 0; i <= kFinest; ++i) sizes[i] = coarsest * std::pow(finest / coarsest, i / double{kFinest});
  return sizes;
}

float empty_energy(const Model& model, double pixel_mm) {
  // A patch counts half when its gradients are those of this many pixels' thickness of bone.
  constexpr double kFaintPixels = 0.1;
  const double faint = kFaintPixels * model.contrast() * pixel_mm;
  return std::max(1e-20F, static_cast<float>(kPatchPixels * faint * faint));
}

}  // namespace

SharedXrays upload_xrays(Device& device, std::span<const View> views) {
  std::vector<DeviceXray> xrays(views.size());
  parallel_for(static_cast<int>(views.size()), 1, [&](int i) {
    xrays[i] = {device.upload(views[i].image), views[i].mask ? device.upload(views[i].mask) : nullptr};
  });
  return std::make_shared<std::vector<DeviceXray>>(std::move(xrays));
}

Ticket<std::unique_ptr<DeviceImage>> draw_placed(Device& device, const Camera& camera, double pixel_mm, bool is_fine,
                                                 std::span<const Placed> objects, const DeviceImage* taken_from) {
  std::vector<RenderPass> passes;
  for (const Placed& object : objects) {
    const Grid& grid = object.model->grid(pixel_mm, is_fine);
    const DeviceDeformation deformation = grid.upload(device, object.deformation);
    for (const RenderPass& pass : grid.passes(camera, object.world_from_volume, usual_opacity(object.model->volume())))
      passes.emplace_back(pass).deformation = deformation;
  }
  return device.draw(std::move(passes), taken_from);
}

Vec3 first_place(const Model& model, const std::optional<Rigid>& initial_pose, std::span<const View> views) {
  if (!initial_pose) return expected_place(views);
  const Vec3 place = *initial_pose * model.shape().centroid;
  const bool near_beams = std::ranges::all_of(views, [&](const View& view) { return view.camera.sees(place, 2); });
  return near_beams ? place : expected_place(views);
}

Pyramid::Pyramid(Device& device, const Model& model, std::vector<View> views, SharedXrays xrays, const Vec3& place,
                 TargetUse coarsest_use)
    : device_(device), model_(model), views_(std::move(views)), xrays_(std::move(xrays)), coarsest_use_(coarsest_use) {
  set_place(place);
}

Pyramid Pyramid::for_faint_bone(const Vec3& place, bool with_soft_tissue) const {
  Pyramid finer(device_, model_, views_, xrays_, place, TargetUse::scanning_faint);
  finer.others_ = others_;
  finer.mutes_clutter_ = true;
  if (!with_soft_tissue) finer.first_fine_level_ = kCoarsest;
  return finer;
}

Pyramid Pyramid::with_views(std::vector<View> views) const {
  Pyramid other(device_, model_, std::move(views), xrays_, place_, coarsest_use_);
  other.others_ = others_;
  other.mutes_clutter_ = mutes_clutter_;
  return other;
}

Drawn Pyramid::draw_all(const Placed& placed) {
  std::vector<Placed> objects = others_;
  objects.push_back(placed);
  std::vector<std::pair<int, Ticket<std::unique_ptr<DeviceImage>>>> drawing;
  for (int level = kJudging; level <= kFinest; ++level) {
    for (const LevelView& view : ready(level).views)
      drawing.emplace_back(level, draw_placed(device_, view.camera, pixel_mm(level), true, objects));
  }
  Drawn all;
  for (auto& [level, ticket] : drawing) all[level].push_back(ticket.get());
  return all;
}

Pyramid Pyramid::for_part(const Placed& part, const Drawn& all) const {
  Pyramid own(device_, *part.model, views_, xrays_, place_, coarsest_use_);
  for (View& view : own.views_) view.polarity_is_guess = false;
  std::vector<std::pair<LevelView*, Ticket<std::unique_ptr<DeviceImage>>>> drawing;
  for (int level = kJudging; level <= kFinest; ++level) {
    own.levels_[level] = levels_[level];
    own.levels_[level].grid = &part.model->grid(pixel_mm(level), true);
    own.levels_[level].opacity = usual_opacity(part.model->volume());
    for (std::size_t i = 0; i < views_.size(); ++i) {
      LevelView& view = own.levels_[level].views[i];
      drawing.emplace_back(&view,
                           draw_placed(device_, view.camera, pixel_mm(level), true, {&part, 1}, all[level][i].get()));
    }
  }
  for (auto& [view, ticket] : drawing) view->background = ticket.get();
  return own;
}

void Pyramid::set_place(const Vec3& place) {
  constexpr double kFaintScale = 0.75;
  place_ = place;
  std::array sizes = level_sizes(model_, views_, place);
  if (seeks_faint_bone()) sizes[kCoarsest] = std::max(kFaintScale * sizes[kCoarsest], sizes[kMiddle]);
  for (int i = 0; i <= kFinest; ++i) {
    levels_[i] = {
        .pixel_mm = sizes[i], .floor = empty_energy(model_, sizes[i]), .opacity = usual_opacity(model_.volume())};
    for (const View& view : views_) levels_[i].views.push_back({level_camera(i, view.camera)});
  }
}

void Pyramid::set_view(int index, View view) {
  views_[index] = std::move(view);
  has_parallax_ = where_views_cross(views_).has_value();
  for (int i = 0; i <= kFinest; ++i) levels_[i].views[index] = {level_camera(i, views_[index].camera)};
}

void Pyramid::set_others(std::vector<Placed> others) {
  others_ = std::move(others);
  for (Level& level : levels_) {
    for (LevelView& view : level.views) view.background.reset();
  }
}

void Pyramid::set_mutes_clutter(bool mutes) {
  if (std::exchange(mutes_clutter_, mutes) != mutes) drop_levels();
}

void Pyramid::drop_levels() {
  for (Level& level : levels_) {
    for (LevelView& view : level.views) view = {view.camera};
  }
}

void Pyramid::set_focus(const std::optional<Rigid>& world_from_volume) {
  focus_ = world_from_volume;
  for (LevelView& view : levels_[kFinest].views) view = {view.camera};
}

Camera Pyramid::level_camera(int level, const Camera& stored) const {
  const Vec2 pixel = pixel_size(stored, place_);
  const auto pixels = [&](int count, double mm) {
    const double patches = std::round((count * mm / pixel_mm(level) - 2) / kPatch);
    return pixels_across(static_cast<int>(std::clamp<double>(patches, 1, patches_across(kMaxTargetPixels))));
  };
  return stored.resized(pixels(stored.width(), pixel.x()), pixels(stored.height(), pixel.y()));
}

TargetRecipe Pyramid::recipe(int view, const Window& part, bool is_guess) const {
  return {(*xrays_)[view].image.get(), (*xrays_)[view].mask.get(), part,
          attenuation_law(views_[view].intensity, is_guess)};
}

TargetRecipe Pyramid::close_up(int view) {
  constexpr double kMarginPixels = 24;  // more than a refinement can move
  Level& level = levels_[kFinest];
  const Camera& camera = views_[view].camera;
  const Vec2 margin = kMarginPixels * level.pixel_mm * pixel_size(camera, place_).cwiseInverse();
  const Eigen::AlignedBox2d footprint = focus_ ? level.grid->footprint(camera, *focus_) : Eigen::AlignedBox2d();
  const Eigen::AlignedBox2d whole(Vec2::Zero(), Vec2(camera.width(), camera.height()));
  Eigen::AlignedBox2d box = whole.intersection({footprint.min() - margin, footprint.max() + margin});
  if (footprint.isEmpty() || !(box.sizes().array() > margin.array().max(8)).all() ||
      box.volume() > 0.7 * whole.volume())
    box = whole;
  const Eigen::Vector2i corner = box.min().cast<int>();
  const Eigen::Vector2i size = box.sizes().cast<int>();
  level.views[view].camera = level_camera(kFinest, camera.cropped(corner.x(), corner.y(), size.x(), size.y()));
  return recipe(view, {corner.x(), corner.y(), size.x(), size.y()}, false);
}

void Pyramid::make_targets(int first_level, int last_level) {
  const TargetUse finer_use = mutes_clutter_ ? TargetUse::scanning_faint : TargetUse::scoring;
  std::vector<TargetRecipe> recipes;
  std::vector<LevelView*> waiting;
  if (last_level == kFinest) levels_[kFinest].grid = &model_.grid(pixel_mm(kFinest), true);
  for (int view = 0; view < std::ssize(views_); ++view) {
    if (levels_[last_level].views[view].target) continue;
    const Camera& stored = views_[view].camera;
    recipes.push_back(last_level == kFinest
                          ? close_up(view)
                          : recipe(view, {0, 0, stored.width(), stored.height()}, views_[view].polarity_is_guess));
    for (int level = last_level; level >= first_level; --level) {
      const Camera& camera = waiting.emplace_back(&levels_[level].views[view])->camera;
      recipes.back().levels.push_back(
          {camera.width(), camera.height(), level == kCoarsest ? coarsest_use_ : finer_use});
    }
  }
  if (recipes.empty()) return;
  auto ticket = device_.make_targets(std::move(recipes));
  for (int level = first_level; level <= last_level; ++level)
    levels_[level].grid = &model_.grid(pixel_mm(level), level >= first_fine_level_);
  std::vector<std::unique_ptr<DeviceTarget>> targets = ticket.get();
  for (std::size_t i = 0; i < targets.size(); ++i) waiting[i]->target = std::move(targets[i]);
}

bool Pyramid::is_ready(int level) const {
  return std::ranges::all_of(
      levels_[level].views, [&](const LevelView& view) { return view.target && (others_.empty() || view.background); });
}

const Level& Pyramid::ready(int level) {
  if (is_ready(level)) return levels_[level];
  // The coarser levels are needed together, and are made together.
  const int first = level == kFinest ? kFinest : kCoarsest;
  const int last = std::max(level, kJudging);
  make_targets(first, last);
  std::vector<std::pair<LevelView*, Ticket<std::unique_ptr<DeviceImage>>>> drawing;
  for (int i = first; i <= last && !others_.empty(); ++i) {
    for (LevelView& view : levels_[i].views) {
      if (!view.background)
        drawing.emplace_back(&view, draw_placed(device_, view.camera, pixel_mm(i), i >= first_fine_level_, others_));
    }
  }
  for (auto& [view, ticket] : drawing) view->background = ticket.get();
  return levels_[level];
}

}  // namespace rayfit
