#pragma once

#include <span>
#include <vector>

#include "core/base/image.h"
#include "core/geometry/rigid.h"

namespace rayfit {

/// A small round patch that is brighter or darker than what is around it.
struct Spot {
  Vec2 pixel;
  double contrast = 0;
};

/// The spots whose radius is near `radius_pixels`, strongest first.
std::vector<Spot> find_spots(const Image& image, double radius_pixels, bool are_bright);

/// The radii worth trying in an image, each within reach of the next.
std::vector<double> spot_radii(const Image& image);

/// Finds spots by their place.
class SpotIndex {
 public:
  /// It borrows the spots.
  explicit SpotIndex(std::span<const Spot> spots);

  /// The indices of those within `reach`, nearest first.
  [[nodiscard]] std::vector<int> near(const Vec2& pixel, double reach) const;

 private:
  std::span<const Spot> spots_;
  std::vector<int> by_column_;
};

}  // namespace rayfit
