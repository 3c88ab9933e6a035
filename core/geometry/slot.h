#pragma once

#include "core/geometry/camera.h"
#include "core/geometry/distortion.h"

// Scanners whose source travels along an axis: a CT's scout views, and EOS. docs/scouts.md explains them.
namespace rayfit {

/// How the pixels across a fan lie.
enum class SlotSpacing { equal_steps, equal_angles };
template <>
struct Names<SlotSpacing> {
  static constexpr std::array values{"equal-steps", "equal-angles"};
};

enum class SlotScanner { eos_frontal, eos_lateral };
template <>
struct Names<SlotScanner> {
  static constexpr std::array values{"eos-frontal", "eos-lateral"};
};

/// Those of a slot scanner's numbers that are given in place of a header's or a named scanner's.
struct SlotOverrides {
  std::optional<SlotScanner> scanner;
  std::optional<Vec3> first_pixel;
  std::optional<Vec3> column_direction;
  std::optional<Vec3> row_direction;
  std::optional<Vec3> towards_source;
  std::optional<double> source_to_axis_mm;
  std::optional<SlotSpacing> spacing;
  std::optional<Vec3> axis_point;
};

/// The width and height of EOS's pixels on the plane through its axis.
inline constexpr double kEosPixelMm = 0.179363;

/// The overrides, with what they leave out taken from the scanner that they name, if any.
SlotOverrides with_scanner_filled_in(SlotOverrides given);

/// What a slot camera's matrix does not say.
struct SlotGeometry {
  double source_to_axis_mm = 0;
  SlotSpacing spacing = SlotSpacing::equal_steps;
  // What no input has said, and so is for the images to tell.
  bool fits_side = false;
  bool fits_spacing = false;
  bool fits_distance = false;
  bool is_fitted = false;

  [[nodiscard]] bool is_settled() const { return is_fitted || !(fits_side || fits_spacing || fits_distance); }
};

/// From the image as it lies on the plane through the axis, which runs along the step that is nearer to z.
/// `to_source` leads from the middle of each line to its source.
Camera slot_camera(const Vec3& first_pixel, const Vec3& column_step, const Vec3& row_step, const Vec3& to_source,
                   int width, int height);

/// Takes a slot camera to one with the same image of the plane through the axis, whose source is `factor` times as far
/// from that. A negative factor puts it on the other side.
Affine source_distance_scaling(const Camera& camera, double source_to_axis_mm, double factor);

/// Takes pixels at equal angles across the fan to the camera's, which are as wide in the middle.
Distortion equal_angles_distortion(const Camera& camera);

}  // namespace rayfit
