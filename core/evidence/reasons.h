#pragma once

#include <string>

#include "core/base/names.h"

namespace rayfit {

/// Programs rely on these, so a code keeps its spelling and its meaning for good. docs/verdict.md lists them.
/// Checkpoints store their places, so new ones go at the end.
enum class ReasonCode {
  checks_passed,
  weak_depth,
  empty_volume,
  blank_picture,
  no_match,
  weak_match,
  weak_view,
  views_disagree,
  close_rival,
  close_mirror_image,
  mirrored,
  loose_optimum,
  not_converged,
  on_bound,
  locked_axes,
  camera_on_bound,
  same_bone,
  stopped,
  out_of_time,
  search_left_out,
  local_search,
  wrong_units,
  start_outside_beam,
  inverted_polarity,
  mirrored_view,
  inputs_conflict,
  far_from_plan,
  parts_move,
  parts_move_elsewhere,
  camera_far_off,
  cameras_fitted,
  front_or_back,
  held_by_whole,
  moved_by_smoothing,
  left_the_track,
  twin_pose,
  symmetric,
  by_hand,
  not_registered,
  inputs_changed,
  points_follow,
  repeated_frame,
  still_searching,
  not_found,
  bone_not_trusted,
  other_length,
  on_markers,
  marker_not_found,
  marker_migrated,
  markers_disagree,
};

template <>
struct Names<ReasonCode> {
  static constexpr std::array values{"checks-passed",
                                     "weak-depth",
                                     "empty-volume",
                                     "blank-picture",
                                     "no-match",
                                     "weak-match",
                                     "weak-view",
                                     "views-disagree",
                                     "close-rival",
                                     "close-mirror-image",
                                     "mirrored",
                                     "loose-optimum",
                                     "not-converged",
                                     "on-bound",
                                     "locked-axes",
                                     "camera-on-bound",
                                     "same-bone",
                                     "stopped",
                                     "out-of-time",
                                     "search-left-out",
                                     "local-search",
                                     "wrong-units",
                                     "start-outside-beam",
                                     "inverted-polarity",
                                     "mirrored-view",
                                     "inputs-conflict",
                                     "far-from-plan",
                                     "parts-move",
                                     "parts-move-elsewhere",
                                     "camera-far-off",
                                     "cameras-fitted",
                                     "front-or-back",
                                     "held-by-whole",
                                     "moved-by-smoothing",
                                     "left-the-track",
                                     "twin-pose",
                                     "symmetric",
                                     "by-hand",
                                     "not-registered",
                                     "inputs-changed",
                                     "points-follow",
                                     "repeated-frame",
                                     "still-searching",
                                     "not-found",
                                     "bone-not-trusted",
                                     "other-length",
                                     "on-markers",
                                     "marker-not-found",
                                     "marker-migrated",
                                     "markers-disagree"};
};

struct Reason {
  ReasonCode code = ReasonCode::checks_passed;
  std::string text;  ///< for people; it may be worded otherwise in another release
};

}  // namespace rayfit
