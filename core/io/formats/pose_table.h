#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tracking/track.h"

namespace rayfit {

inline constexpr const char* kPending = "pending";

/// A row of poses.csv.
struct PoseRow {
  int frame = 0;
  std::string object;
  Verdict verdict = Verdict::failed;
  std::optional<Rigid> world_from_volume;  ///< none where the object is lost
  double score = 0;
  double uncertainty_mm = 0;  ///< the largest 95% half-widths; 0 if not known
  double uncertainty_degrees = 0;
  bool is_pending = false;  ///< a stopped track has not come to it; this stands in place of the verdict
};

PoseRow pose_row(int frame, const ObjectOutcome& outcome);
PoseRow pose_row(int frame, const std::string& object, const TrackPoint& point);

/// "m00,m01,...,m23", and a pose's cells under them.
std::string matrix_columns();
std::string matrix_cells(const std::optional<Rigid>& pose);

std::string pose_table_header();
std::string format_pose_row(const PoseRow& row);
/// Only the columns m00 to m23 are needed.
std::vector<PoseRow> parse_pose_table(std::string_view text);

}  // namespace rayfit
