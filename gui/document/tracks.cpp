#include "gui/document/tracks.h"

namespace rayfit::gui {
namespace {

TrackedFrames tried_frames(const Track& track) {
  TrackedFrames tried;
  for (int index = 0; index < track.frames; ++index) {
    if (TrackFrame frame = track.frame(index); std::ranges::any_of(frame, &TrackPoint::is_tried))
      tried[index] = std::move(frame);
  }
  return tried;
}

}  // namespace

TrackedFrames under_stamps(TrackedFrames track, const Stamps& then, const Stamps& now) {
  for (auto& [frame, points] : track) doubt_changed(points, then, now);
  return track;
}

TrackedFrames merged(TrackedFrames track, const TrackedFrames& run, const std::set<std::size_t>& chosen) {
  for (const auto& [frame, points] : run) {
    for (const std::size_t i : chosen) {
      if (!points[i].is_tried) continue;
      track[frame].resize(points.size());
      if (!is_accepted_by_hand(track[frame][i])) track[frame][i] = points[i];
    }
  }
  return track;
}

std::vector<TrackFrame> every_frame(const TrackedFrames& track, const Contents& contents) {
  std::vector<TrackFrame> all(contents.frames(), TrackFrame(contents.bodies.size()));
  for (const auto& [frame, points] : track) all.at(frame) = points;
  return all;
}

TrackedFrames read_saved_track(const Case& input, const Contents& contents) {
  const std::optional<Track> saved =
      contents.sequence ? read_track_beside(input, contents.hashes, contents.frames()) : std::nullopt;
  return saved ? tried_frames(*saved) : TrackedFrames{};
}

std::pair<TrackedFrames, std::optional<double>> imported_track(const Path& file, const Case& input,
                                                               const Contents& contents, std::size_t object) {
  ImportedTrack imported = import_track(file, {input, contents.loaded, contents.hashes}, contents.frames(), object);
  TrackedFrames track = tried_frames(track_of(std::move(imported.frames)));
  if (track.empty()) refuse(file, "it holds no pose");
  if (imported.rate_hz && std::abs(contents.sequence->rate_hz().value_or(0) / *imported.rate_hz - 1) < 1e-3)
    imported.rate_hz.reset();
  if (imported.is_vouched_for) return {track, imported.rate_hz};
  for (auto& [frame, points] : track) {
    for (TrackPoint& point : points) {
      // As its only reason, this one would let a doubtful pose stand.
      if (point.stands() && !is_accepted_by_hand(point)) point.cast_doubt(ReasonCode::not_registered);
    }
  }
  return {track, imported.rate_hz};
}

}  // namespace rayfit::gui
