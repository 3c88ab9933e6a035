#include "api/answers.h"

#include "core/case/remedies.h"
#include "core/io/formats/pose_table.h"

namespace rayfit {
namespace {

Session::Vector vector_of(const Vec3& vector) { return {vector.x(), vector.y(), vector.z()}; }

Session::FoundScrew screw_of(const ScrewOutcome& screw) {
  Session::FoundScrew found{screw.name, name_of(screw.verdict), screw.texts(), screw.codes()};
  if (!screw.placed) return found;
  const PlacedScrew& own = *screw.placed;
  Session::PlacedScrew& placed = found.placed.emplace(Session::PlacedScrew{
      vector_of(own.path.entry), vector_of(own.path.tip), vector_of(own.shaft.direction()), own.shaft.length(),
      own.entry_radius_mm, own.tip_radius_mm, own.direction_degrees, own.depth_is_weak ? "across-beams" : "all-axes"});
  if (const auto& off = own.from_plan) placed.from_plan = {off->entry_mm, off->tip_mm, off->degrees};
  if (const auto& breach = own.breach) {
    placed.breach = {breach->grade(), breach->possible_grades(), breach->depth_mm, breach->least_mm, breach->most_mm,
                     breach->side(),  vector_of(breach->place)};
  }
  return found;
}

Session::Joint joint_of(const JointPose& own) {
  Session::Joint joint{own.name, name_of(own.verdict), vector_of(own.values.head<3>()),
                       vector_of(own.values.tail<3>())};
  joint.reason = own.reason;
  if (own.half_widths) {
    joint.translation_half_widths_mm = vector_of(own.half_widths->head<3>());
    joint.angle_half_widths_degrees = vector_of(own.half_widths->tail<3>());
  }
  return joint;
}

Session::Pose pose_of(const ObjectOutcome& object) {
  Session::Pose pose{
      {object.name, rows_of(object.world_from_volume), name_of(object.verdict), object.score, object.texts()},
      object.codes()};
  pose.error_bound_mm = object.error_bound_mm();
  pose.error_bound_covers = object.error_bound_covers();
  for (const Reason& reason : object.reasons) pose.remedies.push_back(remedies_in_keys().remedy(reason.code));
  if (const std::optional<Uncertainty>& within = object.evidence.uncertainty) {
    pose.uncertainty = {vector_of(within->centre), vector_of(within->shift_mm), vector_of(within->rotation_degrees),
                        within->depth_mm,          within->across_mm,           within->worst_degrees};
  }
  for (const auto& [label, placed] : object.points) {
    Session::Point& point =
        pose.points[label] = {vector_of(placed.world), {}, placed.radius_mm, name_of(placed.verdict)};
    for (const Vec2& pixel : placed.pixels) point.pixels.push_back({pixel.x(), pixel.y()});
  }
  std::ranges::transform(object.screws, std::back_inserter(pose.screws), screw_of);
  if (!object.evidence.markers) return pose;
  for (const MarkerMatch& own : object.evidence.markers->each) {
    Session::FoundMarker& marker = pose.markers.emplace_back(
        Session::FoundMarker{own.name, name_of(own.state), vector_of(own.world), own.residual_mm});
    for (const std::optional<Vec2>& pixel : own.pixels)
      marker.pixels.push_back(pixel ? std::optional(Session::Pixel{pixel->x(), pixel->y()}) : std::nullopt);
  }
  if (object.evidence.markers->give_pose && object.evidence.markers->bone)
    pose.world_from_bone = rows_of(object.pose_of_bone());
  return pose;
}

Session::RelativePose relative_of(const RelativePose& own) {
  return {own.reference,
          rows_of(own.reference_from_piece),
          vector_of(own.centre),
          vector_of(own.translation_mm),
          vector_of(own.rotation_degrees),
          vector_of(own.translation_half_widths_mm),
          vector_of(own.rotation_half_widths_degrees),
          name_of(own.verdict)};
}

Session::Camera camera_of(const std::string& name, const ViewOutcome& used) {
  Session::Camera camera{
      name, {used.camera.width(), used.camera.height()}, {}, name_of(used.camera_kind), name_of(used.camera.travel())};
  if (used.slot)
    camera.slot = {.towards_source = vector_of(Vec3(-used.camera.axis())),
                   .source_to_axis_mm = used.slot->source_to_axis_mm,
                   .spacing = name_of(used.slot->spacing)};
  for (int i = 0; i < 12; ++i) camera.projection[i / 4][i % 4] = used.camera.projection()(i / 4, i % 4);
  return camera;
}

std::vector<Session::Pose> poses_of(const Scene& scene, const Outcome& outcome) {
  std::vector<Session::Pose> poses;
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    Session::Pose& pose = poses.emplace_back(pose_of(outcome.objects[i]));
    if (const auto relative = relative_pose(scene.objects, outcome, i)) pose.relative_pose = relative_of(*relative);
  }
  return poses;
}

std::vector<Session::Camera> cameras_of(const Scene& scene, const Outcome& outcome) {
  std::vector<Session::Camera> cameras;
  for (const ViewOutcome& used : outcome.views) cameras.push_back(camera_of(scene.views[cameras.size()].name, used));
  return cameras;
}

}  // namespace

