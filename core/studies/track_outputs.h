#pragma once

#include "core/geometry/kinematics.h"
#include "core/studies/case_track.h"

namespace rayfit {

/// One bone's pose relative to another's.
struct Joint {
  std::string name;
  std::size_t parent = 0;
  std::size_t child = 0;
  Rigid parent_volume_from_anatomy = Rigid::Identity();
  Rigid child_volume_from_anatomy = Rigid::Identity();
  AxisOrder order = AxisOrder::xyz;
};

/// The files that a track leaves beside its checkpoint.
class TrackOutputs {
 public:
  /// Reads the case's `joints`. With `smoothing_frames` above 0, smoothed poses are written too, and joints use them.
  TrackOutputs(const Case& input, Path folder, double smoothing_frames);

  /// Refuses, before any work, to replace an input or a file that no track wrote.
  void check(const std::vector<Path>& inputs) const;
  /// Writes them frame by frame, from the steps that are done, and returns their folder. That is another if the track
  /// was stopped, and the folder holds a whole one.
  Path write(const Schedule& schedule, const TrackSink& done, const LoadedCase& loaded) const;

 private:
  Path folder_;
  double smoothing_frames_;
  std::vector<Joint> joints_;
};

}  // namespace rayfit
