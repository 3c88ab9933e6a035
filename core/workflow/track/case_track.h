#pragma once

#include "core/case/loaded_case.h"

#include "core/tracking/frame_source.h"
#include "core/tracking/schedule.h"

// What the tracker needs of a case.
namespace rayfit {

class CaseFrames final : public FrameSource {
 public:
  /// `loaded` is any one frame of the case, whose cameras show the side of the beam.
  /// Throws InputError if the views' frames cannot be paired.
  CaseFrames(const Case& input, const LoadedCase& loaded);

  /// Those of a stream, of which only the times are left, by frame.
  CaseFrames(const Case& input, const LoadedCase& loaded, const std::map<int, double>& seconds);

  [[nodiscard]] bool is_of_stream() const { return readers_.empty(); }
  [[nodiscard]] int frames() const { return frames_; }
  /// Those of them that the case's `trial` asks for.
  [[nodiscard]] FrameRange range() const { return range_; }
  [[nodiscard]] const TrackLayout& layout() const { return layout_; }
  /// Takes the times that a table has stored of these frames, unless the case states a rate. Warns if that is another.
  void take_times(std::map<int, double> seconds, Warnings& warnings);

  /// As the case states it, or else a table, or else the first view's file.
  [[nodiscard]] std::optional<double> rate_hz() const;
  [[nodiscard]] std::optional<double> seconds(int frame) const;
  /// In each view; see `ViewReader::source_number`.
  [[nodiscard]] std::vector<double> source_numbers(int frame) const;
  [[nodiscard]] std::size_t pixels() const override;
  [[nodiscard]] std::vector<View> read(int frame) const override;

  /// See `ViewReader::ticks`.
  [[nodiscard]] int ticks(int frame) const { return ticks_.empty() ? frame : ticks_[frame]; }

 private:
  std::vector<Camera> settled_;
  std::vector<std::shared_ptr<const ViewReader>> readers_;
  std::vector<PatientKey> patients_;  ///< whom every frame must agree with
  std::optional<double> stated_rate_hz_;
  std::map<int, double> stored_seconds_;
  std::vector<int> ticks_;
  int frames_;
  FrameRange range_;
  TrackLayout layout_;
};

/// A view's `frame` has no effect on a track. Refuses views that seem to be lined up with it, and otherwise warns.
void check_picked_frames(const Case& input, Findings& findings);

Schedule schedule_of(const Case& input, const LoadedCase& loaded, int frames, Scope scope);

inline Path checkpoint_file(const Path& folder) { return folder / "checkpoint.bin"; }

}  // namespace rayfit
