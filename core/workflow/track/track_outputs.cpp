#include "core/workflow/track/track_outputs.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/case/provenance.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/pose_table.h"
#include "core/io/text.h"
#include "core/results/exports.h"
#include "core/tracking/smoothing.h"
#include "core/workflow/curves/contact_files.h"
#include "core/workflow/curves/figures.h"
#include "core/workflow/track/even_times.h"
#include "core/workflow/track/joint_files.h"
#include "core/workflow/track/marker_file.h"
#include "core/workflow/track/track_movie.h"

namespace rayfit {
namespace {

bool has_autoscoper_frames(const LoadedCase& loaded) {
  return std::ranges::all_of(
      loaded.objects, [](const ObjectDetails& object) { return object.source.autoscoper_from_volume.has_value(); });
}

/// One object's poses in another program's format.
struct BoneFile {
  std::size_t object;
  Path path;
};

/// The names as parts of files' names, which differ even where a file system ignores case.
std::vector<std::string> distinct_stems(std::span<const std::string> names) {
  std::vector<std::string> stems;
  for (const std::string& name : names) {
    std::string stem = as_file_name(name);
    while (std::ranges::count(stems, lower_case(stem), lower_case) > 0) stem += fmt::format("-{}", stems.size());
    stems.push_back(stem);
  }
  return stems;
}

std::vector<BoneFile> bone_files(const LoadedCase& loaded, const Path& folder) {
  std::vector<std::string> names;
  for (const Object& object : loaded.scene.objects) names.push_back(object.name);
  const std::vector<std::string> stems = distinct_stems(names);
  std::vector<BoneFile> files;
  for (std::size_t i = 0; i < stems.size(); ++i) {
    if (has_autoscoper_frames(loaded)) files.push_back({i, folder / "bones" / (stems[i] + ".tra")});
    if (loaded.scene.objects[i].volume->material) files.push_back({i, folder / "bones" / (stems[i] + ".jts")});
  }
  return files;
}

/// The distance map of a joint's parent or child in one frame.
struct MapFile {
  std::size_t joint;
  int end;
  int frame;
  Path path;
};

std::vector<MapFile> map_files(std::span<const Joint> joints, const std::vector<int>& frames, const Path& folder) {
  std::vector<std::string> names;
  for (const Joint& joint : joints) names.push_back(joint.entry.name);
  const std::vector<std::string> stems = distinct_stems(names);
  std::vector<MapFile> files;
  for (std::size_t i = 0; i < joints.size(); ++i) {
    for (const int frame : joints[i].entry.contact ? std::set(frames.begin(), frames.end()) : std::set<int>()) {
      for (const int end : {0, 1})
        files.push_back(
            {i, end, frame, folder / fmt::format("map-{}-{}-{}.ply", stems[i], end == 0 ? "parent" : "child", frame)});
    }
  }
  return files;
}

/// Frames outside the trial's range have rows only if an earlier run tracked them.
bool has_rows(const CaseFrames& frames, int index, const TrackFrame& frame) {
  return frames.range().contains(index) || std::ranges::any_of(frame, &TrackPoint::is_tried);
}

std::string write_poses_table(Outputs& outputs, const Path& file, const Track& track, const Scene& scene,
                              const CaseFrames& frames) {
  OutputFile table(outputs, file);
  table.write(track_table_header(frames.layout()));
  for (int index = 0; index < track.frames; ++index) {
    const TrackFrame frame = track.frame(index);
    for (std::size_t i = 0; i < frame.size() && has_rows(frames, index, frame); ++i) {
      const PoseRow row{index, scene.objects[i].name, frame[i], track.is_stopped && !frame[i].is_tried};
      table.write(format_track_row(row, frames.seconds(index), frames.source_numbers(index), frames.layout(),
                                   tracked_points(scene.objects[i])));
    }
  }
  return table.finish();
}

/// `all` gets the poses of all objects side by side, if Autoscoper has frames for them.
void write_for_other_programs(Outputs& outputs, const Path& all, std::span<const BoneFile> bones, const Track& track,
                              const LoadedCase& loaded, const OutputOptions& options) {
  std::optional<OutputFile> tra;
  if (has_autoscoper_frames(loaded)) tra.emplace(outputs, all);
  if (!tra) outputs.retire(all);
  std::deque<OutputFile> files;
  for (const BoneFile& bone : bones)
    files.emplace_back(outputs, bone.path).write(bone.path.extension() == ".jts" ? jts_header() : "");
  for (int index = 0; index < track.frames; ++index) {
    TraPoses poses;
    for (const TrackPoint& point : track.frame(index))
      poses.push_back(options.exports(point) ? point.seen() : std::nullopt);
    const TraPoses in_autoscoper = tra ? to_autoscoper(loaded, poses) : TraPoses();
    if (tra) tra->write(format_tra_line(in_autoscoper));
    for (std::size_t k = 0; k < bones.size(); ++k) {
      const std::size_t i = bones[k].object;
      files[k].write(bones[k].path.extension() == ".jts" ? format_jts_line(poses[i])
                                                         : format_tra_line({in_autoscoper[i]}));
    }
  }
  if (tra) tra->finish();
  for (OutputFile& file : files) file.finish();
}

}  // namespace

void OutputOptions::validate(std::optional<double> rate_hz) const {
  if (!(smoothing_frames >= 0 && smoothing_frames <= kMostSmoothingFrames))
    throw InputError(fmt::format("smooth over 0 to {} frames, not {}", kMostSmoothingFrames, smoothing_frames));
  if (trusted_only && with_doubtful)
    throw InputError("ask for only the trusted poses or for the doubtful ones too, but not both");
  if (!cutoff_hz) return;
  if (smoothing_frames > 0) throw InputError("smooth, or filter with a cut-off, but not both");
  if (!rate_hz) throw Refusal({Code::no_frame_rate, "a cut-off in Hz needs the frame rate"});
  if (!(*cutoff_hz > 0 && 2 * *cutoff_hz < *rate_hz))
    throw InputError(
        fmt::format("the cut-off must be above 0 and below half of the frame rate, which is {:.4g} Hz", *rate_hz));
}

void refuse_options_without_folder(const Case& input) {
  refuse(input.file,
         "smoothing, a movie, distance maps and the choice of doubtful poses are about a track's files, and need a "
         "folder");
}

TrackOutputs::TrackOutputs(const Case& input, LoadedCase& loaded, const CaseFrames& frames, Path folder,
                           OutputOptions options)
    : loaded_(loaded),
      frames_(frames),
      folder_(std::move(folder)),
      options_(std::move(options)),
      meter_(input, loaded, loaded),
      names_(input),
      provenance_(provenance_of(input, folder_)) {
  if (!loaded.joints.empty() && !frames.rate_hz())
    loaded.warn({Code::no_frame_rate, "The frames have no times, so there is no joints.mot."});
  naming(input.file, [&] { options_.validate(frames.rate_hz()); });
  for (const int frame : options_.map_frames) {
    if (map_files(loaded.joints, {frame}, folder_).empty())
      refuse(input.file, "a distance map needs a joint with contact");
    if (frame < 0 || frame >= frames.frames())
      refuse(input.file, "there is no frame {} to map: the {} frames count from 0", frame, frames.frames());
  }
}

void TrackOutputs::claim(Outputs& outputs, bool writes_table) const {
  std::vector<Path> all{folder_ / "poses.tra", folder_ / "plot.svg", curves_file(folder_), curves_record_file(folder_)};
  if (writes_table) all.insert(all.begin(), {table_file(folder_), record_file(folder_), checkpoint_file(folder_)});
  if (options_.smooths()) all.insert(all.end(), {folder_ / "poses-smoothed.csv", folder_ / "poses-smoothed.tra"});
  if (!loaded_.joints.empty()) std::ranges::copy(JointFiles::files_in(folder_), std::back_inserter(all));
  if (!map_files(loaded_.joints, {0}, folder_).empty()) all.push_back(folder_ / "contact.svg");
  for (const MapFile& map : map_files(loaded_.joints, options_.map_frames, folder_)) all.push_back(map.path);
  if (has_markers_to_check(loaded_.scene)) all.push_back(marker_file(folder_));
  for (const BoneFile& bone : bone_files(loaded_, folder_)) all.push_back(bone.path);
  outputs.claim_in(folder_, all);
  if (!options_.movie.empty()) {
    if (extension_of(options_.movie) != ".mp4") refuse(options_.movie, "a movie is written as .mp4");
    outputs.claim(options_.movie);
  }
  outputs.reserve(folder_);
}

Track smoothed_as(const OutputOptions& options, const Track& track, const CaseFrames& frames,
                  std::span<const Object> objects) {
  if (!options.smooths()) return track;
  const Track even = evenly_timed(track, frames, objects);
  const Track smooth = options.cutoff_hz ? low_passed(even, *options.cutoff_hz / frames.rate_hz().value(), objects)
                                         : smoothed(even, options.smoothing_frames, objects);
  const auto at_frame = [track, smooth, &frames](int index) {
    TrackFrame frame = track.frame(index);
    const TrackFrame filtered = smooth.frame(frames.ticks(index));
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (frame[i].is_tried) frame[i] = filtered[i];
    }
    return frame;
  };
  return {track.frames, at_frame, track.is_stopped};
}