PoseMatrix rows_of(const Rigid& pose) {
  PoseMatrix rows{};
  for (int i = 0; i < 16; ++i) rows[i / 4][i % 4] = pose.matrix()(i / 4, i % 4);
  return rows;
}

Session::Result answer_of(const Registered& done) {
  const Outcome& outcome = done.outcome;
  Warnings warnings = done.loaded.warnings;
  warnings.insert(warnings.end(), outcome.notes.begin(), outcome.notes.end());
  warnings.insert(warnings.end(), done.notices.begin(), done.notices.end());
  Session::Result result{{},
                         remedies_in_keys().worded(warnings),
                         outcome.cancelled,
                         format_json(result_json(done.result(), done.input.folder()))};
  result.objects = poses_of(done.loaded.scene, outcome);
  result.cameras = cameras_of(done.loaded.scene, outcome);
  std::ranges::transform(done.result().joints(), std::back_inserter(result.joints), joint_of);
  return result;
}

Session::Answer answer_of(const Answer& answer, const Case& input) {
  const Scene& scene = answer.loaded->scene;
  std::vector<Session::Tolerance> tolerances;
  for (const Deviation& own : answer.deviations) {
    Session::Tolerance& tolerance =
        tolerances.emplace_back(Session::Tolerance{name_of(own.position), own.event(), own.mm, own.degrees});
    if (own.shift)
      std::tie(tolerance.shift_mm, tolerance.shift_half_widths_mm) =
          std::pair(vector_of(own.shift->mm), vector_of(own.shift->half_widths));
  }
  return {answer.frame,
          answer.time,
          answer.dropped,
          1e3 * answer.delay_seconds,
          poses_of(scene, answer.outcome),
          tolerances,
          cameras_of(scene, answer.outcome),
          remedies_in_keys().worded(answer.findings.warnings),
          format_json(answer_json(answer, input))};
}

std::vector<std::vector<Session::TrackedPose>> answer_of(const std::vector<TrackFrame>& frames) {
  std::vector<std::vector<Session::TrackedPose>> all;
  for (const TrackFrame& frame : frames) {
    std::vector<Session::TrackedPose>& poses = all.emplace_back();
    for (const TrackPoint& point : frame) {
      const std::optional<Rigid> seen = point.seen();
      poses.push_back({seen ? std::optional(rows_of(*seen)) : std::nullopt, name_of(point.verdict), point.score,
                       reason_codes_of(point), point.uncertainty_mm, point.uncertainty_degrees});
      for (const Mat34& projection : point.projections)
        Eigen::Matrix<double, 3, 4, Eigen::RowMajor>::Map(poses.back().projections.emplace_back()[0].data()) =
            projection;
      for (const Vec3& own : point.points) poses.back().points.push_back({own.x(), own.y(), own.z()});
    }
  }
  return all;
}

Session::Motion answer_of(const TargetMotion& motion) {
  Session::Motion answer{
      {}, motion.first_outside(), motion.conclusion(), remedies_in_keys().worded(motion.findings.warnings)};
  for (const MotionImage& own : motion.images) {
    Session::MotionImage& image =
        answer.images.emplace_back(Session::MotionImage{own.seconds, own.gantry_degrees, name_of(own.judgement.verdict),
                                                        name_of(own.deviation.position), own.deviation.across_beam_mm});
    if (own.shift)
      std::tie(image.shift_mm, image.half_widths_mm) =
          std::pair(vector_of(own.shift->mm), vector_of(own.shift->half_widths));
  }
  return answer;
}

Session::Commissioning answer_of(const Commissioning& done) {
  Session::Commissioning answer{name_of(done.state()), {}, remedies_in_keys().worded(done.findings.warnings)};
  for (const MachineCheck& own : done.checks)
    answer.checks.push_back(
        {name_of(own.kind), own.of, own.what, own.nominal, own.measured, own.half_width, name_of(own.state())});
  return answer;
}

Session::BatchCase answer_of(const CaseStatus& status) {
  return {status.name, status.status, status.message, status.error_code()};
}

Session::Location location_of(const Json& location) {
  Session::Location found{location["verdict"], location["reasons"]};
  for (const Json& ray : location["rays"])
    found.rays.push_back({ray["view"], ray["through"], ray["direction"], ray["radius_mm"]});
  if (location.contains("point")) found.point = location["point"].get<Session::Vector>();
  found.radius_mm = location.value("radius_mm", 0.0);
  found.miss_mm = location.value("miss_mm", 0.0);
  return found;
}

}  // namespace rayfit
