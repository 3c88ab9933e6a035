#pragma once

#include "core/case/views.h"
#include "core/geometry/landmarks.h"

namespace rayfit {

/// Points in a volume's frame, by their labels.
std::map<std::string, Vec3> read_points(const PointsEntry<Vec3>& entry, Warnings& warnings);

/// The pose from an object's `landmarks`: points in the volume and in the views, paired by label.
LandmarkPose pose_from_landmarks(const LandmarksEntry& landmarks, const std::vector<LoadedView>& views,
                                 Warnings& warnings);

}  // namespace rayfit
