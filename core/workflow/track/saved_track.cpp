#include "core/workflow/track/saved_track.h"

#include "core/case/provenance.h"
#include "core/case/upgrade.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/pose_table.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/workflow/track/track_record.h"

namespace rayfit {
namespace {

constexpr const char* kStampsKey = "rayfit_track_stamps";

struct SavedStamps {
  Stamps stamps;
  bool is_edited = false;
};

/// Version 1 stamped only the files and the cameras. One that still holds by that measure gets today's.
void upgrade_stamps(Stamps& saved, const Case& input, const Hashes& hashes) {
  Case plain{.objects = input.objects, .views = input.views};
  for (ViewEntry& view : plain.views) {
    view.mask.reset();
    view.polarity.reset();
  }
  const Stamps then = stamps_of(plain, hashes);
  const Stamps now = stamps_of(input, hashes);
  for (std::size_t i = 0; i < saved.size(); ++i) saved[i] = saved[i] == then[i] ? now[i] : saved[i];
}

std::optional<SavedStamps> stamps_beside(const Path& table, const Case& input, const Hashes& hashes) {
  const std::size_t objects = input.objects.size();
  const Path file = Path(table).replace_extension(".json");
  if (!head_contains(file, kStampsKey)) return std::nullopt;
  return naming(file, [&] {
    const Json json = read_json(file);
    const JsonValue root(json);
    check_version(root, kStampsKey, 2);
    SavedStamps saved{Stamps(objects), root["poses"].text() != hash_files({table})};
    if (const std::vector<JsonValue> stored = root["stamps"].items(); stored.size() == objects)
      std::ranges::transform(stored, saved.stamps.begin(), &JsonValue::text);
    if (root[kStampsKey].number() < 2) upgrade_stamps(saved.stamps, input, hashes);
    return saved;
  });
}

std::vector<TrackFrame> frames_in(const Path& table, const Case& input, int frames) {
  const Track track = read_track(table, input, frames);
  std::vector<TrackFrame> all;
  for (int index = 0; index < frames; ++index) all.push_back(track.frame(index));
  return all;
}

/// Of another program, by frame and then by column.
std::vector<TraPoses> foreign_poses(const Path& file) {
  if (extension_of(file) == ".tra") return parse_tra(read_text(file));
  std::vector<TraPoses> frames;
  for (const std::optional<Rigid>& pose : parse_jts(read_text(file))) frames.push_back({pose});
  return frames;
}

std::vector<TrackFrame> import_foreign(const Path& file, const LoadedCase& loaded, int frames,
                                       std::optional<std::size_t> object) {
  const std::vector<ObjectDetails>& objects = loaded.objects;
  const std::vector<TraPoses> stored = foreign_poses(file);
  if (std::ssize(stored) > frames) refuse(file, "it has {} frames, and the case only {}", stored.size(), frames);
  std::vector<TrackFrame> track(frames, TrackFrame(objects.size()));
  for (std::size_t index = 0; index < stored.size(); ++index) {
    const TraPoses& poses = stored[index];
    if (poses.size() != objects.size() && (poses.size() != 1 || !object))
      refuse(poses.size() == 1 ? Code::object_not_chosen : Code::bad_input, file,
             "it has poses of {} objects, and the case has {}", poses.size(), objects.size());
    for (std::size_t column = 0; column < poses.size(); ++column) {
      const std::size_t i = poses.size() == 1 ? object.value_or(0) : column;
      const std::optional<Rigid> own_from_volume =
          extension_of(file) == ".tra" ? objects[i].source.autoscoper_from_volume : Rigid::Identity();
      if (!own_from_volume) refuse(file, "Autoscoper has no frame for a volume with sheared or left-handed axes");
      if (const std::optional<Rigid>& pose = poses[column]) {
        track[index][i] = {Verdict::doubtful, true, *pose * *own_from_volume};
        track[index][i].cast_doubt(ReasonCode::not_registered);
      }
    }
  }
  return track;
}

/// Finds what a table was tracked on, in the record of its folder or in the stamps beside it.
void check_provenance(const Path& table, const Inputs& inputs, ImportedTrack& track) {
  const Stamps now = stamps_of(inputs.input, inputs.hashes);
  Stamps then = now;
  const Path folder = table.parent_path();
  const bool is_raw = table.filename() == "poses.csv";
  if (const std::optional<SavedStamps> saved = stamps_beside(table, inputs.input, inputs.hashes)) {
    then = saved->stamps;
    track.is_vouched_for = !saved->is_edited;
  } else if (const auto data =
                 is_raw || table.filename() == "poses-smoothed.csv" ? recorded_data(folder) : std::nullopt) {
    if (data != Fingerprints(inputs.input, inputs.loaded.doubts).data) then = Stamps(now.size());
    track.is_vouched_for = is_raw && read_history(folder);
  }
  bool has_changed = false;
  for (TrackFrame& frame : track.frames) has_changed = doubt_changed(frame, then, now) || has_changed;
  if (!has_changed) return;
  track.is_vouched_for = false;
  track.warnings.push_back(
      Diagnostic(Code::inputs_changed,
                 "it was tracked on other objects, views or priors than the case now has, so its poses are doubtful")
          .in(table));
}

}  // namespace

Stamps stamps_of(const Case& input, const Hashes& hashes) {
  Case part{.views = input.views};
  for (ViewEntry& view : part.views) view.name.clear();
  part.settings.max_error_mm = input.settings.max_error_mm;
  part.joints = priors_of(input);
  Stamps stamps;
  for (const ObjectEntry& object : input.objects) {
    part.objects = {{"", object.volume, object.options, object.label, object.region, object.threshold}};
    stamps.push_back(
        hash_bytes(encode_case(part, [&](const Source& source) { return hashes.at(source.path()); }).dump()));
  }
  return stamps;
}

bool doubt_changed(TrackFrame& frame, const Stamps& then, const Stamps& now) {
  bool has_changed = false;
  for (std::size_t i = 0; i < frame.size(); ++i) {
    if (then[i] == now[i] || !frame[i].seen()) continue;
    frame[i].cast_doubt(ReasonCode::inputs_changed);
    has_changed = true;
  }
  return has_changed;
}

std::array<Path, 2> track_files_beside(Path case_file) {
  return {Path(case_file).replace_extension(".poses.csv"), case_file.replace_extension(".poses.json")};
}

void save_track_beside(const Path& case_file, const Case& input, const Hashes& hashes, const Track& track,
                       const Stamps& stamps, const Scene& scene, const CaseFrames& frames, Outputs& outputs) {
  std::string text = track_table_header(frames.layout());
  for (int index = 0; index < track.frames; ++index) {
    const TrackFrame points = track.frame(index);
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (points[i].is_tried)
        text += format_track_row({index, scene.objects[i].name, points[i]}, frames.seconds(index),
                                 frames.source_numbers(index), frames.layout(), tracked_points(scene.objects[i]));
    }
  }
  const auto [table, record] = track_files_beside(case_file);
  outputs.write(table, text);
  Json json{{kStampsKey, 2}, {"poses", hash_bytes(text)}, {"stamps", stamps}};
  json.update(provenance_of(input, case_file.parent_path(), hashes));
  outputs.write(record, format_json(json));
}

