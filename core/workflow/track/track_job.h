#pragma once

#include "core/tracking/tracker.h"
#include "core/workflow/track/checkpoint.h"
#include "core/workflow/track/track_outputs.h"
#include "core/workflow/track/track_plan.h"

namespace rayfit {

struct TrackRequest {
  Path folder;  ///< with none, the track stays in memory
  OutputOptions options;
  std::vector<std::string> objects;  ///< to track, while the folder's poses of the others stay; none means all
};

/// Tracks a case. In a folder, it carries on from earlier runs.
class TrackJob {
 public:
  /// Reads the case, and refuses what could not be written.
  TrackJob(Case input, TrackRequest request, VolumeCache& volumes);
  /// In memory, of a case that has been read, and with any scope.
  TrackJob(Case input, LoadedCase loaded, Scope scope);

  [[nodiscard]] const LoadedCase& loaded() const { return loaded_; }
  [[nodiscard]] FrameRange range() const { return frames_.range(); }
  [[nodiscard]] const CaseFrames& frames() const { return frames_; }
  [[nodiscard]] int steps_done() const { return plan_ && plan_->keeps_all() ? schedule_->steps() : sink().size(); }
  /// Whether another run's checkpoint had to make way.
  [[nodiscard]] bool has_set_aside() const { return checkpoint_ && checkpoint_->has_set_aside(); }
  /// Whether this very run has been done in the folder before, so that nothing is left to track.
  [[nodiscard]] bool is_repeat() const { return plan_ && plan_->is_repeat(); }
  /// As far as it has come. It reads from this job.
  [[nodiscard]] Track track() const;

  struct Summary {
    Path table;                  ///< where poses.csv went
    std::vector<Tally> tallies;  ///< as the files have the poses, and so after any smoothing
    Warnings warnings;           ///< those that only the finished track and its files give
    std::map<std::string, double> seconds_by_stage;
    bool is_stopped = false;
    Measures measures;  ///< only with a folder
  };

  /// Does what is left, and writes the files together, and then the movie. If a camera would fit better at
  /// another frame offset it warns, and doubts the poses that this would move, unless that check is to be spared.
  Summary run(const EngineSource& engine, const TrackControl& control, bool checks_synchrony = true);

 private:
  void open_folder(const TrackRequest& request, Scope scope);
  [[nodiscard]] const TrackSink& sink() const {
    return checkpoint_ ? static_cast<const TrackSink&>(*checkpoint_) : in_memory_;
  }

  [[nodiscard]] Track as_tracked() const;
  [[nodiscard]] Extent extent() const;
  /// Returns the new table's history, unless the track was stopped.
  std::optional<TrackHistory> write_files(Summary& summary);

  Case input_;
  Path folder_;
  LoadedCase loaded_;
  CaseFrames frames_;
  std::unique_ptr<Schedule> schedule_;
  TrackInMemory in_memory_;
  int frames_out_of_step_ = 0;
  // Only with a folder:
  std::unique_ptr<Outputs> outputs_;
  std::unique_ptr<TrackOutputs> files_;
  std::unique_ptr<TrackPlan> plan_;
  std::unique_ptr<Checkpoint> checkpoint_;
};

/// It carries on from an earlier run with this fingerprint or, for a whole track, from one of an earlier version.
std::unique_ptr<Checkpoint> open_checkpoint(const Case& input, const TrackLayout& layout, const Path& folder,
                                            const std::string& fingerprint, bool is_whole = true);

/// Goes back to the first step whose frame could not be read then, and can be now.
void retry_unread_frames(const Schedule& schedule, const FrameSource& frames, Checkpoint& checkpoint);

}  // namespace rayfit
