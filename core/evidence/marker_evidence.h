#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"
#include "core/geometry/rigid.h"

namespace rayfit {

enum class MarkerState { found, migrated, not_found, out_of_view };
template <>
struct Names<MarkerState> {
  static constexpr std::array values{"found", "migrated", "not-found", "out-of-view"};
};

struct MarkerMatch {
  std::string name;
  Vec3 place = Vec3::Zero();  ///< in the volume
  MarkerState state = MarkerState::not_found;
  Vec3 world = Vec3::Zero();                ///< where its rays meet; the pose gives what they do not
  double residual_mm = 0;                   ///< from where the markers' pose has it
  std::vector<std::optional<Vec2>> pixels;  ///< by view, as stored

  [[nodiscard]] bool is_seen() const { return state == MarkerState::found || state == MarkerState::migrated; }
};

/// The match of the bone, beside that of the markers.
struct BonyMatch {
  Rigid world_from_volume = Rigid::Identity();
  bool is_sound = false;
  Vec3 markers_off_mm = Vec3::Zero();  ///< of their centroid from where this has it, along the volume's axes
  double markers_off_degrees = 0;
};

struct MarkerEvidence {
  bool are_followed = false;
  Rigid world_from_volume = Rigid::Identity();  ///< by the markers
  std::vector<MarkerMatch> each;
  double log_odds = 0;  ///< that these spots are the markers, against chance; the logarithm is natural
  double rival_mm = 0;  ///< at the target, to the farthest other choice of spots that is not ruled out
  std::optional<BonyMatch> bone;
  bool is_continued = false;  ///< from the frame before, so that no bone was matched

  bool give_pose = false;  ///< unless they are not followed, or were not found where the bone was
};

}  // namespace rayfit
