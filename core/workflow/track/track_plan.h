#pragma once

#include "core/workflow/track/track_record.h"

namespace rayfit {

/// What a run takes over from the track that its folder holds, and what it does anew.
///
/// A frame is tracked again if the run asks for other settings or another key than it has, and also than the last run
/// of the same scope asked for. So running a command again leaves alone the frames that were re-tracked since.
class TrackPlan {
 public:
  /// `scope` has only the range and the objects.
  TrackPlan(const Path& folder, const Case& input, const LoadedCase& loaded, int frames, Scope scope);

  /// With the earlier poses.
  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] const std::string& data() const { return fingerprints_.data; }
  [[nodiscard]] std::string checkpoint_fingerprint() const;

  /// Whether a run of this scope has finished before, and asked for the same.
  [[nodiscard]] bool is_repeat() const { return is_repeat_; }
  /// Whether the earlier poses are the whole answer, since even a backward pass might undo a re-tracked frame.
  [[nodiscard]] bool keeps_all() const { return is_repeat_ && keeps_re_tracked_; }
  /// Whether the folder's table has poses that the new one will lack, and that no single run would bring back.
  [[nodiscard]] bool supersedes_table() const { return supersedes_table_; }

  /// Of the folder's table, if it is as it was written.
  [[nodiscard]] const std::optional<TrackHistory>& earlier() const { return earlier_; }
  /// Once this run has finished.
  [[nodiscard]] TrackHistory history_after(std::string table_hash) const;

 private:
  void build_on(const TrackHistory& earlier);
  /// Whether the pose stays that of another run, with that run's stamp.
  [[nodiscard]] bool is_anothers(std::size_t object, int frame) const;

  std::vector<std::string> names_;
  int frames_;
  Fingerprints fingerprints_;
  Scope scope_;
  TrackRun run_;
  std::optional<TrackHistory> earlier_;
  TrackHistory base_;  ///< the same, if the run builds on it
  bool is_repeat_ = false;
  bool keeps_re_tracked_ = false;
  bool supersedes_table_ = false;
};

}  // namespace rayfit
