#include "core/geometry/slot.h"

namespace rayfit {

SlotOverrides with_scanner_filled_in(SlotOverrides given) {
  if (!given.scanner) return given;
  const bool is_frontal = given.scanner == SlotScanner::eos_frontal;
  given.column_direction = given.column_direction.value_or(is_frontal ? Vec3::UnitX() : Vec3::UnitY());
  given.row_direction = given.row_direction.value_or(-Vec3::UnitZ());
  given.source_to_axis_mm = given.source_to_axis_mm.value_or(is_frontal ? 987 : 918);
  given.spacing = given.spacing.value_or(SlotSpacing::equal_steps);
  return given;
}

Camera slot_camera(const Vec3& first_pixel, const Vec3& column_step, const Vec3& row_step, const Vec3& to_source,
                   int width, int height) {
  const bool is_across = std::abs(column_step.normalized().z()) > std::abs(row_step.normalized().z());
  const Vec3 on_axis = first_pixel + (is_across ? (height - 1) / 2.0 * row_step : (width - 1) / 2.0 * column_step);
  return Camera::from_detector(on_axis + to_source, first_pixel, column_step, row_step, width, height,
                               is_across ? Travel::across : Travel::down);
}

Affine source_distance_scaling(const Camera& camera, double source_to_axis_mm, double factor) {
  const Vec3 on_axis = camera.point_at(camera.middle(), source_to_axis_mm);
  const Mat3 scaling = Mat3::Identity() + (factor - 1) * camera.axis() * camera.axis().transpose();
  return Eigen::Translation3d(on_axis) * Affine(scaling) * Eigen::Translation3d(-on_axis);
}

Distortion equal_angles_distortion(const Camera& camera) {
  const int across = 1 - camera.travel_axis();
  const double rim = Distortion(camera.width(), camera.height()).radius() * camera.pixel_size(1)[across];
  // The tangent's series, which is good to 0.1 mm at the edge of a CT's fan.
  Distortion::Coefficients coefficients = Distortion::Coefficients::Zero();
  coefficients(across, across == 0 ? 6 : 9) = std::pow(rim, 2) / 3;
  coefficients(across, across == 0 ? 15 : 20) = 2 * std::pow(rim, 4) / 15;
  return {camera.width(), camera.height(), coefficients};
}

}  // namespace rayfit
