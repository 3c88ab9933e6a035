#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/geometry/camera.h"
#include "core/image/intensity.h"
#include "core/objective/run.h"
#include "core/verdict/verdict.h"

namespace rayfit {

struct ObjectOutcome : Judgement {
  std::string name;
  Rigid world_from_volume = Rigid::Identity();
  double score = 0;  ///< under the chosen metric: the mean over the views, 1 at best but for mutual information
  Evidence evidence;
  Vec3 level_place = Vec3::Zero();        ///< the point in the world for which the levels were sized
  Rigid level_focus = Rigid::Identity();  ///< the pose around which the finest was cut out
};

/// A view as the registration ended up using it.
struct ViewOutcome {
  Camera camera;
  Intensity intensity;
};

struct Outcome {
  std::vector<ObjectOutcome> objects;
  std::vector<ViewOutcome> views;
  std::vector<std::string> notes;
  std::map<std::string, StageCost> stages;
  std::vector<Step> history;
  double seconds = 0;
  bool cancelled = false;

  [[nodiscard]] bool all_trusted() const {
    return std::ranges::all_of(objects, [](const ObjectOutcome& o) { return o.verdict == Verdict::trusted; });
  }
};

}  // namespace rayfit
