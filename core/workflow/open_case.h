#pragma once

#include "core/objective/renderer.h"
#include "core/results/label_renderer.h"
#include "core/results/location.h"
#include "core/workflow/live/stream.h"
#include "core/workflow/register_job.h"
#include "core/workflow/track/kinematics_job.h"
#include "core/workflow/track/track_job.h"

namespace rayfit {

/// A case that a program keeps open on a device: what the C++ and Python interfaces share.
/// Wherever it takes `settings`, they are laid over the case's own, by their keys.
class OpenCase {
 public:
  /// Of a sequence it reads the first frame, unless the views pick one.
  OpenCase(Case input, const std::string& device, std::vector<std::string> choices = {});

  [[nodiscard]] const Case& input() const { return inputs_.input; }
  [[nodiscard]] const LoadedCase& loaded() const { return inputs_.loaded; }
  [[nodiscard]] const Hashes& hashes() const { return inputs_.hashes; }
  /// Those made among an export's files. They hold dates and labels, so they stay out of results.
  [[nodiscard]] const std::vector<std::string>& choices() const { return choices_; }
  [[nodiscard]] const Device& device() const { return *device_; }
  /// With the cameras and the distortion that the last registration fitted, if it fitted any. Poses that it found hold
  /// only with those.
  [[nodiscard]] const View& view(int index) const;

  /// The volumes stay on the device. If the new views are refused, the old ones stay too.
  void set_views(std::vector<ViewEntry> views);

  /// With no poses given, the initial ones are drawn through the case's own camera.
  Image render(int view, std::span<const Mat4> poses);
  /// The same for each of the `label_channels`.
  std::vector<Image> render_labels(int view, std::span<const Mat4> poses, Measure measure);
  [[nodiscard]] bool has_fitted_views() const { return !fitted_views_.empty(); }

  /// See Engine::score.
  std::vector<double> score(const Json& settings, int object, std::span<const Mat4> poses, int level,
                            const std::stop_token& stop);

  Registered run(const Json& settings, RegisterRequest request);

  /// Of a result of this case, whose paths start at `folder`.
  Json locate(const Json& result, const Path& folder, const LocationRequest& request);

  /// In place of the case's own.
  struct Range {
    std::optional<int> first;
    std::optional<int> last;
  };
  struct Tracked {
    std::vector<TrackFrame> frames;  ///< all of them
    Warnings warnings;               ///< that the case itself does not give
    Curves curves;
  };
  Tracked track(const Json& settings, const Range& range, TrackRequest request, const TrackControl& control);
  /// The request's one object, if it has one, is that which a file of one nameless object is of.
  Tracked import_track(const Path& poses, const Range& range, const TrackRequest& request, const std::stop_token& stop);

  /// It must not outlive this.
  std::unique_ptr<Stream> open_stream(const Json& settings, StreamOptions options);

 private:
  /// The camera and the poses that a render takes.
  [[nodiscard]] std::pair<Camera, std::vector<std::optional<Rigid>>> scene_to_draw(int view,
                                                                                   std::span<const Mat4> poses) const;
  void load(Case input);
  void take_cameras_of(const Outcome& outcome, const Settings& settings);
  [[nodiscard]] Case within(const Range& range) const;

  std::vector<std::string> choices_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Engine> engine_;
  std::optional<Renderer> renderer_;
  std::optional<LabelRenderer> label_renderer_;
  InputCache cache_;
  Inputs inputs_;
  std::vector<View> fitted_views_;  ///< empty unless cameras were fitted
};

}  // namespace rayfit
