#include "core/workflow/track/track_outputs.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/plot.h"
#include "core/io/formats/pose_table.h"
#include "core/io/text.h"
#include "core/results/exports.h"
#include "core/tracking/smoothing.h"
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

std::vector<BoneFile> bone_files(const LoadedCase& loaded, const Path& folder) {
  std::vector<BoneFile> files;
  std::vector<std::string> stems;
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    std::string stem = as_file_name(loaded.scene.objects[i].name);
    while (std::ranges::count(stems, lower_case(stem)) > 0) stem += fmt::format("-{}", i);
    stems.push_back(lower_case(stem));
    if (has_autoscoper_frames(loaded)) files.push_back({i, folder / "bones" / (stem + ".tra")});
    if (loaded.scene.objects[i].volume->material) files.push_back({i, folder / "bones" / (stem + ".jts")});
  }
  return files;
}

/// Curves over the frames. It keeps a bounded number of points.
class TrackPlot {
 public:
  TrackPlot(const std::string& label, const std::vector<std::string>& curves, int frames)
      : stride_(1 + frames / 2000), plot_{"Frame", label, {}} {
    for (const std::string& name : curves) plot_.curves.push_back({name});
  }
  /// With no values, the lines break.
  void add(int frame, std::span<const double> values) {
    for (std::size_t k = 0; frame % stride_ == 0 && k < plot_.curves.size(); ++k)
      plot_.curves[k].points.push_back({static_cast<double>(frame), k < values.size() ? values[k] : std::nan("")});
  }
  [[nodiscard]] const Plot& plot() const { return plot_; }

 private:
  int stride_;
  Plot plot_;
};

/// plot.svg: each object's motion, each joint, and each view's residuals.
class TrackPlots {
 public:
  TrackPlots(const Scene& scene, const ShownNames& names, std::span<const Joint> joints, int frames)
      : scene_(scene), joints_(joints), first_poses_(scene.objects.size()), joint_values_(joints.size(), Vec6::Zero()) {
    const auto add_motion = [&](const std::string& name, const std::string& axes) {
      plots_.emplace_back(name + " (mm)", std::vector<std::string>{"x", "y", "z"}, frames);
      const auto about = [&](int k) { return fmt::format("about {}", axes[k]); };
      plots_.emplace_back(name + " (degrees)", std::vector{about(0), about(1), about(2)}, frames);
    };
    for (const std::string& name : names.objects) add_motion(name, "xyz");
    for (const Joint& joint : joints) add_motion(joint.entry.name, name_of(joint.entry.order));
    for (std::size_t i = 0; names.views.size() > 1 && i < names.objects.size(); ++i)
      plots_.emplace_back(names.objects[i] + ", residual (mm)", names.views, frames);
  }

  void add(int index, const TrackFrame& frame) {
    auto plot = plots_.begin();
    const auto add_motion = [&](const std::optional<Vec6>& values) {
      for (const int first : {0, 3})
        (plot++)->add(index, values ? std::span(values->data() + first, 3) : std::span<const double>());
    };
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (!first_poses_[i]) first_poses_[i] = frame[i].seen();
      std::optional<Vec6> step;
      if (frame[i].seen()) step = step_between(*first_poses_[i], *frame[i].pose, scene_.objects[i].volume->centre());
      if (step) step->tail<3>() *= degrees(1);
      add_motion(step);
    }
    for (std::size_t i = 0; i < joints_.size(); ++i) {
      const std::optional<Rigid> pose = joint_pose(joints_[i], frame);
      if (pose) joint_values_[i] = joints_[i].values(*pose, joint_values_[i]);
      add_motion(pose ? std::optional(joint_values_[i]) : std::nullopt);
    }
    for (std::size_t i = 0; plot != plots_.end(); ++i) (plot++)->add(index, frame[i].residuals_mm);
  }

  [[nodiscard]] std::string format() const {
    std::vector<Plot> all;
    for (const TrackPlot& plot : plots_) all.push_back(plot.plot());
    return format_plots(all);
  }

 private:
  const Scene& scene_;
  std::span<const Joint> joints_;
  std::vector<std::optional<Rigid>> first_poses_;
  std::vector<Vec6> joint_values_;
  std::vector<TrackPlot> plots_;
};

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
         "smoothing, a movie and the choice of doubtful poses are about a track's files, and need a folder");
}

