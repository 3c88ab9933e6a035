#include "core/workflow/track/joint_files.h"

#include "core/io/formats/pose_table.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

Path joints_table(const Path& folder) { return folder / "joints.csv"; }

std::string motion_cells(const Joint& joint, const Vec3& shift, const Vec3& angles) {
  constexpr double kMetresPerMm = 1e-3;
  const std::array<std::string, 6> names = joint.coordinates();
  std::string cells;
  for (int k = 0; k < 6; ++k) {
    if (!names[k].empty()) cells += fmt::format("\t{:.7f}", k < 3 ? angles[k] : kMetresPerMm * shift[k - 3]);
  }
  return cells;
}

}  // namespace

JointFiles::JointFiles(Outputs& outputs, const Measures& measures, const Path& folder,
                       std::function<bool(const TrackPoint&)> is_exported)
    : measures_(measures),
      joints_(measures.joints),
      folder_(folder),
      is_exported_(std::move(is_exported)),
      outputs_(outputs),
      table_(outputs, joints_table(folder)),
      helical_(outputs, folder / "helical.csv"),
      anchors_(joints_.size()) {
  for (const MeasuredJoint& one : joints_) values_.emplace_back(one.joint);
  table_.write(
      "frame,joint,verdict,x_mm,y_mm,z_mm,angle1_degrees,angle2_degrees,angle3_degrees,order,rayfit_joints,time_s\n");
  helical_.write(
      "first_frame,last_frame,joint,verdict,turn_degrees,slide_mm,axis_x,axis_y,axis_z,x_mm,y_mm,z_mm,rayfit_joints\n");
}

std::vector<Path> JointFiles::files_in(const Path& folder) {
  return {joints_table(folder), folder / "helical.csv", folder / "joints.mot"};
}

void JointFiles::add(std::size_t row, const TrackFrame& frame, bool is_stopped) {
  const int index = measures_.curves.frames[row];
  const double time = measures_.curves.seconds[row];
  const std::optional<double> seconds = std::isnan(time) ? std::nullopt : std::optional(time);
  std::string motion;
  bool has_all = true;
  for (std::size_t i = 0; i < joints_.size(); ++i) {
    const Joint& joint = joints_[i].joint;
    const std::optional<Rigid> pose = joint_pose(joint, frame);
    const Vec6 values = values_[i].next(frame).value_or(Vec6::Zero());
    const Verdict verdict = measures_.curves.subjects[i].verdicts[row];
    const bool is_pending = is_stopped && !(frame[joint.parent].is_tried && frame[joint.child].is_tried);
    table_.write(fmt::format("{},{},{},{},{},1,{}\n", index, csv_text(joint.entry.name),
                             is_pending ? kPending : name_of(verdict),
                             pose ? fmt::format("{:.4f}", fmt::join(values.data(), values.data() + 6, ",")) : ",,,,,",
                             name_of(joint.entry.order), seconds_cell(seconds)));
    TrackPoint child = frame[joint.child];
    if (joints_[i].is_implausible[row]) child.cast_doubt(ReasonCode::inputs_conflict);
    const bool counts = is_exported_(frame[joint.parent]) && is_exported_(child) && pose;
    add_helical_step(i, counts ? std::optional(Anchor{index, *pose, verdict}) : std::nullopt);
    motion += motion_cells(joint, values.head<3>(), values.tail<3>());
    has_all = has_all && counts;
  }
  if (seconds && has_all) motion_rows_ += seconds_cell(seconds) + motion + '\n';
}

void JointFiles::add_helical_step(std::size_t joint, const std::optional<Anchor>& now) {
  // An axis's error grows as its rotation shrinks.
  constexpr double kLeastDegrees = 5;
  std::optional<Anchor>& anchor = anchors_[joint];
  if (anchor && now) {
    if (degrees_between(anchor->parent_from_child, now->parent_from_child) < kLeastDegrees) return;
    const auto [axis, point, turn, slide] =
        helical_axis_of(now->parent_from_child * anchor->parent_from_child.inverse());
    helical_.write(fmt::format(
        "{},{},{},{},{:.4f},{:.4f},{:.6f},{:.4f},1\n", anchor->frame, now->frame,
        csv_text(joints_[joint].joint.entry.name), name_of(std::max(anchor->verdict, now->verdict)), turn, slide,
        fmt::join(axis.data(), axis.data() + 3, ","), fmt::join(point.data(), point.data() + 3, ",")));
  }
  anchor = now;
}

void JointFiles::finish() {
  table_.finish();
  helical_.finish();
  if (motion_rows_.empty()) return outputs_.retire(folder_ / "joints.mot");
  std::vector<std::string> columns{"time"};
  for (const MeasuredJoint& one : joints_) std::ranges::copy(one.joint.coordinates(), std::back_inserter(columns));
  std::erase(columns, "");
  outputs_.write(
      folder_ / "joints.mot",
      fmt::format("Coordinates\nversion=1\nnRows={}\nnColumns={}\ninDegrees=yes\nrayfit_joints=1\nendheader\n{}\n{}",
                  std::ranges::count(motion_rows_, '\n'), columns.size(), fmt::join(columns, "\t"), motion_rows_));
}

std::vector<JointRow> read_joint_verdicts(const Path& folder) {
  if (!head_contains(joints_table(folder), "rayfit_joints")) return {};
  const std::vector<TableRow> rows = parse_table(read_text(joints_table(folder)));
  std::vector<JointRow> all;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const double frame = rows[i].number(rows[0].find({"frame"}).value_or(std::string::npos));
    all.push_back({static_cast<int>(std::clamp(frame, 0.0, 1e9)), rows[i].cell_under(rows[0], {"joint"}),
                   from_name<Verdict>(rows[i].cell_under(rows[0], {"verdict"})).value_or(Verdict::doubtful)});
  }
  return all;
}

}  // namespace rayfit
