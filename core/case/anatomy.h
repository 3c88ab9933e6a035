#pragma once

#include "core/case/case.h"
#include "core/case/findings.h"

// Anatomical frames from landmarks, and the conventions of the International Society of Biomechanics. In its frames x
// points forward, y up and z to the right.
namespace rayfit {

/// How a preset reports a joint.
struct Convention {
  AxisOrder order;
  std::array<double, 3> signs;
  std::array<const char*, 3> angles;
  std::array<const char*, 3> directions;  ///< of x, y and z, with a left limb mirrored
  /// Those that its frames are built from: the parent's, and the child's.
  std::array<std::vector<std::string>, 2> landmarks;
};

const Convention& convention_of(JointPreset preset);

using NamedPoints = std::map<std::string, Vec3>;

/// With those that are derived. How well each sphere and cylinder fits joins the assumptions.
NamedPoints read_anatomical_landmarks(const AnatomicalLandmarks& entry, Findings& findings);

/// By a label in any case. Throws InputError if there is none.
Vec3 landmark_in(const NamedPoints& landmarks, const std::string& label);

/// `volume_from_anatomy` of the joint's parent, which is `end` 0, or of its child.
Rigid frame_of_landmarks(const AnatomicalLandmarks& entry, const NamedPoints& landmarks, const JointEntry& joint,
                         int end);

}  // namespace rayfit