TrackOutputs::TrackOutputs(const Case& input, LoadedCase& loaded, const CaseFrames& frames, Path folder,
                           OutputOptions options)
    : loaded_(loaded),
      frames_(frames),
      folder_(std::move(folder)),
      options_(std::move(options)),
      joints_(loaded.joints),
      names_(input) {
  if (!joints_.empty() && !frames.rate_hz())
    loaded.warn({Code::no_frame_rate, "The frames have no times, so there is no joints.mot."});
  naming(input.file, [&] { options_.validate(frames.rate_hz()); });
}

void TrackOutputs::claim(Outputs& outputs, bool writes_table) const {
  std::vector<Path> all{folder_ / "poses.tra", folder_ / "plot.svg"};
  if (writes_table) all.insert(all.begin(), {table_file(folder_), record_file(folder_), checkpoint_file(folder_)});
  if (smooths()) all.insert(all.end(), {folder_ / "poses-smoothed.csv", folder_ / "poses-smoothed.tra"});
  if (!joints_.empty()) std::ranges::copy(JointFiles::files_in(folder_), std::back_inserter(all));
  if (has_markers_to_check(loaded_.scene)) all.push_back(marker_file(folder_));
  for (const BoneFile& bone : bone_files(loaded_, folder_)) all.push_back(bone.path);
  outputs.claim_in(folder_, all);
  if (!options_.movie.empty()) {
    if (extension_of(options_.movie) != ".mp4") refuse(options_.movie, "a movie is written as .mp4");
    outputs.claim(options_.movie);
  }
  outputs.reserve(folder_);
}

Track TrackOutputs::finished(const Track& track) const {
  if (!smooths()) return track;
  const std::vector<Object>& objects = loaded_.scene.objects;
  const Track even = evenly_timed(track, frames_, objects);
  const Track smooth = options_.cutoff_hz ? low_passed(even, *options_.cutoff_hz / frames_.rate_hz().value(), objects)
                                          : smoothed(even, options_.smoothing_frames, objects);
  const auto at_frame = [track, smooth, this](int index) {
    TrackFrame frame = track.frame(index);
    const TrackFrame filtered = smooth.frame(frames_.ticks(index));
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (frame[i].is_tried) frame[i] = filtered[i];
    }
    return frame;
  };
  return {track.frames, at_frame, track.is_stopped};
}

std::string TrackOutputs::write_table(const Track& track, Outputs& outputs) const {
  return write_poses_table(outputs, table_file(folder_), track, loaded_.scene, frames_);
}

Warnings TrackOutputs::write_derived(const Track& track, Outputs& outputs) const {
  const Track used = finished(track);
  if (smooths()) {
    write_for_other_programs(outputs, folder_ / "poses.tra", {}, track, loaded_, options_);
    write_poses_table(outputs, folder_ / "poses-smoothed.csv", used, loaded_.scene, frames_);
  } else {
    outputs.retire(folder_ / "poses-smoothed.tra");
    outputs.retire(folder_ / "poses-smoothed.csv");
  }
  write_for_other_programs(outputs, folder_ / (smooths() ? "poses-smoothed.tra" : "poses.tra"),
                           bone_files(loaded_, folder_), used, loaded_, options_);

  write_marker_file(outputs, folder_, track, loaded_.scene);
  std::optional<JointFiles> joint_files;
  if (joints_.empty()) {
    for (const Path& file : JointFiles::files_in(folder_)) outputs.retire(file);
  } else {
    joint_files.emplace(outputs, joints_, folder_, [this](const TrackPoint& point) { return options_.exports(point); });
  }
  TrackPlots plots(loaded_.scene, names_, joints_, track.frames);
  std::ptrdiff_t left_out = 0;
  for (int index = 0; index < track.frames; ++index) {
    const TrackFrame frame = used.frame(index);
    if (!has_rows(frames_, index, frame)) continue;
    if (joint_files) joint_files->add(index, frames_.seconds(index), frame, track.is_stopped);
    plots.add(index, frame);
    left_out +=
        std::ranges::count_if(frame, [&](const TrackPoint& point) { return point.seen() && !options_.exports(point); });
  }
  if (joint_files) joint_files->finish();
  outputs.write(folder_ / "plot.svg", plots.format());
  if (left_out == 0 || options_.trusted_only) return {};
  return {{Code::doubt_left_out,
           fmt::format("The .tra, .jts and .mot files cannot mark a doubtful pose, so {} of those are left out.",
                       left_out)}};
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
