#pragma once

#include "core/scene/scene.h"

namespace rayfit {

/// How a screw lies against the surface of its bone, in the volume's frame.
struct Breach {
  /// By which it stands out of the bone where it does so most. If it is negative, the screw stays that far within.
  double depth_mm = 0;
  // The depth lies between these 95% of the time.
  double least_mm = 0;
  double most_mm = 0;
  Vec3 place = Vec3::Zero();     ///< on the screw
  Vec3 outwards = Vec3::Zero();  ///< from the bone there

  /// By Gertzbein and Robbins: A for none, then B under 2 mm, C under 4, D under 6, and E.
  static char grade_of(double depth_mm);
  [[nodiscard]] char grade() const { return grade_of(depth_mm); }
  /// Each that the bound allows, such as "AB".
  [[nodiscard]] std::string possible_grades() const;
  /// The patient's: left, right, anterior, posterior, superior or inferior.
  [[nodiscard]] const char* side() const;
};

/// The bone around a screw.
class BoneAround {
 public:
  /// A segmented bone is what its label or its mesh holds. In any other CT, bone is told by its Hounsfield units.
  BoneAround(const Object& object, const Segment& shaft, double radius_mm);

  /// Where the axis first enters bone for a diameter or more, in mm from the shaft's base. To graze a process is no
  /// entry.
  [[nodiscard]] std::optional<double> entry_mm() const;
  /// Of the screw from `first_mm` to its tip. Its bounds cover only what the CT leaves open of the surface.
  [[nodiscard]] Breach breach(std::span<const ProfileKnot> profile, double first_mm) const;

 private:
  [[nodiscard]] double depth_at(const Vec3& point, std::size_t surface) const;
  [[nodiscard]] double depth_at(const Vec3& point) const;

  Segment shaft_;
  double radius_mm_;
  double step_mm_ = 0.6;
  double voxel_mm_ = 0;
  Size3 size_{};
  Affine volume_from_node_;
  Affine node_from_volume_;
  /// Signed distances in mm, positive outside: to the widest and the narrowest surface that the CT allows.
  std::vector<std::vector<float>> surfaces_;
};

/// Whether a screw's cortex is told by Hounsfield units, and not by a segmentation.
bool has_unsegmented_bone(const Object& object);

}  // namespace rayfit
