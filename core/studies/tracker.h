#pragma once

#include <functional>
#include <stop_token>

#include "core/io/cases/loaded_case.h"
#include "core/registration/engine.h"
#include "core/studies/journal.h"

namespace rayfit {

/// Follows a case's objects through its frames.
///
/// The forward pass runs from the first key frame, or frame 0, to the end. The backward pass then runs from the end to
/// frame 0, and registers only what is not yet trusted but has a better neighbour behind it. Each step depends on
/// nothing but the checkpoint, so a track that is resumed ends as one that never stopped.
class Tracker {
 public:
  /// One way from one frame, in place of the two passes.
  struct Pass {
    int from = 0;
    bool forward = true;
  };

  /// Opens the checkpoint in `folder`. The case and its loaded first frame must outlive the tracker.
  Tracker(const Case& input, const LoadedCase& loaded, const Path& folder, std::optional<Pass> only = std::nullopt);

  static Path checkpoint_file(const Path& folder) { return folder / "checkpoint.bin"; }

  [[nodiscard]] int frames() const { return frames_; }
  [[nodiscard]] int steps() const { return forward_steps_ + backward_steps_; }
  [[nodiscard]] bool replaces_another_track() const { return journal_.has_set_aside(); }
  [[nodiscard]] int steps_done() const { return journal_.size(); }
  /// Where the time of `run` went, waiting for frames included.
  [[nodiscard]] const std::map<std::string, double>& seconds_by_stage() const { return seconds_; }

  /// What is known of a frame so far.
  [[nodiscard]] TrackFrame frame(int index) const;

  /// Does the remaining steps. `on_frame` hears of each frame that was registered, and of one that could not be read.
  void run(Engine& engine, const std::stop_token& stop,
           const std::function<void(int frame, const std::string& error)>& on_frame);

 private:
  /// For each object, whether to register it in this step and from where.
  struct Plan {
    int frame = 0;
    std::vector<bool> wanted;
    std::vector<std::optional<Rigid>> starts;
    std::vector<bool> is_fresh;  ///< the start is a key, or comes from the very next frame
    TrackFrame before;           ///< the frame as it stands
    TrackFrame previous;         ///< the neighbour that the pass comes from
  };

  /// Also refuses key frames and settings that cannot be tracked with.
  [[nodiscard]] int first_key_frame() const;
  [[nodiscard]] int frame_of_step(int step) const;
  [[nodiscard]] Plan plan(int step) const;
  [[nodiscard]] TrackFrame register_frame(Engine& engine, const Plan& plan, const std::vector<View>& views,
                                          const std::stop_token& stop);

  const Case& input_;
  const LoadedCase& loaded_;
  int frames_;
  int first_frame_;
  int forward_steps_;
  int backward_steps_;  ///< they end at frame 0
  Journal journal_;
  std::map<std::string, double> seconds_;
};

}  // namespace rayfit
