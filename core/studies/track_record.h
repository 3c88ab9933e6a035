#pragma once

#include "core/io/json.h"
#include "core/studies/case_track.h"

// track.json says what a folder's poses.csv was made from, so that a later run can build on it.
namespace rayfit {

inline Path record_file(const Path& folder) { return folder / "track.json"; }

/// Hashes of what bears on a track's poses. Defaults are left out, so a new setting orphans no checkpoint.
struct Fingerprints {
  explicit Fingerprints(const Case& input);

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

void write_track_record(const Path& folder, const Case& input, const LoadedCase& loaded,
                        const Fingerprints& fingerprints, std::span<const Tally> tallies);

/// Adds what the folder's whole track of the same data holds, if it has one that nobody has changed.
void add_earlier_track(const Path& folder, const Case& input, const LoadedCase& loaded,
                       const Fingerprints& fingerprints, int frames, Scope& scope);

/// None unless the folder holds a whole track of this case, made after its inputs were.
std::optional<std::vector<Tally>> current_tallies(const Path& folder, const Case& input);

}  // namespace rayfit
