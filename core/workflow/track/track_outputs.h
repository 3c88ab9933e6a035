#pragma once

#include <stop_token>

#include "core/io/output.h"
#include "core/results/anonymous.h"
#include "core/workflow/curves/measures.h"
#include "core/workflow/inputs.h"
#include "core/workflow/track/case_track.h"

namespace rayfit {

struct OutputOptions {
  static constexpr int kMostSmoothingFrames = 100;

  double smoothing_frames = 0;  ///< with this or a cut-off, smoothed poses are written too, and all else uses them
  std::optional<double> cutoff_hz;
  // Files with no room for a verdict get the poses that stand (see `TrackPoint`), unless one of these is set.
  bool trusted_only = false;
  bool with_doubtful = false;
  Path movie;                   ///< may be empty
  std::vector<int> map_frames;  ///< for which the distance maps of the joints' surfaces are written

  [[nodiscard]] bool smooths() const { return smoothing_frames > 0 || cutoff_hz; }
  [[nodiscard]] bool exports(const TrackPoint& point) const {
    return trusted_only ? point.verdict == Verdict::trusted : with_doubtful ? point.seen().has_value() : point.stands();
  }

  /// Throws InputError for what frames at this rate do not allow.
  void validate(std::optional<double> rate_hz) const;

  bool operator==(const OutputOptions&) const = default;
};

[[noreturn]] void refuse_options_without_folder(const Case& input);

inline Path table_file(const Path& folder) { return folder / "poses.csv"; }
inline Path record_file(const Path& folder) { return folder / "track.json"; }

/// As the options smooth it, which may cast doubt. It refers to the frames and the objects.
Track smoothed_as(const OutputOptions& options, const Track& track, const CaseFrames& frames,
                  std::span<const Object> objects);

/// With a row for each frame of the trial's range, and for any other that was tracked.
Measures measures_of(const Track& track, const CaseFrames& frames, const TrackMeter& meter,
                     const TrackMeter::Names& names);

/// The same for a caller that has no meter to keep.
Measures measures_of(const Track& track, const CaseFrames& frames, const Case& input, const LoadedCase& loaded);

/// The files that are made of a track.
class TrackOutputs {
 public:
  /// Reads the joints' surfaces, and refuses options that the frames do not allow.
  TrackOutputs(const Case& input, LoadedCase& loaded, const CaseFrames& frames, Path folder, OutputOptions options);

  /// Refuses, before any work, to replace an input or a file that no track wrote, and reserves the folder.
  void claim(Outputs& outputs, bool writes_table = true) const;

  /// poses.csv. Returns its hash.
  std::string write_table(const Track& track, Outputs& outputs) const;
  /// All others but the movie. It retires those of an earlier run that this one does not make.
  [[nodiscard]] Measures write_derived(const Track& track, Outputs& outputs) const;

  /// If the options name one. Returns false, having written nothing, if it was stopped.
  bool write_movie(const Track& track, Outputs& outputs, const EngineSource& engine, const std::stop_token& stop) const;

  [[nodiscard]] Track finished(const Track& track) const {
    return smoothed_as(options_, track, frames_, loaded_.scene.objects);
  }

  /// Of the files as they were before the work.
  [[nodiscard]] const Json& provenance() const { return provenance_; }

 private:
  void write_contact(const Track& used, Measures& measures, Outputs& outputs) const;
  [[nodiscard]] std::string format_method(const Measures& measures) const;

  const LoadedCase& loaded_;
  const CaseFrames& frames_;
  Path folder_;
  OutputOptions options_;
  TrackMeter meter_;
  ShownNames names_;
  Json provenance_;
};

/// A saved poses.csv as a track of the case's objects.
Track read_track(const Path& file, const Case& input, int frames);

/// Its times, by frame.
std::map<int, double> read_times(const Path& file, int frames);

}  // namespace rayfit
