#include "core/registration/levels.h"

#include <algorithm>
#include <cmath>

#include "core/geometry/shot.h"
#include "core/image/filters.h"

namespace rayfit {
namespace {

/// A pixel's size at the object. An object at or behind the source gets that of a usual distance.
Vec2 pixel_size(const View& view, const Vec3& place) {
  const double depth = view.camera.depth(place);
  return view.camera.pixel_pitch() * (depth > 10 ? depth : view.depth.nearest);
}

}  // namespace

std::vector<LevelView> make_level_views(const View& view, const Vec3& place, std::span<const double> sizes,
                                        TargetUse first_use) {
  // About the blur that smoothing and interpolating the volume leave in a DRR, in pixels.
  constexpr double kBlur = 0.6;
  const Vec2 pixel = pixel_size(view, place);
  Image attenuation;
  Image mask;
  std::vector<LevelView> levels;
  for (std::size_t i = sizes.size(); i-- > 0;) {
    const auto pixels = [&](int stored, double stored_mm) {
      const auto patches = static_cast<int>(std::lround((stored * stored_mm / sizes[i] - 2) / kPatch));
      return pixels_across(std::clamp(patches, 1, patches_across(kMaxTargetPixels)));
    };
    const int width = pixels(view.camera.width(), pixel.x());
    const int height = pixels(view.camera.height(), pixel.y());
    if (levels.empty()) {
      attenuation = to_attenuation(resample(*view.image, width, height, kBlur), view.intensity,
                                   first_use != TargetUse::scoring && view.polarity_is_guess);
      if (view.mask) mask = resample(*view.mask, width, height, kBlur);
    } else {
      const double ratio = sizes[i + 1] / sizes[i];
      const double more_blur = kBlur * std::sqrt(std::max(0.0, 1 - ratio * ratio));
      attenuation = resample(attenuation, width, height, more_blur);
      if (view.mask) mask = resample(mask, width, height, more_blur);
    }
    levels.push_back({view.camera.resized(width, height),
                      Target(attenuation, mask, i == 0 ? first_use : TargetUse::scoring), nullptr});
  }
  std::ranges::reverse(levels);
  return levels;
}

std::vector<double> level_sizes(const Model& model, std::span<const View> views, const Vec3& place) {
  constexpr double kFieldPixels = 34;  // at the coarsest level, across the field or else the object
  constexpr double kObjectPixels = 20;
  constexpr int kLevels = 4;
  double field = 0;
  double widest = 0;
  constexpr double kFinestVoxels = 0.55;
  double finest = kFinestVoxels * model.voxel_mm();
  for (const View& view : views) {
    const Vec2 pixel = pixel_size(view, place);
    const Vec2 extent = pixel.cwiseProduct(Vec2(view.camera.width(), view.camera.height()));
    field += std::sqrt(extent.prod()) / static_cast<double>(views.size());
    widest = std::max(widest, extent.maxCoeff());
    finest = std::max(finest, pixel.minCoeff());
  }
  const Vec3& lengths = model.shape().lengths;
  const double wanted = std::min(field / kFieldPixels, std::sqrt(lengths[0] * lengths[1]) / kObjectPixels);
  finest = std::max({finest, wanted / (1 << (kLevels - 1)), widest / kMaxTargetPixels});
  const double coarsest = std::max(wanted, finest);
  std::vector<double> sizes(kLevels);
  for (int i = 0; i < kLevels; ++i) sizes[i] = coarsest * std::pow(finest / coarsest, i / (kLevels - 1.0));
  return sizes;
}

LevelView make_close_up(const View& view, const Vec3& place, const Level& level, const Rigid& world_from_volume) {
  constexpr double kMarginPixels = 24;  // more than a refinement can move
  const Vec2 margin = kMarginPixels * level.pixel_mm * pixel_size(view, place).cwiseInverse();
  const Eigen::AlignedBox2d shadow =
      shadow_box(view.camera, world_from_volume * level.grid->volume_from_voxel, level.grid->volume->size());
  const Eigen::AlignedBox2d whole(Vec2::Zero(), Vec2(view.camera.width(), view.camera.height()));
  const Eigen::AlignedBox2d box = whole.intersection({shadow.min() - margin, shadow.max() + margin});
  View part = view;
  if (!shadow.isEmpty() && (box.sizes().array() > margin.array().max(8)).all() && box.volume() < 0.7 * whole.volume()) {
    const Eigen::Vector2i corner = box.min().cast<int>();
    const Eigen::Vector2i size = box.sizes().cast<int>();
    part.camera = view.camera.cropped(corner.x(), corner.y(), size.x(), size.y());
    part.image = std::make_shared<Image>(crop(*view.image, corner.x(), corner.y(), size.x(), size.y()));
    if (view.mask) part.mask = std::make_shared<Image>(crop(*view.mask, corner.x(), corner.y(), size.x(), size.y()));
  }
  return std::move(make_level_views(part, place, {&level.pixel_mm, 1}, TargetUse::scoring)[0]);
}

Level make_level(const Model& model, double pixel_mm, bool is_fine) {
  // A patch counts half when its gradients are those of this many pixels' thickness of bone.
  constexpr double kFaintPixels = 0.1;
  const double faint = kFaintPixels * model.contrast() * pixel_mm;
  return {pixel_mm, is_fine, nullptr, std::max(1e-20F, static_cast<float>(kPatchPixels * faint * faint)), {}};
}

Image draw_placed(Device& device, const Camera& camera, const Level& level, std::span<const Placed> objects) {
  if (objects.empty()) return {};
  std::vector<RenderPass> passes;
  for (const Placed& object : objects) {
    const Grid& grid = object.model->grid(level.pixel_mm, level.is_fine);
    std::ranges::copy(make_passes(camera, grid.voxel_from_volume * object.world_from_volume.inverse(), *grid.volume),
                      std::back_inserter(passes));
  }
  Image picture(camera.width(), camera.height());
  device.render(passes, picture.pixels);
  device.finish();
  return picture;
}

void upload_view(Device& device, const Level& level, std::span<const Placed> others, LevelView& view) {
  const Image background = draw_placed(device, view.camera, level, others);
  view.on_device = device.upload(view.target.view(background));
}

}  // namespace rayfit
