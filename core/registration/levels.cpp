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

std::vector<double> level_sizes(const Model& model, std::span<const View> views, const Vec3& place) {
  const double kFieldPixels = TUNE("FIELD", 34);  // at the coarsest level, across the field or else the object
  const double kObjectPixels = TUNE("OBJECT", 20);
  constexpr int kLevels = 4;
  double field = 0;
  double widest = 0;
  double finest = TUNE("FINEST", 0.55) * model.voxel_mm();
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

std::vector<LevelView> make_level_views(const View& view, const Vec3& place, std::span<const double> sizes) {
  // About the blur that smoothing and interpolating the volume leave in a DRR, in pixels.
  const double kBlur = TUNE("BLUR", 0.6);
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
      attenuation = to_attenuation(resample(*view.image, width, height, kBlur), view.intensity);
      if (view.mask) mask = resample(*view.mask, width, height, kBlur);
    } else {
      const double ratio = sizes[i + 1] / sizes[i];
      const double more_blur = kBlur * std::sqrt(std::max(0.0, 1 - ratio * ratio));
      attenuation = resample(attenuation, width, height, more_blur);
      if (view.mask) mask = resample(mask, width, height, more_blur);
    }
    levels.push_back({view.camera.resized(width, height), Target(attenuation, mask, i == 0), nullptr});
  }
  std::ranges::reverse(levels);
  return levels;
}

Level make_level(Model& model, double pixel_mm) {
  // A patch counts half when its gradients are those of this many pixels' thickness of bone.
  const double faint = TUNE("DFLOOR", 0.1) * model.contrast() * pixel_mm;
  return {pixel_mm,
          &model.grid(TUNE("VOXEL", 1) * pixel_mm),
          std::max(1e-20F, static_cast<float>(kPatchPixels * faint * faint)),
          {}};
}

Image draw_placed(Device& device, const Camera& camera, double pixel_mm, std::span<const Placed> objects) {
  if (objects.empty()) return {};
  std::vector<RenderPass> passes;
  for (const Placed& object : objects) {
    const Grid& grid = object.model->grid(pixel_mm);
    std::ranges::copy(make_passes(camera, grid.voxel_from_volume * object.world_from_volume.inverse(), *grid.volume),
                      std::back_inserter(passes));
  }
  Image picture(camera.width(), camera.height());
  device.render(passes, picture.pixels);
  device.finish();
  return picture;
}

void upload_view(Device& device, double pixel_mm, std::span<const Placed> others, LevelView& view) {
  const Image background = draw_placed(device, view.camera, pixel_mm, others);
  view.on_device = device.upload(view.target.view(background));
}

}  // namespace rayfit