Measures measures_of(const Track& track, const CaseFrames& frames, const TrackMeter& meter,
                     const TrackMeter::Names& names) {
  std::vector<int> rows;
  std::vector<double> seconds;
  for (int index = 0; index < track.frames; ++index) {
    if (!frames.range().contains(index) && !has_rows(frames, index, track.frame(index))) continue;
    rows.push_back(index);
    seconds.push_back(frames.seconds(index).value_or(NAN));
  }
  return meter.measure(track, rows, seconds, names);
}

Measures measures_of(const Track& track, const CaseFrames& frames, const Case& input, const LoadedCase& loaded) {
  Findings findings;
  const ShownNames names(input);
  Measures measures = measures_of(track, frames, TrackMeter(input, loaded, findings), {names.objects, names.views});
  measures.warnings.insert(measures.warnings.begin(), findings.warnings.begin(), findings.warnings.end());
  return measures;
}

std::string TrackOutputs::write_table(const Track& track, Outputs& outputs) const {
  return write_poses_table(outputs, table_file(folder_), track, loaded_.scene, frames_);
}

void TrackOutputs::write_contact(const Track& used, Measures& measures, Outputs& outputs) const {
  const std::string figure = contact_figure(measures);
  figure.empty() ? outputs.retire(folder_ / "contact.svg") : outputs.write(folder_ / "contact.svg", figure);
  std::set<Path> written;
  for (const MapFile& map : map_files(loaded_.joints, options_.map_frames, folder_)) {
    const MeasuredJoint& measured = measures.joints[map.joint];
    const TrackFrame frame = used.frame(map.frame);
    const TrackPoint& parent = frame[measured.joint.parent];
    const TrackPoint& child = frame[measured.joint.child];
    if (options_.exports(parent) && options_.exports(child)) {
      const std::vector<float> distances =
          measured.contact->distance_map(map.end, child.pose.value().inverse() * parent.pose.value());
      outputs.write(*written.insert(map.path).first, format_distance_map(measured.contact->mesh(map.end), distances));
    } else if (map.end == 0) {
      measures.warnings.emplace_back(
          parent.seen() && child.seen() ? Code::doubt_left_out : Code::pose_not_exported,
          fmt::format("The distance maps of '{}' in frame {} are left out, as its poses are not trusted.",
                      measured.joint.entry.name, map.frame));
    }
  }
  for (const Path& file : list_files(folder_)) {
    if (file.filename().string().starts_with("map-") && !written.contains(file)) outputs.retire(file);
  }
}

