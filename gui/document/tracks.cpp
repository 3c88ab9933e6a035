#include "gui/document/tracks.h"

#include <QDateTime>
#include <QFileInfo>

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/pose_table.h"
#include "core/io/text.h"
#include "core/studies/track_outputs.h"
#include "core/studies/track_record.h"

namespace rayfit::gui {
namespace {

constexpr const char* kStampsKey = "rayfit_track_stamps";

TrackedFrames tried_frames(const Track& track) {
  TrackedFrames tried;
  for (int index = 0; index < track.frames; ++index) {
    if (TrackFrame frame = track.frame(index); std::ranges::any_of(frame, &TrackPoint::is_tried))
      tried[index] = std::move(frame);
  }
  return tried;
}

/// Release 0.1 saved no stamps, so a table with only its columns holds if no file has been written or put in place
/// since.
Stamps saved_stamps(const Case& input, const Contents& contents) {
  const auto [table, record] = track_files(input.file);
  Stamps stamps(input.objects.size());
  if (!exists(record)) {
    if (!bears_mark(table, pose_table_header())) return stamps;
    const QDateTime saved = QFileInfo(table).metadataChangeTime();
    const auto is_newer = [&](const Path& file) { return QFileInfo(file).metadataChangeTime() > saved; };
    return std::ranges::any_of(input_files(input), is_newer) ? stamps : contents.stamps;
  }
  const Json json = read_json(record);
  const JsonValue root(json);
  check_version(root, kStampsKey, 1);
  const std::vector<JsonValue> saved = root["stamps"].items();
  if (root["poses"].text() == hash_files({table}) && saved.size() == stamps.size())
    std::ranges::transform(saved, stamps.begin(), &JsonValue::text);
  return stamps;
}

/// Of another program, by frame and then by column.
std::vector<TraPoses> foreign_poses(const Path& file) {
  if (extension_of(file) == ".tra") return parse_tra(read_text(file));
  std::vector<TraPoses> frames;
  for (const std::optional<Rigid>& pose : parse_jts(read_text(file))) frames.push_back({pose});
  return frames;
}

TrackedFrames import_foreign(const Path& file, const Contents& contents, std::size_t object) {
  const std::vector<ObjectDetails>& objects = contents.loaded.objects;
  const std::vector<TraPoses> frames = foreign_poses(file);
  if (std::ssize(frames) > contents.frames())
    refuse(file, "it has {} frames, and the case only {}", frames.size(), contents.frames());
  TrackedFrames track;
  for (int index = 0; index < std::ssize(frames); ++index) {
    const TraPoses& poses = frames[index];
    if (poses.size() != 1 && poses.size() != objects.size())
      refuse(file, "it has poses of {} objects, and the case has {}", poses.size(), objects.size());
    for (std::size_t column = 0; column < poses.size(); ++column) {
      const std::size_t i = poses.size() == 1 ? object : column;
      const std::optional<Rigid> own_from_volume =
          extension_of(file) == ".tra" ? objects[i].source.autoscoper_from_volume : Rigid::Identity();
      if (!own_from_volume) refuse(file, "Autoscoper has no frame for a volume with sheared or left-handed axes");
      if (!poses[column]) continue;
      track[index].resize(objects.size());
      track[index][i] = {Verdict::doubtful, true, *poses[column] * *own_from_volume};
    }
  }
  return track;
}

}  // namespace

TrackedFrames under_stamps(TrackedFrames track, const Stamps& then, const Stamps& now) {
  for (auto& [frame, points] : track) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (then[i] != now[i] && points[i].seen()) points[i].cast_doubt(ReasonCode::inputs_changed);
    }
  }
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

std::array<Path, 2> track_files(Path case_file) {
  return {Path(case_file).replace_extension(".poses.csv"), case_file.replace_extension(".poses.json")};
}

void save_track(const Path& case_file, const TrackedFrames& track, const Stamps& stamps, const Contents& contents) {
  const Scene& scene = contents.loaded.scene;
  std::string text = track_table_header(scene.views.size());
  for (const auto& [frame, points] : track) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (points[i].is_tried)
        text += format_track_row({frame, scene.objects[i].name, points[i]}, contents.sequence->seconds(frame),
                                 contents.sequence->source_numbers(frame));
    }
  }
  const auto [table, record] = track_files(case_file);
  write_file(table, text);
  write_file(record, format_json({{kStampsKey, 1}, {"poses", hash_files({table})}, {"stamps", stamps}}));
}

TrackedFrames read_saved_track(const Case& input, const Contents& contents) {
  const std::array<Path, 2> files = track_files(input.file);
  if (!contents.sequence || !exists(files[0])) return {};
  return under_stamps(tried_frames(read_track(files[0], input, contents.frames())),
                      naming(files[1], [&] { return saved_stamps(input, contents); }), contents.stamps);
}

TrackedFrames import_track(const Path& file, const Case& input, const Contents& contents, std::size_t object) {
  if (file.filename() == "poses.csv") {
    EarlierTrack own(file.parent_path(), input, Fingerprints(input, contents.loaded.doubts), contents.frames());
    if (!own.frames.empty()) return tried_frames(track_of(std::move(own.frames)));
  }
  TrackedFrames track = extension_of(file) == ".csv"
                            ? tried_frames(read_track(file, input, contents.frames()))
                            : naming(file, [&] { return import_foreign(file, contents, object); });
  if (track.empty()) refuse(file, "it holds no pose");
  for (auto& [frame, points] : track) {
    for (TrackPoint& point : points) {
      if (point.seen() && !is_accepted_by_hand(point)) point.cast_doubt(ReasonCode::not_registered);
    }
  }
  return track;
}

}  // namespace rayfit::gui
