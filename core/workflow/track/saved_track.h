#pragma once

#include "core/workflow/inputs.h"
#include "core/workflow/track/track_outputs.h"

// Tracks that are read back: those of `rayfit track`, those that are saved beside a case, and other programs'.
namespace rayfit {

/// For each object, a hash of what its verdicts rest on: its own files, the views with their masks and polarities, the
/// error that is accepted, and any joint that is a prior.
using Stamps = std::vector<std::string>;

Stamps stamps_of(const Case& input, const Hashes& hashes);

/// No pose stays trusted of an object whose stamp has changed. Returns whether there was one.
bool doubt_changed(TrackFrame& frame, const Stamps& then, const Stamps& now);

/// NAME.poses.csv, and NAME.poses.json with what it was tracked on.
std::array<Path, 2> track_files_beside(Path case_file);

/// Writes those two, with the frames that were tried.
void save_track_beside(const Path& case_file, const Case& input, const Hashes& hashes, const Track& track,
                       const Stamps& stamps, const Scene& scene, const CaseFrames& frames, Outputs& outputs);

/// The track that was saved beside a sequence's case, if any. An edited table keeps no trust.
std::optional<Track> read_track_beside(const Case& input, const Hashes& hashes, int frames);

/// Whether a file of poses is in rayfit's own form.
bool is_pose_table(const Path& file);
/// Whether a stream has written it.
bool is_stream_table(const Path& file);
/// The frames that a file's poses are of: a stream's own, or else the case's.
CaseFrames frames_of_poses(const Path& file, const Case& input, const LoadedCase& loaded);

struct ImportedTrack {
  std::vector<TrackFrame> frames;
  bool is_vouched_for = false;  ///< rayfit wrote it as it stands, for these very files
  Warnings warnings;
  std::optional<double> rate_hz;  ///< by its times
};

/// From a poses.csv, a .tra or a .jts. A file of one nameless object is taken for `object`, which a case of several
/// needs. Other programs' poses are doubtful, and so are rayfit's own if the files that they were tracked on have
/// changed.
ImportedTrack import_track(const Path& file, const Inputs& inputs, int frames, std::optional<std::size_t> object);

}  // namespace rayfit