std::string TrackOutputs::format_method(const Measures& measures) const {
  Json method{{"rayfit_curves", 1},
              {"cutoff_hz", options_.cutoff_hz ? Json(*options_.cutoff_hz) : Json()},
              {"smoothing_frames", options_.smoothing_frames},
              {"frame_rate_hz", frames_.rate_hz() ? Json(frames_.rate_hz().value()) : Json()},
              {"poses_without_verdicts", options_.trusted_only    ? "trusted"
                                         : options_.with_doubtful ? "with-doubtful"
                                                                  : "trusted-and-own"},
              {"joints", Json::array()},
              {"assumptions", loaded_.assumptions},
              {"warnings", measures.warnings}};
  for (const MeasuredJoint& measured : measures.joints) {
    const Joint& joint = measured.joint;
    method["joints"].push_back({{"name", joint.entry.name},
                                {"side", name_of(joint.entry.side)},
                                {"order", name_of(joint.entry.order)},
                                {"angles", joint.angle_names()},
                                {"signs", json_list(joint.entry.signs)},
                                {"parent_volume_from_anatomy", json_rows(joint.parent_volume_from_anatomy.matrix())},
                                {"child_volume_from_anatomy",
                                 joint.awaited_frame ? Json() : json_rows(joint.child_volume_from_anatomy.matrix())}});
  }
  method.update(provenance_);
  return format_json(method);
}

