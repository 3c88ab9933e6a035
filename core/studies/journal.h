#pragma once

#include <string>
#include <vector>

#include "core/base/stopwatch.h"
#include "core/io/formats/pose_table.h"
#include "core/io/output.h"
#include "core/registration/outcome.h"

namespace rayfit {

/// How one object stands in one frame.
struct TrackPoint {
  Verdict verdict = Verdict::failed;  ///< failed: it is lost
  bool is_tried = false;
  std::optional<Rigid> pose;  ///< where it is or, while it is lost, where it was last seen
  double score = 0;
  double uncertainty_mm = 0;
  double uncertainty_degrees = 0;

  [[nodiscard]] std::optional<Rigid> seen() const { return verdict == Verdict::failed ? std::nullopt : pose; }
};

TrackPoint track_point(const ObjectOutcome& found);
PoseRow pose_row(int frame, const std::string& object, const TrackPoint& point);

using TrackFrame = std::vector<TrackPoint>;

/// The checkpoint of a track: records of one size, each with a checksum, that are only ever added. Any of them can be
/// read back, so a track holds no frames in memory. docs/tracking.md gives the layout.
class Journal {
 public:
  /// Keeps the whole records of an earlier run with this fingerprint. Another run's are set aside, and come back when
  /// that run does.
  Journal(const Path& file, const std::string& fingerprint, std::size_t objects);

  [[nodiscard]] bool has_set_aside() const { return has_set_aside_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] TrackFrame read(int index) const;
  void append(const TrackFrame& frame);

 private:
  [[nodiscard]] std::string read_bytes(std::size_t offset, std::size_t count) const;
  [[nodiscard]] std::size_t record_bytes() const;
  [[nodiscard]] std::string record(int index) const {
    return read_bytes(header_.size() + index * record_bytes(), record_bytes());
  }

  Path path_;
  std::string header_;
  std::size_t objects_;
  LockedFile file_;
  int size_ = 0;
  bool has_set_aside_ = false;
  Stopwatch since_sync_;
};

}  // namespace rayfit
