#pragma once

#include "core/case/loaded_case.h"
#include "core/studies/journal.h"
#include "core/tracking/frame_source.h"
#include "core/tracking/schedule.h"

// What the tracker needs of a case.
namespace rayfit {

class CaseFrames final : public FrameSource {
 public:
  /// `loaded` is any one frame of the case, whose cameras show the side of the beam.
  /// Throws InputError if the views' frames cannot be paired.
  CaseFrames(const Case& input, const LoadedCase& loaded);

  [[nodiscard]] int frames() const { return readers_[0]->frames(); }
  [[nodiscard]] std::size_t pixels() const override;
  [[nodiscard]] std::vector<View> read(int frame) const override;

 private:
  std::vector<Camera> settled_;
  std::vector<std::shared_ptr<const ViewReader>> readers_;
};

Schedule schedule_of(const Case& input, const LoadedCase& loaded, int frames, std::optional<Pass> only = std::nullopt);

inline Path checkpoint_file(const Path& folder) { return folder / "checkpoint.bin"; }

/// It carries on from an earlier run with the same settings and the same content of all inputs, wherever they were.
Journal open_checkpoint(const Case& input, const Path& folder);

/// Goes back to the first step whose frame could not be read then, and can be now.
void retry_unread_frames(const Schedule& schedule, const FrameSource& frames, Journal& journal);

}  // namespace rayfit
