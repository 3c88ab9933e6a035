#pragma once

#include "core/workflow/track/saved_track.h"
#include "core/workflow/track/track_record.h"

// The files of a track whose poses are known already.
namespace rayfit {

struct TrackExport {
  Path folder;
  OutputOptions options;
};

struct ExportedTrack {
  Warnings warnings;
  std::vector<Tally> tallies;  ///< as the files have the poses
  bool is_stopped = false;     ///< then all is written but the movie
  Measures measures;
};

/// `job` stands for where the poses came from; see `Outputs::commit`. `source` is the file that they were read from, if
/// any. If that is the folder's own poses.csv, it stays as it is. A table's times hold unless the case states a rate.
ExportedTrack export_track(const Track& track, const Case& input, LoadedCase loaded, const TrackExport& request,
                           const std::string& job, const Path& source, const EngineSource& engine,
                           const std::stop_token& stop);

struct KinematicsRequest {
  Path poses;
  std::string object;  ///< that a file of one nameless object is of; may be empty
  TrackExport files;   ///< with no folder, the track is only read
};

struct Kinematics : ExportedTrack {
  std::vector<TrackFrame> frames;
};

/// Imports a track of a sequence that has been read, and makes joint angles and the other files of it.
Kinematics run_kinematics_job(const Inputs& inputs, const KinematicsRequest& request, const EngineSource& engine,
                              const std::stop_token& stop);

/// The case that a file of poses is of, with its first frame.
Inputs read_inputs_for(const Path& poses, Case input, InputCache& cache);

}  // namespace rayfit
