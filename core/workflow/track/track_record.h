#pragma once

#include "core/io/json.h"
#include "core/tracking/schedule.h"
#include "core/workflow/track/case_track.h"

// track.json says what a folder's poses.csv was made from, so that a later run can build on it.
namespace rayfit {

/// Hashes of what bears on a track's poses. Defaults are left out, so a new setting orphans no checkpoint.
struct Fingerprints {
  /// `doubts` are those about the inputs, which every verdict takes in.
  explicit Fingerprints(const Case& input, std::span<const Reason> doubts = {});

  std::string data;      ///< the objects, the views and any priors
  std::string settings;  ///< with the objects' initial poses
  std::string all;       ///< with the key frames and the range
};

/// Of the frames in which one object was to be tracked.
struct Tally {
  std::string object;
  std::array<int, 3> frames{};  ///< by verdict

  [[nodiscard]] std::string describe() const;
  [[nodiscard]] Verdict worst() const {
    return frames[2] > 0 ? Verdict::failed : frames[1] > 0 ? Verdict::doubtful : Verdict::trusted;
  }
};

/// Of the objects and frames in the scope.
std::vector<Tally> tallies_of(const Track& track, const Scene& scene, const Scope& scope);

/// For each object and frame, a hash of the settings and of any key with which it is tracked there.
class FrameStamps {
 public:
  FrameStamps() = default;
  FrameStamps(std::size_t objects, int frames, const std::function<std::string(std::size_t object, int frame)>& stamp);
  explicit FrameStamps(const JsonValue& stored);

  [[nodiscard]] std::size_t objects() const { return changes_.size(); }
  [[nodiscard]] const std::string& at(std::size_t object, int frame) const {
    return std::prev(changes_[object].upper_bound(frame))->second;
  }
  [[nodiscard]] Json json() const;

 private:
  std::vector<std::map<int, std::string>> changes_;  ///< by object, from each frame on at which it changes
};

FrameStamps stamps_asked_for(const Fingerprints& fingerprints, const LoadedCase& loaded, int frames);

/// What one finished run asked for.
struct TrackRun {
  std::string case_hash;  ///< see `hash_of_case`
  std::vector<std::string> objects;
  FrameRange range;
  FrameStamps stamps;

  [[nodiscard]] bool has_scope_of(const TrackRun& other) const {
    return objects == other.objects && range.first == other.range.first && range.last == other.range.last;
  }
  [[nodiscard]] bool covers(const TrackRun& other) const;
};

/// Of the case as it reads in the folder, without its files' content.
std::string hash_of_case(const Case& input, const Path& folder);

/// How one poses.csv came about.
struct TrackHistory {
  std::string table_hash;
  std::string data;            ///< see `Fingerprints`
  FrameStamps stamps;          ///< of the poses that the table holds
  std::vector<TrackRun> runs;  ///< the last of each scope, as long as it has a bearing on the table
};

/// None if the record is missing or damaged, or the table has been edited since. Throws InputError if a later release
/// wrote it.
std::optional<TrackHistory> read_history(const Path& folder);

/// The fingerprint of the data that was last tracked in the folder, whatever has become of the table.
std::optional<std::string> recorded_data(const Path& folder);

/// Whether the files that were tracked in the folder are all still there, and an object, a view or a joint has changed.
bool has_changed_data(const Path& folder);

/// `before` is the history of the table that is being replaced. The record is put in place first, and must describe
/// that one until the new one follows. Poses that came from elsewhere have no `history`, and no run builds on them.
std::string format_track_record(const Case& input, const LoadedCase& loaded, const Json& provenance,
                                std::span<const Tally> tallies, const std::optional<TrackHistory>& history,
                                const std::optional<TrackHistory>& before);

/// Of the folder's objects and joints as they stand, with any frames that were re-tracked since. None unless a run of
/// this case has finished there after its inputs were made.
std::optional<std::vector<Tally>> current_tallies(const Path& folder, const Case& input);

/// The same for whatever case was tracked there, over all frames that the table holds.
std::optional<std::vector<Tally>> stored_tallies(const Path& folder);

}  // namespace rayfit