std::optional<Track> read_track_beside(const Case& input, const Hashes& hashes, int frames) {
  const Stamps stamps = stamps_of(input, hashes);
  const Path table = track_files_beside(input.file)[0];
  if (!exists(table)) return std::nullopt;
  const std::optional<SavedStamps> saved = stamps_beside(table, input, hashes);
  const Stamps then = saved && !saved->is_edited                      ? saved->stamps
                      : !saved && unstamped_table_holds(table, input) ? stamps
                                                                      : Stamps(stamps.size());
  std::vector<TrackFrame> all = frames_in(table, input, frames);
  for (TrackFrame& frame : all) doubt_changed(frame, then, stamps);
  return track_of(std::move(all));
}

bool is_pose_table(const Path& file) {
  const std::string extension = extension_of(file);
  return extension != ".tra" && extension != ".jts" && extension != ".jtak" &&
         !is_jointtrack_poses(decode_text(read_head(file, 256)));
}

bool is_stream_table(const Path& file) {
  return head_contains(file, "") &&
         decode_text(read_head(file, 1U << 16U)).find(kStreamTimeColumn) != std::string::npos;
}

CaseFrames frames_of_poses(const Path& file, const Case& input, const LoadedCase& loaded) {
  if (!is_stream_table(file)) return {input, loaded};
  const std::map<int, double> seconds = read_times(file, limits::kFrames + 1);
  if (seconds.empty()) refuse(file, "it holds no frame");
  return {input, loaded, seconds};
}

ImportedTrack import_track(const Path& file, const Inputs& inputs, int frames, std::optional<std::size_t> object) {
  if (!is_pose_table(file)) return {naming(file, [&] { return import_foreign(file, inputs.loaded, frames, object); })};
  ImportedTrack track{frames_in(file, inputs.input, frames)};
  check_provenance(file, inputs, track);
  CaseFrames timed = frames_of_poses(file, inputs.input, inputs.loaded);
  Warnings told_on_export;
  naming(file, [&] { timed.take_times(read_times(file, frames), told_on_export); });
  track.rate_hz = timed.rate_hz();
  return track;
}

}  // namespace rayfit
