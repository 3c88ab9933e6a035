#include "core/case/joints.h"

#include "core/base/overloaded.h"
#include "core/case/landmark_pose.h"
#include "core/io/formats/tfm.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

Rigid frame_in_file(const Path& file) {
  return naming(file, [&] { return parse_tfm_or_matrix(read_text(file)); });
}

void require_distinct_names(std::span<const Joint> joints) {
  std::set<std::string> names;
  std::set<std::string> columns{"time"};
  for (const Joint& joint : joints) {
    if (!names.insert(joint.entry.name).second)
      throw InputError(fmt::format("two joints are called '{}'", joint.entry.name));
    for (const std::string& column : joint.coordinates()) {
      if (!column.empty() && !columns.insert(column).second)
        throw InputError(
            fmt::format("joint '{}': OpenSim's column {} would stand twice; rename a joint or its coordinates",
                        joint.entry.name, column));
    }
  }
}

Rigid frame_of_landmarks(const AnatomicalLandmarks& entry, Warnings& warnings) {
  const std::map<std::string, Vec3> points = read_points(entry.points, warnings);
  const auto point = [&](const std::string& label) {
    if (points.contains(label)) return points.at(label);
    std::vector<std::string> labels;
    for (const auto& [known, place] : points) labels.push_back(known);
    throw InputError(fmt::format("there is no landmark '{}'; {}", label, suggestion_for(label, labels)));
  };
  return frame_from_landmarks(point(entry.origin), point(entry.along), point(entry.towards), entry.axes[0] - 'x',
                              entry.axes[1] - 'x');
}

}  // namespace

Rigid Joint::parent_from_child(const Rigid& world_from_parent, const Rigid& world_from_child) const {
  Rigid motion =
      (world_from_parent * parent_volume_from_anatomy).inverse() * world_from_child * child_volume_from_anatomy;
  if (entry.side == Side::left) {
    motion.matrix().row(static_cast<int>(entry.lateral_axis)) *= -1;
    motion.matrix().col(static_cast<int>(entry.lateral_axis)) *= -1;
  }
  return motion;
}

Vec6 Joint::values(const Rigid& parent_from_child, const Vec6& before) const {
  Vec3 angles = turns_of(parent_from_child.linear(), entry.order);
  if (entry.negative_elevation) angles = Vec3(angles[0] + 180, -angles[1], angles[2] + 180);
  Vec6 now;
  now << parent_from_child.translation(), entry.signs.cwiseProduct(angles);
  for (int k = 3; k < 6; ++k) now[k] = before[k] + std::remainder(now[k] - before[k], 360);
  return now;
}

std::array<std::string, 6> Joint::coordinates() const {
  if (entry.coordinates) return *entry.coordinates;
  std::string name = entry.name;
  std::ranges::replace_if(
      name, [](unsigned char c) { return c <= ' '; }, '_');
  return {name + "_angle1", name + "_angle2", name + "_angle3", name + "_tx", name + "_ty", name + "_tz"};
}

std::vector<Joint> read_joints(const Case& input, Warnings& warnings) {
  const auto frame_of = [&](const AnatomyEntry& entry) {
    return std::visit(
        Overloaded{[](const Mat4& matrix) { return checked_rigid(matrix); },
                   [](const Source& file) { return frame_in_file(file.path()); },
                   [&](const AnatomicalLandmarks& landmarks) { return frame_of_landmarks(landmarks, warnings); }},
        entry);
  };
  const auto joint_of = [&](const JointEntry& entry) {
    return Joint{entry, input.object_named(entry.parent), input.object_named(entry.child),
                 frame_of(entry.parent_volume_from_anatomy), frame_of(entry.child_volume_from_anatomy)};
  };
  std::vector<Joint> joints;
  for (const JointEntry& entry : input.joints) {
    joints.push_back(naming(
        input.file, [&] { return at_place(fmt::format("joint '{}'", entry.name), [&] { return joint_of(entry); }); }));
  }
  naming(input.file, [&] { require_distinct_names(joints); });
  return joints;
}

}  // namespace rayfit
