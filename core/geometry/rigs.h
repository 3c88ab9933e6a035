#pragma once

#include <optional>

#include "core/base/names.h"
#include "core/geometry/camera.h"

// The geometry of C-arms and treatment machines. docs/frames.md draws it.
namespace rayfit {

/// A C-arm about an isocentre at the origin of the patient's LPS axes.
struct CArm {
  double primary_degrees = 0;    ///< where the detector is: 0 before the chest, 90 at the patient's left
  double secondary_degrees = 0;  ///< positive towards the head
  double source_to_detector_mm = 0;
  double source_to_isocentre_mm = 0;
  Vec2 pixel_spacing_mm = Vec2::Zero();    ///< between columns, then between rows
  Vec2 central_ray_offset = Vec2::Zero();  ///< from the image's middle, in pixels

  [[nodiscard]] Vec3 towards_detector() const;
  /// Where the columns and the rows of the usual head-up image grow.
  [[nodiscard]] Vec3 column_direction() const;
  [[nodiscard]] Vec3 row_direction() const;

  [[nodiscard]] Camera camera(int width, int height) const {
    return camera(width, height, column_direction(), row_direction());
  }
  /// For an image that was flipped or turned.
  [[nodiscard]] Camera camera(int width, int height, const Vec3& column_direction, const Vec3& row_direction) const;
};

/// Those of a C-arm's numbers that are given in place of a header's.
struct CArmOverrides {
  std::optional<double> primary_degrees;
  std::optional<double> secondary_degrees;
  std::optional<double> source_to_detector_mm;
  std::optional<double> source_to_isocentre_mm;
};

enum class PatientPosition { hfs, hfp, ffs, ffp, hfdl, hfdr, ffdl, ffdr };

template <>
struct Names<PatientPosition> {
  static constexpr std::array values{"HFS", "HFP", "FFS", "FFP", "HFDL", "HFDR", "FFDL", "FFDR"};
};

/// How a plan places the patient in the IEC 61217 fixed frame.
struct TreatmentSetUp {
  Vec3 isocentre = Vec3::Zero();  ///< in the volume
  PatientPosition position = PatientPosition::hfs;
  double couch_degrees = 0;
  Vec2 planned_tilt = Vec2::Zero();  ///< the table top's pitch and roll, in degrees
  Vec2 present_tilt = Vec2::Zero();  ///< the same when the images were taken

  [[nodiscard]] Rigid room_from_volume() const;
};

/// The couch motion that brings a patient to the plan, along the couch's IEC 61217 axes.
/// It is `Rz(yaw) T(shift) Rx(pitch) Ry(roll)` about the isocentre: the top slides on the support, and so turns with
/// it.
struct CouchCorrection {
  Vec3 shift_mm = Vec3::Zero();  ///< lateral, longitudinal, vertical
  /// Changes of the couch's read-outs.
  double yaw_degrees = 0;
  double pitch_degrees = 0;
  double roll_degrees = 0;
  Vec3 left_degrees = Vec3::Zero();  ///< the yaw, pitch and roll that are still due afterwards

  [[nodiscard]] Vec6 values() const;
};

/// A couch of 3 axes only shifts, and one of 4 also turns as near to the plan as it can. Either puts the isocentre in
/// its place.
CouchCorrection couch_correction(const TreatmentSetUp& plan, const Rigid& room_from_volume, int axes = 6);

}  // namespace rayfit
