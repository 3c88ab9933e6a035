#pragma once

#include <array>
#include <string>
#include <vector>

namespace rayfit {

/// A rigid motion in mm, as a list of rows that acts on column vectors.
using PoseMatrix = std::array<std::array<double, 4>, 4>;

/// A DRR.
struct Radiograph {
  int width = 0;              ///< in pixels
  int height = 0;             ///< in pixels
  std::vector<float> pixels;  ///< by rows; line integrals in mm
};

/// What a view shows of one label.
struct LabelImage {
  int object = 0;    ///< whose label it is
  int value = 0;     ///< in its segmentation; 0 is all that has no label
  std::string name;  ///< the segmentation's for it, or such as "label7"
  Radiograph image;  ///< in mm
};

/// One step of a running registration.
struct Progress {
  std::string object;              ///< the name of the one that is being fitted
  std::string stage;               ///< of the search or the refinement
  double score = 0;                ///< of the best pose so far
  PoseMatrix world_from_volume{};  ///< that pose
};

/// What a registration found of one object.
struct FoundPose {
  std::string object;                ///< its name
  PoseMatrix world_from_volume{};    ///< finite and rigid whatever the verdict
  std::string verdict;               ///< "trusted", "doubtful" or "failed"
  double score = 0;                  ///< the metric on the finest level; 1 at best, but for mutual information
  std::vector<std::string> reasons;  ///< for the verdict, with what most needs attention first
};

/// What a `Registrar` found.
struct FoundPoses {
  std::vector<FoundPose> objects;  ///< in the case's order
  bool cancelled = false;          ///< the run was stopped
  std::string json;                ///< the result file's text, with paths as they read from the case's folder
};

}  // namespace rayfit
