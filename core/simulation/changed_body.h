#pragma once

#include "core/image/survey.h"

namespace rayfit {

/// How a patient differs from the CT when the X-rays are taken. All is in the CT's frame, which must be LPS.
struct BodyChange {
  Vec3 centre = Vec3::Zero();  ///< of the bend and of the surgery
  Vec3 bend = Vec3::Zero();    ///< the rotation vector from the part below the centre to the part above
  double bend_length_mm = 50;  ///< to each side, over which most of it happens
  Vec3 breath = Vec3::Zero();  ///< the move of all that is far from the spine
  Vec2 spine = Vec2::Zero();
  Vec3 slip = Vec3::Zero();  ///< the move of a ball of tissue
  Vec3 slip_centre = Vec3::Zero();
  double slip_radius_mm = 0;
  double resection_mm = 0;         ///< the radius within which bone is cut away. With any, screws and rods come too
  Mat3 soft_waves = Mat3::Zero();  ///< each row is the wave vector of the soft tissue's move along one axis

  /// From a place in the patient to the place in the CT that is there now.
  [[nodiscard]] Vec3 in_volume(const Vec3& in_patient) const;
  [[nodiscard]] Vec3 in_patient(const Vec3& in_volume) const;
};

/// The line through the bone at the back of the body's middle, which runs along z.
Vec2 spine_of(const Shape& shape);

/// The patient, on the grid of the CT, which must be in Hounsfield units.
Volume changed_body(const Volume& ct, const BodyChange& change);

}  // namespace rayfit
