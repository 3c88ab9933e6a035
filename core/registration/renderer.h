#pragma once

#include <span>
#include <vector>

#include "core/registration/model.h"
#include "core/registration/outcome.h"
#include "core/registration/scene.h"

namespace rayfit {

/// The same field in at most `longest_side` pixels across, and at most `most_enlarged` times as many as it has.
Camera camera_within(const Camera& camera, int longest_side, double most_enlarged = 1);

/// Draws whole volumes as they are: a pixel is the line integral of attenuation from the source, in mm.
class Renderer {
 public:
  Renderer(Device& device, std::span<const Object> objects, Tissue tissue);

  /// Begins the sum of the objects that have a pose. `image` is complete once the device has finished.
  void begin(const Camera& camera, std::span<const std::optional<Rigid>> poses, Image& image) const;
  [[nodiscard]] Image draw(const Camera& camera, std::span<const std::optional<Rigid>> poses) const;
  [[nodiscard]] Image draw(const Camera& camera, std::size_t object, const Rigid& pose) const;

  /// The view's X-ray, at most `longest_side` pixels across, with the edges of each object that has a pose.
  [[nodiscard]] ColourImage overlay(const Image& xray, const ViewOutcome& view,
                                    std::span<const std::optional<Rigid>> poses, int longest_side) const;

  /// Says which volumes had to shrink to fit the device.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  Device& device_;
  std::vector<Grid> grids_;
  std::vector<std::string> notes_;
};

}  // namespace rayfit
