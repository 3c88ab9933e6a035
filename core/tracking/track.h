#pragma once

#include <optional>
#include <vector>

#include "core/registration/outcome.h"

namespace rayfit {

/// How one object stands in one frame.
struct TrackPoint {
  Verdict verdict = Verdict::failed;  ///< failed: it is lost
  bool is_tried = false;
  std::optional<Rigid> pose;  ///< where it is or, while it is lost, where it was last seen
  double score = 0;
  double uncertainty_mm = 0;  ///< the largest 95% half-widths; 0 if not known
  double uncertainty_degrees = 0;
  bool is_unread = false;  ///< its frame could not be read, which may pass

  [[nodiscard]] std::optional<Rigid> seen() const { return verdict == Verdict::failed ? std::nullopt : pose; }
};

inline TrackPoint track_point(const ObjectOutcome& found) {
  const Uncertainty within = found.evidence.uncertainty.value_or(Uncertainty{});
  return {found.verdict,       true, found.world_from_volume, found.score, std::max(within.across_mm, within.depth_mm),
          within.worst_degrees};
}

using TrackFrame = std::vector<TrackPoint>;

/// Where a track's steps go. Each holds one frame as it then stood.
class TrackSink {
 public:
  TrackSink() = default;
  TrackSink(const TrackSink&) = delete;
  TrackSink& operator=(const TrackSink&) = delete;
  virtual ~TrackSink() = default;

  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual TrackFrame read(int step) const = 0;
  virtual void append(const TrackFrame& frame) = 0;
};

class TrackInMemory final : public TrackSink {
 public:
  [[nodiscard]] int size() const override { return static_cast<int>(steps_.size()); }
  [[nodiscard]] TrackFrame read(int step) const override { return steps_[step]; }
  void append(const TrackFrame& frame) override { steps_.push_back(frame); }

 private:
  std::vector<TrackFrame> steps_;
};

}  // namespace rayfit
