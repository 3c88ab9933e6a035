#pragma once

#include "core/io/results/exports.h"
#include "core/objective/renderer.h"
#include "core/registration/engine.h"
#include "core/studies/track_outputs.h"
#include "core/tracking/tracker.h"

namespace rayfit {

/// Where a track is written, and what of it.
struct TrackFiles {
  Path folder;
  OutputOptions options;
  std::vector<std::string> objects;  ///< to track again, while the folder's poses of the others stay; none means all
};

/// A case that a program keeps open on a device: what the C++ and Python interfaces share.
/// Wherever it takes `settings`, they are laid over the case's own, by their keys.
class OpenCase {
 public:
  /// Of a sequence it reads the first frame, unless the views pick one.
  OpenCase(Case input, const std::string& device, std::vector<std::string> choices = {});

  [[nodiscard]] const Case& input() const { return input_; }
  [[nodiscard]] const LoadedCase& loaded() const { return loaded_; }
  /// Those made among an export's files. They hold dates and labels, so they stay out of results.
  [[nodiscard]] const std::vector<std::string>& choices() const { return choices_; }
  [[nodiscard]] const Device& device() const { return *device_; }

  /// The volumes stay on the device. If the new views are refused, the old ones stay too.
  void set_views(std::vector<ViewEntry> views);

  /// With no poses given, the initial ones are used.
  Image render(int view, std::span<const Mat4> poses);

  /// See Engine::score.
  std::vector<double> score(const Json& settings, int object, std::span<const Mat4> poses, int level,
                            const std::stop_token& stop);

  /// With any starts in place of the case's own. Also returns the result file's text, as it must read in `folder`.
  std::pair<Outcome, std::string> run(const Json& settings, std::span<const Mat4> starts, Control control,
                                      const Path& folder, Exports exports = {});

  /// Every frame. With `files` it writes as `rayfit track` does, and carries on from their checkpoint.
  /// What it warns of is added to the loaded case's warnings.
  std::vector<TrackFrame> track(const Json& settings, const std::optional<TrackFiles>& files,
                                const TrackControl& control, const std::optional<TrialEntry>& trial = {});

 private:
  void load(Case input);
  [[nodiscard]] std::vector<std::optional<Rigid>> poses_or_initial(std::span<const Mat4> matrices) const;

  std::vector<std::string> choices_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Engine> engine_;
  std::optional<Renderer> renderer_;
  VolumeCache volumes_;
  InputHashes known_hashes_;
  Case input_;
  LoadedCase loaded_;
  Hashes hashes_;
  double load_seconds_ = 0;
};

}  // namespace rayfit
