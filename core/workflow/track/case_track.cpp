#include "core/workflow/track/case_track.h"

namespace rayfit {

CaseFrames::CaseFrames(const Case& input, const LoadedCase& loaded)
    : readers_(loaded.readers),
      stated_rate_hz_(input.trial.frame_rate_hz),
      frames_(readers_[0]->frames()),
      layout_(layout_of(loaded.scene, input.settings)) {
  for (const View& view : loaded.scene.views) settled_.push_back(view.camera);
  const bool is_aligned = input.trial.last || std::ranges::any_of(input.views, &ViewEntry::frame_offset);
  for (const auto& reader : readers_) {
    if (reader->frames() != frames_ && !is_aligned)
      refuse(Code::frames_not_paired, input.file, "its views have {} and {} frames, so they cannot be paired", frames_,
             reader->frames());
    frames_ = std::min(frames_, reader->frames());
  }
  range_ = {input.trial.first, input.trial.last.value_or(frames_ - 1)};
  if (range_.last >= frames_)
    refuse(input.file, "there is no frame {}: the {} frames count from 0", range_.last, frames_);
}

std::optional<double> CaseFrames::rate_hz() const {
  const std::span<const double> times = readers_[0]->seconds();
  if (stated_rate_hz_ || times.size() < 2 || !(times.back() > times.front())) return stated_rate_hz_;
  return readers_[0]->ticks().back() / (times.back() - times.front());
}

std::optional<double> CaseFrames::seconds(int frame) const {
  const std::span<const double> times = readers_[0]->seconds();
  if (stated_rate_hz_) return (times.empty() ? frame : readers_[0]->ticks()[frame]) / *stated_rate_hz_;
  return times.empty() ? std::nullopt : std::optional(times[frame] - times[0]);
}

std::vector<double> CaseFrames::source_numbers(int frame) const {
  std::vector<double> numbers;
  for (const auto& reader : readers_) numbers.push_back(reader->source_number(frame));
  return numbers;
}

std::size_t CaseFrames::pixels() const {
  std::size_t sum = 0;
  for (const Camera& camera : settled_) sum += voxel_count({camera.width(), camera.height(), 1});
  return sum;
}

std::vector<View> CaseFrames::read(int frame) const {
  std::vector<View> views;
  for (const auto& reader : readers_) {
    const Camera& settled = settled_[views.size()];
    View& view = views.emplace_back(reader->read(frame, std::array{settled.width(), settled.height()}).view);
    // A header may move the camera from frame to frame, and then knows its side. Otherwise all frames share one.
    if (view.camera.source().isApprox(settled.source()) && view.camera.axis().dot(settled.axis()) < 0)
      view.camera = view.camera.reversed();
  }
  return views;
}

Schedule schedule_of(const Case& input, const LoadedCase& loaded, int frames, Scope scope) {
  std::vector<TrackedObject> objects;
  for (Object object : loaded.scene.objects) {
    // A rigid object's track holds only its poses, so its verdicts must not be about a few points.
    if (!object.is_deformable) object.points.clear();
    objects.push_back({std::move(object), loaded.objects[objects.size()].key_frames});
  }
  for (const View& view : loaded.scene.views) {
    if (view.camera_kind == CameraKind::unknown)
      refuse(Code::camera_not_exact, input.file, "a track needs a camera for '{}', if only a nominal one", view.name);
    if (view.fits_distortion)
      refuse(input.file, "a track needs a known distortion, but that of '{}' is to be fitted", view.name);
  }
  scope.fits_cameras = needs_self_calibration(loaded.scene, input.settings);
  if (scope.fits_cameras && !scope.objects.empty())
    refuse(Code::objects_with_free_cameras, input.file, "the cameras are fitted too, so all objects must be tracked");
  return naming(input.file, [&] { return Schedule(std::move(objects), frames, input.settings, std::move(scope)); });
}

}  // namespace rayfit
