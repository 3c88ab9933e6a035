#pragma once

#include "core/case/couch_correction.h"
#include "core/case/input_hashes.h"
#include "core/case/joint_pose.h"
#include "core/io/json.h"
#include "core/registration/relative_pose.h"

namespace rayfit {

/// All that a result file tells.
struct Result {
  const Case& input;
  const LoadedCase& loaded;
  const Outcome& outcome;
  std::string device;
  std::string hardware;
  double load_seconds = 0;
  Hashes input_hashes;
  bool is_anonymous = false;  ///< see `AnonymousResult`

  [[nodiscard]] std::optional<Correction> correction(std::size_t object) const {
    return correction_of(input, loaded, outcome, object);
  }
  [[nodiscard]] std::optional<RelativePose> relative(std::size_t object) const {
    return relative_pose(loaded.scene.objects, outcome, object);
  }
  [[nodiscard]] std::vector<JointPose> joints() const {
    return joint_poses(loaded.joints, loaded.scene.objects, outcome);
  }
};

/// The result file's document, with its paths as they must read in `folder`.
Json result_json(const Result& result, const Path& folder);

/// Its `objects` and its `views` alone.
Json objects_json(const Result& result);
Json views_json(const Result& result);

/// A result's `case`, with every setting spelled out.
Json stored_case(const Case& input, const Path& folder);

/// What `rayfit info` tells.
Json info_json(const LoadedCase& loaded);

}  // namespace rayfit
