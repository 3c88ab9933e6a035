#pragma once

#include "core/base/image.h"
#include "core/geometry/distortion.h"

namespace rayfit {

/// Corrects any number of images that share a distortion.
class Undistortion {
 public:
  explicit Undistortion(const Distortion& distortion);

  /// By cubic interpolation. Beyond the stored image, its edge is repeated.
  [[nodiscard]] Image apply(const Image& stored) const;
  /// 1 where a corrected pixel comes from within the stored image, and from within `stored_mask` if there is one.
  [[nodiscard]] Image coverage(const Image* stored_mask) const;

 private:
  Raster<Eigen::Vector2f> sources_;
};

}  // namespace rayfit
