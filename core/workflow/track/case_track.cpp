#include "core/workflow/track/case_track.h"

#include <numeric>

#include "core/base/parallel.h"

namespace rayfit {

namespace {

FrameRange range_of(const Case& input, int frames) {
  const FrameRange range{input.trial.first, input.trial.last.value_or(frames - 1)};
  if (range.last >= frames) refuse(input.file, "there is no frame {}: the {} frames count from 0", range.last, frames);
  return range;
}

}  // namespace

CaseFrames::CaseFrames(const Case& input, const LoadedCase& loaded)
    : readers_(loaded.readers),
      stated_rate_hz_(input.trial.frame_rate_hz),
      ticks_(readers_[0]->ticks().begin(), readers_[0]->ticks().end()),
      frames_(readers_[0]->frames()),
      layout_(layout_of(loaded.scene, input.settings)) {
  for (const View& view : loaded.scene.views) settled_.push_back(view.camera);
  // If these differ among themselves, every frame is doubted already.
  for (const auto& [file, patient] : loaded.patients) {
    if (!input.settings.same_patient && loaded.other_patients.empty()) patients_.push_back(patient);
  }
  const bool is_aligned = input.trial.last || std::ranges::any_of(input.views, &ViewEntry::frame_offset);
  for (const auto& reader : readers_) {
    if (reader->frames() != frames_ && !is_aligned)
      refuse(Code::frames_not_paired, input.file, "its views have {} and {} frames, so they cannot be paired", frames_,
             reader->frames());
    frames_ = std::min(frames_, reader->frames());
  }
  range_ = range_of(input, frames_);
}

CaseFrames::CaseFrames(const Case& input, const LoadedCase& loaded, const std::map<int, double>& seconds)
    : stated_rate_hz_(input.trial.frame_rate_hz),
      frames_(seconds.rbegin()->first + 1),
      range_(range_of(input, frames_)),
      layout_(layout_of(loaded.scene, input.settings)) {
  // Frames that were dropped lie evenly between the others.
  std::vector<double> all(frames_, seconds.begin()->second);
  for (auto before = seconds.begin(), after = std::next(before); after != seconds.end(); before = after++) {
    for (int frame = before->first; frame <= after->first; ++frame)
      all[frame] = std::lerp(before->second, after->second,
                             static_cast<double>(frame - before->first) / (after->first - before->first));
  }
  const int first = seconds.begin()->first;
  ticks_.resize(first);
  std::iota(ticks_.begin(), ticks_.end(), 0);
  for (const int tick : ticks_of(std::span(all).subspan(first))) ticks_.push_back(first + tick);
}

void CaseFrames::take_times(std::map<int, double> seconds, Warnings& warnings) {
  if (seconds.size() < 2) return;
  const auto goes_back = [](const auto& before, const auto& after) { return !(after.second > before.second); };
  if (const auto odd = std::ranges::adjacent_find(seconds, goes_back); odd != seconds.end() && !stated_rate_hz_)
    throw InputError(fmt::format("its times do not grow from frame {} to the next", odd->first));
  std::vector<int> own_ticks;
  std::vector<double> times;
  for (const auto& [frame, time] : seconds) {
    own_ticks.push_back(ticks(frame));
    times.push_back(time);
  }
  const double rate = rate_of(own_ticks, times);
  if (!stated_rate_hz_) {
    stated_rate_hz_ = rate;
    stored_seconds_ = std::move(seconds);
  } else if (std::abs(*stated_rate_hz_ / rate - 1) > 0.01) {
    warnings.emplace_back(
        fmt::format("The table's times are those of {:.4g} frames a second, but the stated {:.4g} are used.", rate,
                    *stated_rate_hz_));
  }
}

std::optional<double> CaseFrames::rate_hz() const {
  const std::span<const double> times = is_of_stream() ? std::span<const double>() : readers_[0]->seconds();
  if (stated_rate_hz_ || times.size() < 2 || !(times.back() > times.front())) return stated_rate_hz_;
  return rate_of(readers_[0]->ticks(), times);
}

std::optional<double> CaseFrames::seconds(int frame) const {
  const std::span<const double> times = is_of_stream() ? std::span<const double>() : readers_[0]->seconds();
  if (stated_rate_hz_) {
    auto known = stored_seconds_.lower_bound(frame);
    if (known == stored_seconds_.end() && !stored_seconds_.empty()) --known;
    const auto [from, time] = known == stored_seconds_.end() ? std::pair<const int, double>() : *known;
    return time + (ticks(frame) - ticks(from)) / *stated_rate_hz_;
  }
  return times.empty() || (times.size() > 1 && !rate_hz()) ? std::nullopt : std::optional(times[frame] - times[0]);
}

std::vector<double> CaseFrames::source_numbers(int frame) const {
  std::vector<double> numbers(is_of_stream() ? layout_.views : 0, frame);
  for (const auto& reader : readers_) numbers.push_back(reader->source_number(frame));
  return numbers;
}

std::size_t CaseFrames::pixels() const {
  std::size_t sum = 0;
  for (const Camera& camera : settled_) sum += voxel_count({camera.width(), camera.height(), 1});
  return sum;
}

std::vector<View> CaseFrames::read(int frame) const {
  std::vector<std::optional<LoadedView>> all(readers_.size());
  parallel_for(static_cast<int>(all.size()), 1, [&](int i) {
    all[i] = readers_[i]->read(frame, std::array{settled_[i].width(), settled_[i].height()});
  });
  std::vector<View> views;
  for (const Camera& settled : settled_) {
    LoadedView& loaded = all[views.size()].value();
    if (const DicomFile* header = loaded.file ? loaded.file->dicom() : nullptr;
        header != nullptr && std::ranges::any_of(patients_, [own = header->patient()](const PatientKey& other) {
          return own.differs_from(other);
        }))
      refuse(Code::other_patient, header->path(), "it has another Patient ID or name than the other files");
    View& view = views.emplace_back(std::move(loaded.view));
    // A header may move the camera from frame to frame, and then knows its side. Otherwise all frames share one.
    if (view.camera.source().isApprox(settled.source()) && view.camera.axis().dot(settled.axis()) < 0)
      view.camera = view.camera.reversed();
  }
  return views;
}

void check_picked_frames(const Case& input, Findings& findings) {
  const std::optional<int> first = input.views[0].frame;
  if (std::ranges::count(input.views, first, &ViewEntry::frame) < std::ssize(input.views))
    refuse(Code::frames_not_paired, input.file, "its views pick different frames, but a track takes them all");
  if (first > 0)
    findings.warn(fmt::format("The views pick frame {}, but a track takes all the frames of its trial.", *first));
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
    if (view.fits_slot())
      refuse(Code::slot_not_settled, input.file, "a track needs all of the slot camera of '{}'", view.name);
    if (view.fits_distortion)
      refuse(input.file, "a track needs a known distortion, but that of '{}' is to be fitted", view.name);
  }
  scope.fits_cameras = needs_self_calibration(loaded.scene, input.settings);
  if (scope.fits_cameras && !scope.objects.empty())
    refuse(Code::objects_with_free_cameras, input.file, "the cameras are fitted too, so all objects must be tracked");
  return naming(input.file, [&] { return Schedule(std::move(objects), frames, input.settings, std::move(scope)); });
}

}  // namespace rayfit
