#pragma once

#include "core/objective/renderer.h"
#include "core/screws/screw_body.h"
#include "core/simulation/spectrum.h"

namespace rayfit {

/// Makes X-rays of volumes, by other physics than the registration assumes: a spectrum, scatter, blur and noise.
class XraySimulator {
 public:
  /// The brightest value of an image: that of air.
  static constexpr float kWhite = 60000;

  XraySimulator(Device& device, std::span<const Object> objects);

  /// Photon counts, with bone dark. `titanium` is in the world.
  [[nodiscard]] Image expose(const Camera& camera, std::span<const std::optional<Rigid>> poses,
                             const Exposure& exposure, Random& random, std::span<const Frustum> titanium = {}) const;

 private:
  Renderer all_tissue_;
  Renderer bone_;
  std::vector<float> water_per_unit_;
};

/// A screw with a blunt tip and a head, whose shaft runs along a path.
std::array<Frustum, 3> screw_along(const Segment& path, double diameter_mm);

/// A pose whose points lie `distance_mm` from the truth's on average, off in all six axes.
Rigid perturbed_pose(const Rigid& truth, const Shape& shape, double distance_mm, Random& random);

}  // namespace rayfit
