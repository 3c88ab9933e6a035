#pragma once

#include "core/registration/outcome.h"

namespace rayfit {

/// How a piece of a CT has moved against another. All is along and about the CT's axes, as the other one carries them.
struct RelativePose {
  std::string reference;
  Rigid reference_from_piece = Rigid::Identity();  ///< the identity if they lie as they did in the CT
  Vec3 centre = Vec3::Zero();                      ///< of the piece, in the CT
  Vec3 translation_mm = Vec3::Zero();              ///< of that centre
  Vec3 rotation_degrees = Vec3::Zero();            ///< a rotation vector
  // Of 95% intervals.
  Vec3 translation_half_widths_mm = Vec3::Zero();
  Vec3 rotation_half_widths_degrees = Vec3::Zero();
  Verdict verdict = Verdict::failed;  ///< the worse of the two poses'

  [[nodiscard]] std::string in_words() const;
};

/// The covariance of one object's step against another, about `centre` in the world.
struct RelativeError {
  Vec3 centre;
  Mat6 covariance;
};
/// None unless both have matched with all axes free.
std::optional<RelativeError> relative_error(std::span<const Object> objects, const Outcome& outcome, std::size_t own,
                                            std::size_t reference);

/// Against the piece of the same CT that is listed before it, if both have matched with all axes free. It needs
/// only what a result stores.
std::optional<RelativePose> relative_pose(std::span<const Object> objects, const Outcome& outcome, std::size_t piece);

}  // namespace rayfit
