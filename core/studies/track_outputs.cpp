#include "core/studies/track_outputs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <fstream>

#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/pose_table.h"
#include "core/io/results/exports.h"
#include "core/io/results/plot.h"
#include "core/io/text.h"
#include "core/studies/joint_files.h"
#include "core/studies/track_movie.h"
#include "core/tracking/smoothing.h"

namespace rayfit {
namespace {

bool is_whole_table(const Path& file) {
  std::ifstream table(file);
  const std::string pending = fmt::format(",{},,", kPending);
  for (std::string line; std::getline(table, line);) {
    if (line.find(pending) != std::string::npos) return false;
  }
  return table.is_open();
}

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
    std::string stem = loaded.scene.objects[i].name.substr(0, 100);
    std::ranges::replace_if(
        stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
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
  TrackPlots(const Scene& scene, std::span<const Joint> joints, int frames)
      : scene_(scene), joints_(joints), first_poses_(scene.objects.size()) {
    const auto add_motion = [&](const std::string& name, const std::string& axes) {
      plots_.emplace_back(name + " (mm)", std::vector<std::string>{"x", "y", "z"}, frames);
      const auto about = [&](int k) { return fmt::format("about {}", axes[k]); };
      plots_.emplace_back(name + " (degrees)", std::vector{about(0), about(1), about(2)}, frames);
    };
    for (const Object& object : scene.objects) add_motion(object.name, "xyz");
    for (const Joint& joint : joints) add_motion(joint.entry.name, name_of(joint.entry.order));
    std::vector<std::string> views;
    for (const View& view : scene.views) views.push_back(view.name);
    for (std::size_t i = 0; views.size() > 1 && i < scene.objects.size(); ++i)
      plots_.emplace_back(scene.objects[i].name + ", residual (mm)", views, frames);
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
    for (const Joint& joint : joints_) {
      const std::optional<Rigid> pose = joint_pose(joint, frame);
      add_motion(pose ? std::optional(joint.values(*pose)) : std::nullopt);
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
  std::vector<TrackPlot> plots_;
};

/// Frames outside the trial's range have rows only if an earlier run tracked them.
bool has_rows(const CaseFrames& frames, int index, const TrackFrame& frame) {
  return frames.range().contains(index) || std::ranges::any_of(frame, &TrackPoint::is_tried);
}

void write_table(const Path& file, const Track& track, const Scene& scene, const CaseFrames& frames) {
  AtomicFile table(file);
  table.write(track_table_header(scene.views.size()));
  for (int index = 0; index < track.frames; ++index) {
    const TrackFrame frame = track.frame(index);
    for (std::size_t i = 0; i < frame.size() && has_rows(frames, index, frame); ++i) {
      const PoseRow row{index, scene.objects[i].name, frame[i], track.is_stopped && !frame[i].is_tried};
      table.write(format_track_row(row, frames.seconds(index), frames.source_numbers(index)));
    }
  }
  table.commit();
}

/// `all` gets the poses of all objects side by side, if Autoscoper has frames for them.
void write_for_other_programs(const Path& all, std::span<const BoneFile> bones, const Track& track,
                              const LoadedCase& loaded, bool trusted_only) {
  std::optional<AtomicFile> tra;
  if (has_autoscoper_frames(loaded)) tra.emplace(all);
  std::deque<AtomicFile> files;
  for (const BoneFile& bone : bones)
    files.emplace_back(bone.path).write(bone.path.extension() == ".jts" ? jts_header() : "");
  for (int index = 0; index < track.frames; ++index) {
    TraPoses poses;
    for (const TrackPoint& point : track.frame(index))
      poses.push_back(trusted_only && point.verdict != Verdict::trusted ? std::nullopt : point.seen());
    const TraPoses in_autoscoper = tra ? to_autoscoper(loaded, poses) : TraPoses();
    if (tra) tra->write(format_tra_line(in_autoscoper));
    for (std::size_t k = 0; k < bones.size(); ++k) {
      const std::size_t i = bones[k].object;
      files[k].write(bones[k].path.extension() == ".jts" ? format_jts_line(poses[i])
                                                         : format_tra_line({in_autoscoper[i]}));
    }
  }
  if (tra) tra->commit();
  for (AtomicFile& file : files) file.commit();
}

}  // namespace

void OutputOptions::validate(std::optional<double> rate_hz) const {
  if (!(smoothing_frames >= 0 && smoothing_frames <= kMostSmoothingFrames))
    throw InputError(fmt::format("smooth over 0 to {} frames, not {}", kMostSmoothingFrames, smoothing_frames));
  if (!cutoff_hz) return;
  if (smoothing_frames > 0) throw InputError("smooth, or filter with a cut-off, but not both");
  if (!rate_hz) throw InputError(R"(a cut-off in Hz needs the frame rate; give "trial": {"frame_rate_hz": ...})");
  if (!(*cutoff_hz > 0 && 2 * *cutoff_hz < *rate_hz))
    throw InputError(
        fmt::format("the cut-off must be above 0 and below half of the frame rate, which is {:.4g} Hz", *rate_hz));
}

TrackOutputs::TrackOutputs(const Case& input, LoadedCase& loaded, const CaseFrames& frames, Path folder,
                           OutputOptions options)
    : loaded_(loaded),
      frames_(frames),
      folder_(std::move(folder)),
      options_(std::move(options)),
      joints_(read_joints(input, loaded.warnings)) {
  if (!joints_.empty() && !frames.rate_hz())
    loaded.warn(
        R"(The frames have no times, so there is no joints.mot; give "trial": {"frame_rate_hz": ...} for one.)");
  naming(input.file, [&] { options_.validate(frames.rate_hz()); });
}

void TrackOutputs::check(const std::vector<Path>& inputs) const {
  const Path table = folder_ / "poses.csv";
  const std::vector<Path> smooth{folder_ / "poses-smoothed.csv", folder_ / "poses-smoothed.tra"};
  const std::vector<Path> of_joints = JointFiles::files_in(folder_);
  std::vector<Path> all{table, folder_ / "poses.tra", folder_ / "plot.svg", of_joints[0], smooth[0], smooth[1]};
  for (const BoneFile& bone : bone_files(loaded_, folder_)) all.push_back(bone.path);
  const bool has_our_table = bears_mark(table, "rayfit_poses");
  check_replaceable({table}, has_our_table);
  check_replaceable(all, has_our_table || bears_mark(checkpoint_file(folder_), "rayfit_track"));
  for (const Path& file : joints_.empty() ? std::vector<Path>() : of_joints)
    check_replaceable({file}, bears_mark(file, "rayfit_joints"));
  if (smooths()) check_replaceable(smooth, bears_mark(smooth[0], "rayfit_poses"));
  all.insert(all.end(), {of_joints[1], of_joints[2], checkpoint_file(folder_)});
  check_outputs(all, inputs);
  if (!options_.movie.empty()) check_movie(options_.movie, inputs);
}

Track TrackOutputs::finished(const Track& track) const {
  if (options_.cutoff_hz)
    return low_passed(track, *options_.cutoff_hz / frames_.rate_hz().value(), loaded_.scene.objects);
  return smooths() ? smoothed(track, options_.smoothing_frames, loaded_.scene.objects) : track;
}

Path TrackOutputs::write(const Track& track, bool writes_raw_table) const {
  Path folder = track.is_stopped && is_whole_table(folder_ / "poses.csv") ? folder_ / kPartialFolder : folder_;
  if (writes_raw_table) write_table(folder / "poses.csv", track, loaded_.scene, frames_);
  // An earlier run's would pass for this one's.
  JointFiles::remove_from(folder);
  if (bears_mark(folder / "poses-smoothed.csv", "rayfit_poses")) {
    std::filesystem::remove(folder / "poses-smoothed.csv");
    std::filesystem::remove(folder / "poses-smoothed.tra");
  }
  std::filesystem::remove(folder / "poses.tra");

  const Track used = finished(track);
  if (smooths()) {
    write_for_other_programs(folder / "poses.tra", {}, track, loaded_, options_.trusted_only);
    write_table(folder / "poses-smoothed.csv", used, loaded_.scene, frames_);
  }
  write_for_other_programs(folder / (smooths() ? "poses-smoothed.tra" : "poses.tra"), bone_files(loaded_, folder), used,
                           loaded_, options_.trusted_only);
  std::optional<JointFiles> joint_files;
  if (!joints_.empty()) joint_files.emplace(joints_, folder, options_.trusted_only);
  TrackPlots plots(loaded_.scene, joints_, track.frames);
  for (int index = 0; index < track.frames; ++index) {
    const TrackFrame frame = used.frame(index);
    if (!has_rows(frames_, index, frame)) continue;
    if (joint_files) joint_files->add(index, frames_.seconds(index), frame, track.is_stopped);
    plots.add(index, frame);
  }
  if (joint_files) joint_files->commit();
  write_file(folder / "plot.svg", plots.format());
  return folder;
}

bool TrackOutputs::write_movie(const Track& track, const std::function<Device&()>& device,
                               const std::stop_token& stop) const {
  return options_.movie.empty() ||
         write_track_movie(options_.movie, finished(track), loaded_.scene, frames_, device(), stop);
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

}  // namespace rayfit
