#include "core/registration/renderer.h"

#include <algorithm>
#include <cmath>

#include "core/geometry/shot.h"
#include "core/image/filters.h"
#include "core/image/overlay.h"

namespace rayfit {

Camera camera_within(const Camera& camera, int longest_side, double most_enlarged) {
  const double scale =
      std::min(most_enlarged, static_cast<double>(longest_side) / std::max(camera.width(), camera.height()));
  const auto scaled = [&](int pixels) { return std::max(1, static_cast<int>(std::lround(scale * pixels))); };
  return camera.resized(scaled(camera.width()), scaled(camera.height()));
}

Renderer::Renderer(Device& device, std::span<const Object> objects, Tissue tissue) : device_(device) {
  for (const Object& object : objects) {
    int binning = 1;
    grids_.push_back(upload_whole(device, *object.volume, tissue, binning));
    if (binning > 1) notes_.push_back(binning_note(object.name, binning));
  }
}

void Renderer::begin(const Camera& camera, std::span<const std::optional<Rigid>> poses, Image& image) const {
  std::vector<RenderPass> passes;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (!poses[i]) continue;
    std::ranges::copy(make_passes(camera, grids_[i].voxel_from_volume * poses[i]->inverse(), *grids_[i].volume),
                      std::back_inserter(passes));
  }
  if (passes.empty() || image.width != camera.width() || image.height != camera.height())
    image = Image(camera.width(), camera.height());
  if (!passes.empty()) device_.render(passes, image.pixels);
}

Image Renderer::draw(const Camera& camera, std::span<const std::optional<Rigid>> poses) const {
  Image image;
  begin(camera, poses, image);
  device_.finish();
  return image;
}

Image Renderer::draw(const Camera& camera, std::size_t object, const Rigid& pose) const {
  std::vector<std::optional<Rigid>> poses(object + 1);
  poses[object] = pose;
  return draw(camera, poses);
}

ColourImage Renderer::overlay(const Image& xray, const ViewOutcome& view, std::span<const std::optional<Rigid>> poses,
                              int longest_side) const {
  const Camera camera = camera_within(view.camera, longest_side);
  ColourImage picture = show_xray(to_attenuation(resample(xray, camera.width(), camera.height(), 0.4), view.intensity));
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (poses[i]) draw_edges(picture, draw(camera, i, *poses[i]), object_colour(i));
  }
  return picture;
}

}  // namespace rayfit
