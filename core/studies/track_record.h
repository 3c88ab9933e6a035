#pragma once

#include "core/io/json.h"
#include "core/studies/case_track.h"

// track.json says what a folder's poses.csv was made from, so that a later run can build on it.
namespace rayfit {

inline Path record_file(const Path& folder) { return folder / "track.json"; }

/// Hashes of what bears on a track's poses. Defaults are left out, so a new setting orphans no checkpoint.
struct Fingerprints {
  /// `doubts` are those about the inputs, which every verdict takes in.
  explicit Fingerprints(const Case& input, std::span<const Reason> doubts = {});

  std::string data;      ///< the objects and the views
  std::string settings;  ///< with the objects' starts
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

/// What the folder's whole track holds. It is empty unless that is of the same data, and nobody has changed it.
struct EarlierTrack {
  EarlierTrack() = default;
  EarlierTrack(const Path& folder, const Case& input, const Fingerprints& fingerprints, int frame_count);

  std::vector<TrackFrame> frames;
  std::vector<std::map<int, std::string>>
      stamps;                ///< by object, from each frame on at which it changes; see `stamp_of`
  bool is_the_same = false;  ///< in all that a checkpoint depends on

  [[nodiscard]] const std::string& stamp(std::size_t object, int frame) const {
    return std::prev(stamps[object].upper_bound(frame))->second;
  }
};

/// Stands for the settings and for any key with which an object is tracked in a frame.
std::string stamp_of(const Fingerprints& fingerprints, const ObjectDetails& object, int frame);

void write_track_record(const Path& folder, const Case& input, const LoadedCase& loaded,
                        const Fingerprints& fingerprints, std::span<const std::map<int, std::string>> stamps,
                        std::span<const Tally> tallies);

/// Whether poses.csv has changed since a track wrote it.
bool has_edited_table(const Path& folder);

/// None unless the folder holds a whole track of this case, made after its inputs were.
std::optional<std::vector<Tally>> current_tallies(const Path& folder, const Case& input);

}  // namespace rayfit