Measures TrackOutputs::write_derived(const Track& track, Outputs& outputs) const {
  const Track used = finished(track);
  if (options_.smooths()) {
    write_for_other_programs(outputs, folder_ / "poses.tra", {}, track, loaded_, options_);
    write_poses_table(outputs, folder_ / "poses-smoothed.csv", used, loaded_.scene, frames_);
  } else {
    outputs.retire(folder_ / "poses-smoothed.tra");
    outputs.retire(folder_ / "poses-smoothed.csv");
  }
  write_for_other_programs(outputs, folder_ / (options_.smooths() ? "poses-smoothed.tra" : "poses.tra"),
                           bone_files(loaded_, folder_), used, loaded_, options_);

  write_marker_file(outputs, folder_, track, loaded_.scene);
  Measures measures = measures_of(used, frames_, meter_, {names_.objects, names_.views});
  std::optional<JointFiles> joint_files;
  if (measures.joints.empty()) {
    for (const Path& file : JointFiles::files_in(folder_)) outputs.retire(file);
  } else {
    joint_files.emplace(outputs, measures, folder_,
                        [this](const TrackPoint& point) { return options_.exports(point); });
  }
  std::ptrdiff_t left_out = 0;
  for (std::size_t row = 0; row < measures.curves.frames.size(); ++row) {
    const TrackFrame frame = used.frame(measures.curves.frames[row]);
    if (joint_files) joint_files->add(row, frame, track.is_stopped);
    left_out +=
        std::ranges::count_if(frame, [&](const TrackPoint& point) { return point.seen() && !options_.exports(point); });
  }
  if (joint_files) joint_files->finish();
  write_contact(used, measures, outputs);
  outputs.write(curves_file(folder_), format_curves(measures.curves));
  outputs.write(curves_record_file(folder_), format_method(measures));
  outputs.write(folder_ / "plot.svg", overview_of(measures.curves));
  if (left_out > 0 && !options_.trusted_only)
    measures.warnings.emplace_back(
        Code::doubt_left_out,
        fmt::format("The .tra, .jts and .mot files cannot mark a doubtful pose, so {} of those are left out.",
                    left_out));
  return measures;
}

bool TrackOutputs::write_movie(const Track& track, Outputs& outputs, const EngineSource& engine,
                               const std::stop_token& stop) const {
  return options_.movie.empty() ||
         write_track_movie(outputs, options_.movie, finished(track), loaded_.scene, frames_, engine().device(), stop);
}

Track read_track(const Path& file, const Case& input, int frames) {
  return naming(file, [&] {
    std::vector<TrackFrame> all(frames, TrackFrame(input.objects.size()));
    bool is_stopped = false;
    for (const PoseRow& row : parse_pose_table(read_text(file))) {
      if (row.frame >= frames)
        throw InputError(fmt::format("it has a frame {}, but the case's {} frames count from 0", row.frame, frames));
      TrackPoint& point =
          all[row.frame][row.object.empty() && input.objects.size() == 1 ? 0 : input.object_named(row.object)];
      if (point.is_tried) throw InputError(fmt::format("'{}' stands twice in frame {}", row.object, row.frame));
      point = row.point;
      is_stopped = is_stopped || row.is_pending;
    }
    return track_of(std::move(all), is_stopped);
  });
}

std::map<int, double> read_times(const Path& file, int frames) {
  std::map<int, double> seconds;
  for (const PoseRow& row : naming(file, [&] { return parse_pose_table(read_text(file)); })) {
    if (row.seconds && row.frame < frames) seconds.emplace(row.frame, *row.seconds);
  }
  return seconds;
}

}  // namespace rayfit
