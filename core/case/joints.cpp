#include "core/case/joints.h"

#include "core/base/overloaded.h"
#include "core/case/landmark_pose.h"
#include "core/io/formats/tfm.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

Rigid frame_in_file(const Path& file) {
  return naming(file, [&] {
    const std::string text = read_text(file);
    if (extension_of(file) == ".tfm") return parse_tfm(text);
    std::vector<double> numbers;
    for (const std::string_view line : lines_of(text)) {
      if (const std::optional<std::vector<double>> own = parse_numbers(line))
        numbers.insert(numbers.end(), own->begin(), own->end());
    }
    if (numbers.size() != 16)
      throw InputError(fmt::format("expected the 16 numbers of a 4x4 matrix by rows, not {}", numbers.size()));
    return checked_rigid(Mat4(numbers.data()).transpose());
  });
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

Vec6 Joint::values(const Rigid& parent_from_child) const {
  return (Vec6() << parent_from_child.translation(),
          entry.signs.cwiseProduct(turns_of(parent_from_child.linear(), entry.order)))
      .finished();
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
  return joints;
}

}  // namespace rayfit
