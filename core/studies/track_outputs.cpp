#include "core/studies/track_outputs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <fstream>

#include "core/io/formats/autoscoper.h"
#include "core/io/formats/pose_table.h"
#include "core/io/results/exports.h"
#include "core/io/results/plot.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

Joint joint_of(const JointEntry& entry, const std::vector<std::string>& names) {
  const auto object_named = [&](const std::string& name) -> std::size_t {
    const auto found = std::ranges::find(names, lower_case(name), lower_case);
    if (found == names.end()) {
      throw InputError(fmt::format("joint '{}': there is no object '{}'; expected one of {}", entry.name, name,
                                   fmt::join(names, ", ")));
    }
    return found - names.begin();
  };
  return {entry.name,
          object_named(entry.parent),
          object_named(entry.child),
          checked_rigid(entry.parent_volume_from_anatomy),
          checked_rigid(entry.child_volume_from_anatomy),
          entry.order};
}

bool is_whole_table(const Path& file) {
  std::ifstream table(file);
  const std::string pending = fmt::format(",{},,", kPending);
  for (std::string line; std::getline(table, line);) {
    if (line.find(pending) != std::string::npos) return false;
  }
  return table.is_open();
}

/// poses.csv, and poses.tra if every volume has a frame in Autoscoper.
class PoseFiles {
 public:
  PoseFiles(const Path& stem, const LoadedCase& loaded) : loaded_(loaded), table_(Path(stem) += ".csv") {
    table_.write(pose_table_header());
    if (std::ranges::all_of(loaded.objects, [](const ObjectDetails& object) {
          return object.source.autoscoper_from_volume.has_value();
        })) {
      tra_.emplace(Path(stem) += ".tra");
    }
  }

  void add(int index, const TrackFrame& frame, bool is_stopped) {
    TraPoses poses;
    for (const TrackPoint& point : frame) {
      PoseRow row = pose_row(index, loaded_.scene.objects[poses.size()].name, point);
      row.is_pending = is_stopped && !point.is_tried;
      table_.write(format_pose_row(row));
      poses.push_back(point.seen());
    }
    if (tra_) tra_->write(format_tra_line(to_autoscoper(loaded_, poses)));
  }

  void commit() {
    table_.commit();
    if (tra_) tra_->commit();
  }

 private:
  const LoadedCase& loaded_;
  AtomicFile table_;
  std::optional<AtomicFile> tra_;
};

/// Only trusted neighbours count, and only within the stretch in which the object stays in sight.
TrackFrame smoothed(const std::deque<TrackFrame>& window, int middle, double sigma, const Scene& scene) {
  TrackFrame frame = window[middle];
  for (std::size_t i = 0; i < frame.size(); ++i) {
    if (!frame[i].seen()) continue;
    std::vector<TimedPose> poses{{0, *frame[i].pose}};
    for (const int direction : {-1, 1}) {
      for (int k = middle + direction; k >= 0 && k < std::ssize(window) && window[k][i].seen(); k += direction) {
        if (window[k][i].verdict == Verdict::trusted)
          poses.push_back({static_cast<double>(k - middle), *window[k][i].pose});
      }
    }
    const Vec3 centre = scene.objects[i].volume->centre();
    frame[i].pose = smooth_pose(poses, sigma, centre);
    // The verdict was on the raw pose, and too wide a filter flattens real motion.
    constexpr double kFarMm = 1;
    constexpr double kFarDegrees = 2;
    const Vec6 moved = step_between(poses[0].pose, *frame[i].pose, centre);
    frame[i].uncertainty_mm += moved.head<3>().norm();
    frame[i].uncertainty_degrees += degrees(moved.tail<3>().norm());
    if (moved.head<3>().norm() > kFarMm || degrees(moved.tail<3>().norm()) > kFarDegrees)
      frame[i].verdict = Verdict::doubtful;
  }
  return frame;
}

/// Two plots, of a shift and a turn over the frames. It keeps a bounded number of points.
class MotionPlot {
 public:
  MotionPlot(const std::string& name, const char* turn_label, int frames)
      : stride_(1 + frames / 2000),
        plots_{{"Frame", name + " (mm)", {{"x"}, {"y"}, {"z"}}}, {"Frame", name + " (degrees)", {}}} {
    for (const char axis : std::string_view(turn_label)) plots_[1].curves.push_back({fmt::format("about {}", axis)});
  }
  void add(int frame, const std::optional<Vec6>& values) {
    if (frame % stride_ != 0) return;
    for (int k = 0; k < 6; ++k)
      plots_[k / 3].curves[k % 3].points.push_back({static_cast<double>(frame), values ? (*values)[k] : std::nan("")});
  }
  [[nodiscard]] const std::vector<Plot>& plots() const { return plots_; }

 private:
  int stride_;
  std::vector<Plot> plots_;
};

