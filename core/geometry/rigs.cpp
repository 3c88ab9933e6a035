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

namespace {

Mat3 yawed(double degrees) { return rotation_from_angles({0, 0, degrees}); }
Mat3 tilted(const Vec2& tilt) {
  return rotation_from_angles({tilt.x(), 0, 0}) * rotation_from_angles({0, tilt.y(), 0});
}

/// Yaw, pitch and roll.
Vec3 couch_angles(const Mat3& turn) {
  return degrees(1) * Vec3(std::atan2(-turn(0, 1), turn(1, 1)), std::asin(std::clamp(turn(2, 1), -1.0, 1.0)),
                           std::atan2(-turn(2, 0), turn(2, 2)));
}

Mat3 top_from_patient(PatientPosition position) {
  // Where the patient's left side points, in the order of the positions.
  const std::array<Vec3, 8> lefts{
      {{1, 0, 0}, {-1, 0, 0}, {-1, 0, 0}, {1, 0, 0}, {0, 0, -1}, {0, 0, 1}, {0, 0, -1}, {0, 0, 1}}};
  const Vec3& left = lefts[static_cast<int>(position)];
  const Vec3 head(0, name_of(position).starts_with('H') ? 1 : -1, 0);
  Mat3 axes;
  axes << left, head.cross(left), head;
  return axes;
}

}  // namespace

Rigid TreatmentSetUp::room_from_volume() const {
  return motion_about(isocentre, yawed(couch_degrees) * tilted(planned_tilt) * top_from_patient(position), -isocentre);
}

Vec6 CouchCorrection::values() const {
  return (Vec6() << shift_mm, yaw_degrees, pitch_degrees, roll_degrees).finished();
}

CouchCorrection couch_correction(const TreatmentSetUp& plan, const Rigid& room_from_volume, int axes) {
  const Mat3 room_from_support = yawed(plan.couch_degrees);
  const Mat3 due = room_from_support.transpose() * plan.room_from_volume().linear() *
                   room_from_volume.linear().transpose() * room_from_support;
  Vec3 turns = couch_angles(due * tilted(plan.present_tilt)) - Vec3(0, plan.present_tilt.x(), plan.present_tilt.y());
  if (axes < 6) turns = {axes == 4 ? degrees(std::atan2(due(1, 0) - due(0, 1), due(0, 0) + due(1, 1))) : 0, 0, 0};
  const Mat3 made = axes < 6 ? yawed(turns[0]) : due;
  const Vec3 off_isocentre = room_from_support.transpose() * (room_from_volume * plan.isocentre);
  return {-yawed(-turns[0]) * made * off_isocentre, turns[0], turns[1], turns[2], couch_angles(due * made.transpose())};
}

}  // namespace rayfit
