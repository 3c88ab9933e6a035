#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tracking/track.h"

namespace rayfit {

inline constexpr const char* kPending = "pending";

/// The column that only the table of a stream has: each frame's own time.
inline constexpr const char* kStreamTimeColumn = "time_stamp";

/// A row of poses.csv.
struct PoseRow {
  int frame = 0;
  std::string object;
  TrackPoint point;
  bool is_pending = false;        ///< a stopped track has not come to it; this stands in place of the verdict
  std::optional<double> seconds;  ///< as it was read
};

/// "m00,m01,...,m23", and a pose's cells under them.
std::string matrix_columns();
std::string matrix_cells(const std::optional<Rigid>& pose);

std::string pose_table_header();
std::string format_pose_row(const PoseRow& row);
/// It gives even a failed pose.
std::string format_pose_row(int frame, const ObjectOutcome& outcome);

/// A track's table has more columns: the time, the reasons, and each view's source frame and residual. Fitted
/// cameras and a deformable object's points follow.
std::string track_table_header(const TrackLayout& layout);
std::string format_track_row(const PoseRow& row, std::optional<double> seconds, std::span<const double> source_frames,
                             const TrackLayout& layout, const std::map<std::string, Vec3>& points);
/// Those of the verdict, or else one that says why there is none.
std::vector<std::string> reason_codes_of(const TrackPoint& point);
std::string seconds_cell(std::optional<double> seconds);

/// Only the columns m00 to m23 are needed.
std::vector<PoseRow> parse_pose_table(std::string_view text);

}  // namespace rayfit
