#include "core/geometry/rigs.h"

#include <algorithm>
#include <cmath>

namespace rayfit {

Vec3 CArm::towards_detector() const {
  const double primary = radians(primary_degrees);
  const double secondary = radians(secondary_degrees);
  return {std::sin(primary) * std::cos(secondary), -std::cos(primary) * std::cos(secondary), std::sin(secondary)};
}

Vec3 CArm::column_direction() const {
  return {std::cos(radians(primary_degrees)), std::sin(radians(primary_degrees)), 0};
}

Vec3 CArm::row_direction() const { return column_direction().cross(towards_detector()); }

Camera CArm::camera(int width, int height, const Vec3& column_direction, const Vec3& row_direction) const {
  const Vec3 column_step = pixel_spacing_mm.x() * column_direction;
  const Vec3 row_step = pixel_spacing_mm.y() * row_direction;
  const Vec3 middle = (source_to_detector_mm - source_to_isocentre_mm) * towards_detector() -
                      central_ray_offset.x() * column_step - central_ray_offset.y() * row_step;
  return Camera::from_detector(-source_to_isocentre_mm * towards_detector(),
                               middle - (width - 1) / 2.0 * column_step - (height - 1) / 2.0 * row_step, column_step,
                               row_step, width, height);
}

Rigid TreatmentSetUp::room_from_volume() const {
  const bool feet_first = position == PatientPosition::ffs || position == PatientPosition::ffp;
  const bool prone = position == PatientPosition::hfp || position == PatientPosition::ffp;
  Mat3 couch_from_patient;
  couch_from_patient << (feet_first == prone ? 1 : -1), 0, 0, 0, 0, (feet_first ? -1 : 1), 0, (prone ? 1 : -1), 0;
  return motion_about(isocentre, rotation_from_angles({0, 0, couch_degrees}) * couch_from_patient, -isocentre);
}

CouchCorrection couch_correction(const TreatmentSetUp& plan, const Rigid& room_from_volume) {
  const Rigid room_from_couch(rotation_from_angles({0, 0, plan.couch_degrees}));
  const Rigid motion =
      room_from_couch.inverse() * plan.room_from_volume() * room_from_volume.inverse() * room_from_couch;
  const Mat3 turn = motion.linear();
  const double yaw = degrees(std::atan2(-turn(0, 1), turn(1, 1)));
  return {rotation_from_angles({0, 0, -yaw}) * motion.translation(), yaw,
          degrees(std::asin(std::clamp(turn(2, 1), -1.0, 1.0))), degrees(std::atan2(-turn(2, 0), turn(2, 2)))};
}

}  // namespace rayfit
