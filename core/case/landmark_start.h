#pragma once

#include "core/case/views.h"
#include "core/geometry/landmarks.h"

namespace rayfit {

/// The pose from an object's `landmarks`: points in the volume and in the views, paired by label.
LandmarkPose start_from_landmarks(const LandmarksEntry& landmarks, const std::vector<LoadedView>& views,
                                  Warnings& warnings);

}  // namespace rayfit
