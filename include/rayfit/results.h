#pragma once

#include <array>
#include <string>
#include <vector>

namespace rayfit {

/// A rigid motion in mm, as a list of rows that acts on column vectors.
using PoseMatrix = std::array<std::array<double, 4>, 4>;

struct Radiograph {
  int width = 0;
  int height = 0;
  std::vector<float> pixels;  ///< by rows; line integrals in mm
};

struct Progress {
  std::string object;
  std::string stage;
  double score = 0;
  PoseMatrix world_from_volume{};
};

struct FoundPose {
  std::string object;
  PoseMatrix world_from_volume{};
  std::string verdict;  ///< "trusted", "doubtful" or "failed"
  double score = 0;
  std::vector<std::string> reasons;
};

struct FoundPoses {
  std::vector<FoundPose> objects;
  bool cancelled = false;
  std::string json;  ///< the result file's text, with paths as they read from the case's folder
};

}  // namespace rayfit
