#pragma once

#include "core/backend/ray.h"
#include "core/backend/target.h"

namespace rayfit {

/// One DRR to score. The shot's window is made of whole patches of the target.
struct Task {
  Shot shot;
  int comparison;  ///< its place among the batch's
};

/// A shot's window once it is cast, with all that a metric compares it to.
struct CastWindow {
  const Shot& shot;
  Size3 size;           ///< of the volume, in marching order
  const float* planes;  ///< each of the window's size; see `RayPlane`
  TargetView target;
  const float* background;  ///< a DRR of the other objects, of the size of the target's image; or null
  float floor;              ///< the energy below which a patch of the DRR is as good as empty

  [[nodiscard]] RAYFIT_HOST_DEVICE int columns() const { return patches_across(shot.width); }
  [[nodiscard]] RAYFIT_HOST_DEVICE int patches() const { return columns() * patches_across(shot.height); }
};

/// One patch of a window. Its pixels count from its border.
class WindowPatch {
 public:
  RAYFIT_HOST_DEVICE WindowPatch(const CastWindow& window, int index)
      : window_(window), left_(kPatch * (index % window.columns())), top_(kPatch * (index / window.columns())) {}

  [[nodiscard]] RAYFIT_HOST_DEVICE float left() const { return static_cast<float>(left_); }
  [[nodiscard]] RAYFIT_HOST_DEVICE float top() const { return static_cast<float>(top_); }
  /// 0 if the patch takes no part.
  [[nodiscard]] RAYFIT_HOST_DEVICE float gain() const { return window_.target.gain(target_x(), target_y()); }
  [[nodiscard]] RAYFIT_HOST_DEVICE PatchVector<float> target() const {
    return window_.target.patch(target_x(), target_y());
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE float target_value(int x, int y) const {
    return window_.target.value(target_x() + x - 1, target_y() + y - 1);
  }

  [[nodiscard]] RAYFIT_HOST_DEVICE const float* corner(int plane) const {
    return window_.planes + (plane * window_.shot.height + top_) * window_.shot.width + left_;
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE float at(int plane, int x, int y) const {
    return corner(plane)[y * window_.shot.width + x];
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE Block<float> block(int plane) const {
    return load_block(corner(plane), window_.shot.width);
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE Block<float> background() const {
    if (window_.background == nullptr) return {};
    const int stride = pixels_across(window_.target.columns);
    return load_block(window_.background + target_y() * stride + target_x(), stride);
  }

 private:
  [[nodiscard]] RAYFIT_HOST_DEVICE int target_x() const { return window_.shot.left + left_; }
  [[nodiscard]] RAYFIT_HOST_DEVICE int target_y() const { return window_.shot.top + top_; }

  const CastWindow& window_;
  int left_;
  int top_;
};

}  // namespace rayfit