std::optional<Vec6> joint_values(const Joint& joint, const TrackFrame& frame) {
  if (!frame[joint.parent].seen() || !frame[joint.child].seen()) return std::nullopt;
  const Rigid parent_from_child = (*frame[joint.parent].pose * joint.parent_volume_from_anatomy).inverse() *
                                  *frame[joint.child].pose * joint.child_volume_from_anatomy;
  Vec6 values;
  values << parent_from_child.translation(), cardan_angles(parent_from_child.linear(), joint.order);
  return values;
}

}  // namespace

TrackOutputs::TrackOutputs(const Case& input, Path folder, double smoothing_frames)
    : folder_(std::move(folder)), smoothing_frames_(smoothing_frames) {
  for (const JointEntry& entry : input.joints)
    joints_.push_back(naming(input.file, [&] { return joint_of(entry, input.object_names()); }));
}

void TrackOutputs::check(const std::vector<Path>& inputs) const {
  std::vector<Path> all;
  for (const char* name :
       {"poses.csv", "poses.tra", "plot.svg", "joints.csv", "poses-smoothed.csv", "poses-smoothed.tra"})
    all.push_back(folder_ / name);
  const bool has_our_table = bears_mark(all[0], "rayfit_poses");
  check_replaceable({all[0]}, has_our_table);
  check_replaceable(all, has_our_table || bears_mark(checkpoint_file(folder_), "rayfit_track"));
  if (!joints_.empty()) check_replaceable({all[3]}, bears_mark(all[3], "rayfit_joints"));
  if (smoothing_frames_ > 0) check_replaceable({all[4], all[5]}, bears_mark(all[4], "rayfit_poses"));
  all.push_back(checkpoint_file(folder_));
  check_outputs(all, inputs);
}

Path TrackOutputs::write(const Schedule& schedule, const TrackSink& done, const LoadedCase& loaded) const {
  const Scene& scene = loaded.scene;
  const bool is_stopped = done.size() < schedule.steps();
  Path folder = is_stopped && is_whole_table(folder_ / "poses.csv") ? folder_ / kPartialFolder : folder_;
  PoseFiles raw(folder / "poses", loaded);
  std::optional<PoseFiles> smooth;
  if (smoothing_frames_ > 0) smooth.emplace(folder / "poses-smoothed", loaded);
  AtomicFile joint_table(folder / "joints.csv");
  joint_table.write(
      "frame,joint,verdict,x_mm,y_mm,z_mm,angle1_degrees,angle2_degrees,angle3_degrees,order,rayfit_joints\n");
  std::vector<MotionPlot> plots;
  for (const Object& object : scene.objects) plots.emplace_back(object.name, "xyz", schedule.frames());
  for (const Joint& joint : joints_) plots.emplace_back(joint.name, name_of(joint.order).c_str(), schedule.frames());

  const int reach = static_cast<int>(std::ceil(3 * smoothing_frames_));
  std::deque<TrackFrame> window;
  for (int k = -reach - 1; k < reach; ++k) window.push_back(schedule.frame(done, k));
  std::vector<std::optional<Rigid>> first_poses(scene.objects.size());
  for (int index = 0; index < schedule.frames(); ++index) {
    window.pop_front();
    window.push_back(schedule.frame(done, index + reach));
    raw.add(index, window[reach], is_stopped);
    const TrackFrame frame = smooth ? smoothed(window, reach, smoothing_frames_, scene) : window[reach];
    if (smooth) smooth->add(index, frame, is_stopped);
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (!first_poses[i]) first_poses[i] = frame[i].seen();
      std::optional<Vec6> step;
      if (frame[i].seen()) step = step_between(*first_poses[i], *frame[i].pose, scene.objects[i].volume->centre());
      if (step) step->tail<3>() *= degrees(1);
      plots[i].add(index, step);
    }
    for (std::size_t i = 0; i < joints_.size(); ++i) {
      const Joint& joint = joints_[i];
      const std::optional<Vec6> values = joint_values(joint, frame);
      plots[frame.size() + i].add(index, values);
      joint_table.write(
          fmt::format("{},{},{},{},{},1\n", index, csv_text(joint.name),
                      is_stopped && !(frame[joint.parent].is_tried && frame[joint.child].is_tried)
                          ? kPending
                          : name_of(std::max(frame[joint.parent].verdict, frame[joint.child].verdict)),
                      values ? fmt::format("{:.4f}", fmt::join(values->data(), values->data() + 6, ",")) : ",,,,,",
                      name_of(joint.order)));
    }
  }
  // An earlier run's would pass for this one's.
  if (bears_mark(folder / "joints.csv", "rayfit_joints")) std::filesystem::remove(folder / "joints.csv");
  if (bears_mark(folder / "poses-smoothed.csv", "rayfit_poses")) {
    std::filesystem::remove(folder / "poses-smoothed.csv");
    std::filesystem::remove(folder / "poses-smoothed.tra");
  }
  std::filesystem::remove(folder / "poses.tra");
  raw.commit();
  if (smooth) smooth->commit();
  if (!joints_.empty()) joint_table.commit();
  std::vector<Plot> all;
  for (const MotionPlot& plot : plots) all.insert(all.end(), plot.plots().begin(), plot.plots().end());
  write_file(folder / "plot.svg", format_plots(all));
  return folder;
}

}  // namespace rayfit
