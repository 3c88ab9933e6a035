#pragma once

#include "core/studies/journal.h"
#include "core/studies/track_outputs.h"
#include "core/studies/track_record.h"
#include "core/tracking/tracker.h"

namespace rayfit {

/// It carries on from an earlier run with this fingerprint or, for a whole track, from one of release 0.1.
Journal open_checkpoint(const Case& input, const Path& folder, const std::string& fingerprint, bool is_whole = true);

/// One for each camera that would fit a finished track better at another frame offset.
Warnings offset_warnings(const Track& track, const Case& input, const LoadedCase& loaded, const FrameSource& frames,
                         const std::function<Engine&()>& engine);

/// Goes back to the first step whose frame could not be read then, and can be now.
void retry_unread_frames(const Schedule& schedule, const FrameSource& frames, Journal& journal);

/// A case's track in its output folder, where it carries on from earlier runs.
class TrackRun {
 public:
  /// Reads the case, and refuses what could not be written. `objects` are the names of those to track; none means all.
  TrackRun(Case input, const Path& folder, const OutputOptions& options, std::span<const std::string> objects,
           VolumeCache& volumes);

  [[nodiscard]] const LoadedCase& loaded() const { return loaded_; }
  [[nodiscard]] const CaseFrames& frames() const { return frames_; }
  [[nodiscard]] const TrackOutputs& outputs() const { return outputs_; }
  [[nodiscard]] const Journal& journal() const { return journal_; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] Track track() const { return schedule_.track(journal_); }

  struct Summary {
    Path folder;  ///< see `TrackOutputs::write`
    std::vector<Tally> tallies;
    Warnings warnings;  ///< those that only the finished track gives
    std::map<std::string, double> seconds_by_stage;
  };
  /// Does what is left, and writes the outputs.
  Summary run(const std::function<Engine&()>& engine, const TrackControl& control);

 private:
  [[nodiscard]] Scope scope_of(std::span<const std::string> objects);
  void set_table_aside();
  [[nodiscard]] std::vector<std::map<int, std::string>> stamps() const;
  [[nodiscard]] std::string checkpoint_fingerprint() const;

  [[nodiscard]] std::vector<Tally> tallies() const;

  Case input_;
  Path folder_;
  LoadedCase loaded_;
  CaseFrames frames_;
  TrackOutputs outputs_;
  Fingerprints fingerprints_;
  EarlierTrack earlier_;  ///< its frames go to the schedule
  Schedule schedule_;
  Journal journal_;
};

}  // namespace rayfit
