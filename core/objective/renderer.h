#pragma once

#include <span>
#include <vector>

#include "core/objective/model.h"
#include "core/scene/scene.h"

namespace rayfit {

/// The same field in at most `longest_side` pixels across, and at most `most_enlarged` times as many as it has.
Camera camera_within(const Camera& camera, int longest_side, double most_enlarged = 1);

/// An X-ray's attenuation in the camera's number of pixels.
Image attenuation_for(const Camera& camera, const Image& xray, const Intensity& intensity);

/// Draws whole volumes as they are: a pixel is the line integral of attenuation from the source, in mm.
/// Metal is drawn at its usual opacity.
class Renderer {
 public:
  Renderer(Device& device, std::span<const Object> objects, Tissue tissue);

  /// The sum of the objects that have a pose.
  [[nodiscard]] Image draw(const Camera& camera, std::span<const std::optional<Rigid>> poses) const;
  [[nodiscard]] Image draw(const Camera& camera, std::size_t object, const Rigid& pose) const;

  /// The X-ray, in the camera's number of pixels, with the edges of each object that has a pose.
  [[nodiscard]] ColourImage overlay(const Image& xray, const Camera& camera, const Intensity& intensity,
                                    std::span<const std::optional<Rigid>> poses) const;

  /// Says which volumes had to shrink to fit the device.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  Device& device_;
  std::vector<Grid> grids_;
  std::vector<float> opacities_;
  std::vector<std::string> notes_;
};

}  // namespace rayfit
