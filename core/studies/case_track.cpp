#include "core/studies/case_track.h"

#include "core/case/first_release.h"

namespace rayfit {
namespace {

/// Of all that bears on the poses. Defaults are left out, so a new setting orphans no checkpoint.
std::string fingerprint_of(Case input) {
  input.joints.clear();
  input.schema.clear();
  const auto content_of = [](const Source& source) {
    return source.array() != nullptr ? source.hash() : source.path().filename().string() + hash_each(source.files());
  };
  return hash_bytes(format_json(encode_case(input, content_of)));
}

}  // namespace

CaseFrames::CaseFrames(const Case& input, const LoadedCase& loaded) : readers_(loaded.readers) {
  for (const View& view : loaded.scene.views) settled_.push_back(view.camera);
  for (const auto& reader : readers_) {
    if (reader->frames() != frames())
      refuse(input.file, "its views have {} and {} frames, so they cannot be paired", frames(), reader->frames());
  }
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

Schedule schedule_of(const Case& input, const LoadedCase& loaded, int frames, std::optional<Pass> only) {
  std::vector<TrackedObject> objects;
  for (Object object : loaded.scene.objects) {
    if (object.bends)
      refuse(input.file, "a track follows rigid objects; give each bone of '{}' a label of its own", object.name);
    // A track reports whole poses, so its verdicts must not be about a few places.
    object.points.clear();
    objects.push_back({std::move(object), loaded.objects[objects.size()].key_frames});
  }
  for (const View& view : loaded.scene.views) {
    if (view.fits_distortion)
      refuse(input.file, "a track needs a known distortion, but that of '{}' is to be fitted", view.name);
  }
  return naming(input.file, [&] {
    require_exact_cameras(loaded.scene.views, "a track");
    return Schedule(std::move(objects), frames, input.settings, only);
  });
}

Journal open_checkpoint(const Case& input, const Path& folder) {
  return {checkpoint_file(folder), fingerprint_of(input), [&] { return first_release::fingerprint_of(input); },
          input.objects.size()};
}

void retry_unread_frames(const Schedule& schedule, const FrameSource& frames, Journal& journal) {
  for (int step = 0; step < journal.size(); ++step) {
    if (std::ranges::none_of(journal.read(step), &TrackPoint::is_unread)) continue;
    try {
      static_cast<void>(frames.read(schedule.frame_of(step)));
      return journal.go_back_to(step);
    } catch (const InputError&) {
      continue;
    }
  }
}

}  // namespace rayfit
