#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"
#include "core/geometry/camera.h"
#include "core/image/intensity.h"

namespace rayfit {

enum class Verdict { trusted, doubtful, failed };

template <>
struct Names<Verdict> {
  static constexpr std::array values{"trusted", "doubtful", "failed"};
};

/// Another pose that fits nearly as well, or better.
struct Rival {
  Rigid world_from_volume = Rigid::Identity();
  double relative_score = 0;  ///< its score over the result's
  double distance_mm = 0;
  double degrees = 0;
};

/// Half-widths of 95% intervals along and about the world's axes.
struct Uncertainty {
  Vec3 centre = Vec3::Zero();  ///< the point, in the world, whose shift is meant and about which the turns are
  Vec3 shift_mm = Vec3::Zero();
  Vec3 rotation_degrees = Vec3::Zero();
  /// Along the first view's beam, and the worst direction across it.
  double depth_mm = 0;
  double across_mm = 0;
  double worst_degrees = 0;  ///< about the least certain axis
};

struct ViewEvidence {
  double match = 0;         ///< the share of the DRR's edges that the X-ray bears out
  double significance = 0;  ///< the score in standard deviations of chance
  double coverage = 0;      ///< patches with edges in both pictures
  double pull_mm = 0;       ///< how far this view alone would move the object across its beam
  double pull_gain = 0;     ///< and by what share its score would rise
};

/// What a verdict rests on.
struct Evidence {
  double match = 0;
  double significance = 0;
  double rival_ratio = 0;   ///< the best distinct rival's score over the result's
  double mirror_ratio = 0;  ///< the same for the volume's mirror image
  double pixel_mm = 0;      ///< at the object, on the level where these were measured
  std::vector<ViewEvidence> views;
};

struct ObjectOutcome {
  std::string name;
  Rigid world_from_volume = Rigid::Identity();
  Verdict verdict = Verdict::failed;
  double score = 0;  ///< under the chosen metric: the mean over the views, 1 at best but for mutual information
  std::vector<std::string> reasons;
  std::vector<Rival> rivals;
  std::optional<Uncertainty> uncertainty;
  Evidence evidence;
  Vec3 level_place = Vec3::Zero();        ///< the point in the world for which the levels were sized
  Rigid level_focus = Rigid::Identity();  ///< the pose around which the finest was cut out
};

struct StageCost {
  std::int64_t evaluations = 0;  ///< poses scored or scanned
  double seconds = 0;
};

/// One point of the convergence curve.
struct Step {
  int object = 0;
  std::string stage;
  int level = 0;  ///< 0 is the coarsest
  double score = 0;
  Rigid world_from_volume = Rigid::Identity();
  std::int64_t evaluations = 0;
  double seconds = 0;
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
