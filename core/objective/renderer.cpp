#include "core/objective/renderer.h"

#include <algorithm>
#include <cmath>

#include "core/base/filters.h"
#include "core/geometry/shot.h"
#include "core/image/overlay.h"

namespace rayfit {

Camera camera_within(const Camera& camera, int longest_side, double most_enlarged) {
  const double scale =
      std::min(most_enlarged, static_cast<double>(longest_side) / std::max(camera.width(), camera.height()));
  const auto scaled = [&](int pixels) { return std::max(1, static_cast<int>(std::lround(scale * pixels))); };
  return camera.resized(scaled(camera.width()), scaled(camera.height()));
}

Image attenuation_for(const Camera& camera, const Image& xray, const Intensity& intensity) {
  const double blur = 0.4 * std::max(1.0, static_cast<double>(camera.width()) / xray.width);
  return to_attenuation(resample(xray, camera.width(), camera.height(), blur), intensity);
}

Renderer::Renderer(Device& device, std::span<const Object> objects, Tissue tissue) : device_(device) {
  const std::vector<int> binnings = binnings_to_fit(device, objects);
  for (std::size_t i = 0; i < objects.size(); ++i) {
    grids_.push_back(upload_whole(device, *objects[i].volume, tissue, binnings[i]));
    opacities_.push_back(usual_opacity(*objects[i].volume));
    if (binnings[i] > 1) notes_.push_back(binning_note(objects[i].name, binnings[i]));
  }
}

Image Renderer::draw(const Camera& camera, std::span<const std::optional<Rigid>> poses) const {
  std::vector<RenderPass> passes;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (poses[i]) std::ranges::copy(grids_[i].passes(camera, *poses[i], opacities_[i]), std::back_inserter(passes));
  }
  if (passes.empty()) return {camera.width(), camera.height()};
  return device_.download(*device_.draw(std::move(passes)).get());
}

Image Renderer::draw(const Camera& camera, std::size_t object, const Rigid& pose) const {
  std::vector<std::optional<Rigid>> poses(object + 1);
  poses[object] = pose;
  return draw(camera, poses);
}

ColourImage Renderer::overlay(const Image& xray, const Camera& camera, const Intensity& intensity,
                              std::span<const std::optional<Rigid>> poses) const {
  std::vector<Image> drrs(poses.size());
  Image subject(camera.width(), camera.height());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (!poses[i]) continue;
    drrs[i] = draw(camera, i, *poses[i]);
    std::ranges::transform(subject.pixels, drrs[i].pixels, subject.pixels.begin(), std::plus{});
  }
  ColourImage picture = show_xray(attenuation_for(camera, xray, intensity), subject);
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (poses[i]) draw_edges(picture, drrs[i], object_colour(i));
  }
  return picture;
}

}  // namespace rayfit
