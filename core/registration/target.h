#pragma once

#include "core/backend/metric.h"
#include "core/image/image.h"

namespace rayfit {

enum class TargetUse {
  scoring,
  scanning,        ///< it has gains for patches off the grid too, and counts straight edges less
  scanning_faint,  ///< and the strongest edges as well, which in a thick body are never bone
};

/// The planes that the metrics read of one X-ray at one level.
class Target {
 public:
  Target() = default;
  /// `attenuation` and the optional `mask` have `pixels_across` whole patches each way.
  Target(Image attenuation, const Image& mask, TargetUse use);

  /// `background` is empty, or of the size that `attenuation` had.
  [[nodiscard]] TargetView view(const Image& background = {}) const;
  /// The X-ray as it was given, but scaled to about 0..1.
  [[nodiscard]] const Image& picture() const { return picture_; }

 private:
  [[nodiscard]] float gain_at(int x, int y, TargetUse use) const;

  Image picture_;
  Image value_;
  Image gradient_x_;
  Image gradient_y_;
  Image patch_gain_;
  float floor_ = 0;
};

}  // namespace rayfit
