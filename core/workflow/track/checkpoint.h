#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/stopwatch.h"
#include "core/io/output.h"
#include "core/tracking/track.h"

namespace rayfit {

/// The checkpoint of a track: records of one size, each with a checksum, that are added or cut off but never changed.
/// Any of them can be read back, so a track holds no frames in memory. docs/tracking.md gives the layout.
class Checkpoint final : public TrackSink {
 public:
  /// Keeps the whole records of an earlier run with this fingerprint. Another run's are set aside, and come back when
  /// that run does. If there are none, it begins with those that `upgraded` gives. The folder must be reserved.
  Checkpoint(const Path& file, const std::string& fingerprint, const std::function<std::string()>& upgraded,
             std::size_t objects, const TrackLayout& layout);

  [[nodiscard]] bool has_set_aside() const { return has_set_aside_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] TrackFrame read(int index) const override;
  void append(const TrackFrame& frame) override;
  /// Keeps only the first `steps`.
  void go_back_to(int steps);

 private:
  /// Returns `file`.
  Path bring_forward(const Path& file, const std::function<std::string()>& upgraded);
  [[nodiscard]] std::size_t record_bytes() const;
  [[nodiscard]] std::string record(int index) const {
    return file_.read(header_.size() + index * record_bytes(), record_bytes());
  }

  std::string header_;
  std::size_t objects_;
  TrackLayout layout_;
  std::size_t numbers_each_;
  bool has_set_aside_ = false;
  GrowingFile file_;
  int size_ = 0;
  Stopwatch since_sync_;
};

}  // namespace rayfit
