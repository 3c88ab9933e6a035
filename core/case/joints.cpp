#include "core/case/joints.h"

#include "core/base/statistics.h"
#include "core/case/loaded_case.h"
#include "core/case/poses.h"
#include "core/case/provenance.h"
#include "core/io/formats/tfm.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

Rigid frame_in_file(const Path& file) {
  return naming(file, [&] { return parse_tfm_or_matrix(read_text(file)); });
}

Rigid frame_of_axes(const OwnAxes& own, const Volume& volume) {
  Mat4 frame = frame_from_axes(own);
  if (volume.mesh && volume.mesh->was_ras) frame.topRows<2>() *= -1;
  return Rigid(frame);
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

void take_neutral_frame(const NeutralFrame& neutral, const Case& input, LoadedCase& loaded, Joint& joint) {
  loaded.assumptions.push_back(fmt::format("joint '{}' is neutral in frame {} of {}", joint.entry.name, neutral.frame,
                                           neutral.file ? neutral.file->path().filename().string() : "its track"));
  if (!neutral.file) {
    joint.awaited_frame = neutral.frame;
    return;
  }
  PoseReader poses(input.object_names(), loaded.warnings);
  const auto pose_of = [&](std::size_t object) {
    return poses.find(PoseFile{*neutral.file, neutral.frame}, static_cast<int>(object), loaded.objects[object].source);
  };
  const PoseReader::Found parent = pose_of(joint.parent);
  const PoseReader::Found child = pose_of(joint.child);
  if (parent.place == child.place)
    refuse(neutral.file->path(), "it holds the pose of one object, and a neutral frame needs both of the joint's");
  joint.make_neutral(parent.world_from_volume, child.world_from_volume);
  const std::array volumes{input.objects[joint.parent].volume, input.objects[joint.child].volume};
  const char* cause = !parent.stands || !child.stands                  ? "is not trusted"
                      : !poses_hold_for(neutral.file->path(), volumes) ? "was found on other files than there are now"
                                                                       : nullptr;
  if (cause == nullptr) return;
  joint.doubt = fmt::format("Its neutral frame {}.", cause);
  loaded.warn(Diagnostic(Code::implausible_joint, fmt::format("joint '{}' is doubtful, as its neutral frame {} {}",
                                                              joint.entry.name, neutral.frame, cause))
                  .in(neutral.file->path()));
}

Joint joint_of(const JointEntry& entry, const Case& input, LoadedCase& loaded) {
  Joint joint{entry, input.object_named(entry.parent), input.object_named(entry.child)};
  if (joint.parent == joint.child) throw InputError("its parent and its child are the same object");
  if (entry.preset) {
    joint.entry.order = convention_of(*entry.preset).order;
    joint.entry.signs = Vec3(convention_of(*entry.preset).signs.data());
    joint.entry.negative_elevation = entry.preset == JointPreset::shoulder;
  }
  joint.attachments.resize(entry.distances.size());
  for (const int end : {0, 1}) {
    const AnatomyEntry& anatomy = end == 0 ? entry.parent_volume_from_anatomy : entry.child_volume_from_anatomy;
    Rigid& frame = end == 0 ? joint.parent_volume_from_anatomy : joint.child_volume_from_anatomy;
    const Object& object = loaded.scene.objects[end == 0 ? joint.parent : joint.child];
    at_place(end == 0 ? "parent" : "child", [&] {
      if (const auto* matrix = std::get_if<Mat4>(&anatomy)) frame = checked_rigid(*matrix);
      if (const auto* own = std::get_if<OwnAxes>(&anatomy)) frame = frame_of_axes(*own, *object.volume);
      if (const auto* file = std::get_if<Source>(&anatomy)) frame = frame_in_file(file->path());
      if (const auto* neutral = std::get_if<NeutralFrame>(&anatomy)) take_neutral_frame(*neutral, input, loaded, joint);
      if (const auto* landmarks = std::get_if<AnatomicalLandmarks>(&anatomy)) {
        joint.landmarks[end] = read_anatomical_landmarks(*landmarks, loaded);
        frame = frame_of_landmarks(*landmarks, joint.landmarks[end], entry, end);
      }
      NamedPoints known = joint.landmarks[end];
      known.merge(NamedPoints(object.points));
      for (std::size_t i = 0; i < entry.distances.size(); ++i) {
        const auto& place = entry.distances[i].ends[end];
        const auto* label = std::get_if<std::string>(&place);
        joint.attachments[i][end] = label != nullptr ? landmark_in(known, *label) : std::get<Vec3>(place);
      }
    });
  }
  return joint;
}

/// A left limb that is mirrored along its length reads with its flexion reversed.
void check_lateral_axis(Joint& joint, LoadedCase& loaded) {
  constexpr double kLeastMm = 12;
  if (joint.entry.side != Side::left || joint.entry.preset || joint.awaited_frame) return;
  const Axis lateral = joint.entry.lateral_axis.value_or(Axis::z);
  const auto lies_along = [&](const Vec3& arm) {
    return arm.norm() > kLeastMm && std::abs(arm[static_cast<int>(lateral)]) > 0.8 * arm.norm();
  };
  const Vec3 parent = joint.parent_volume_from_anatomy.inverse() * loaded.scene.objects[joint.parent].volume->centre();
  const Vec3 child = joint.child_volume_from_anatomy.inverse() * loaded.scene.objects[joint.child].volume->centre();
  if (!lies_along(child - parent) || (child.norm() > kLeastMm && !lies_along(child))) return;
  const bool is_unstated = !joint.entry.lateral_axis;
  if (is_unstated) joint.doubt = "It would be mirrored along its length.";
  loaded.warn({Code::wrong_lateral_axis,
               fmt::format("Joint '{}' is a left one, and is mirrored along {}. But its bones follow each other along "
                           "that axis, so it seems to be the limb's length and not its lateral axis.{}",
                           joint.entry.name, name_of(lateral), is_unstated ? " Its angles are doubtful." : "")});
}

/// A leg lies in a CT much as it stands, so the scan says which way is right.
void check_side(Joint& joint, LoadedCase& loaded) {
  if (joint.entry.preset != JointPreset::knee && joint.entry.preset != JointPreset::hip) return;
  const auto points_left = [&](std::size_t object, const Rigid& frame) {
    return loaded.objects[object].has_patient_frame && frame.linear()(0, 2) > 0.5;
  };
  if (!points_left(joint.parent, joint.parent_volume_from_anatomy) &&
      !points_left(joint.child, joint.child_volume_from_anatomy))
    return;
  joint.doubt = "A frame of it has its z to the patient's left.";
  loaded.warn(
      {Code::implausible_joint,
       fmt::format("A frame of joint '{}' has its z to the patient's left, so its angles are doubtful. Is it the "
                   "other side, or are medial and lateral exchanged?",
                   joint.entry.name)});
}

bool bears_on_poses(const Case& input, const JointEntry& joint) {
  const auto is_metal = [&](const std::string& name) {
    return input.objects[input.object_named(name)].options.material == Material::metal;
  };
  // A neutral frame would only hand an error of that frame's poses on to all others.
  return input.views.size() == 1 && joint.preset == JointPreset::knee && is_metal(joint.parent) &&
         is_metal(joint.child) && !std::holds_alternative<NeutralFrame>(joint.child_volume_from_anatomy);
}

void link_components(const Joint& joint, std::vector<Object>& objects) {
  Object& femur = objects[joint.parent];
  Object& tibia = objects[joint.child];
  if (!femur.volume->mesh || !tibia.volume->mesh || femur.knee || tibia.knee) return;
  const auto centred = [&](const Object& object, const Rigid& frame) {
    const double middle = breadth_at_knee(object.volume->mesh->vertices, frame, &object == &femur).middle_mm;
    return frame * Eigen::Translation3d(0, 0, middle);
  };
  tibia.knee = {femur.name, true, joint.entry.side == Side::left, centred(femur, joint.parent_volume_from_anatomy),
                centred(tibia, joint.child_volume_from_anatomy)};
  femur.knee = {tibia.name, false, tibia.knee->is_left, tibia.knee->femur_from_anatomy, tibia.knee->tibia_from_anatomy};
}

}  // namespace

void Joint::make_neutral(const Rigid& world_from_parent, const Rigid& world_from_child) {
  child_volume_from_anatomy = world_from_child.inverse() * world_from_parent * parent_volume_from_anatomy;
  awaited_frame.reset();
}

Vec3 Joint::as_right(Vec3 point) const {
  if (entry.side == Side::left) point[static_cast<int>(entry.lateral_axis.value_or(Axis::z))] *= -1;
  return point;
}

Rigid Joint::parent_from_child(const Rigid& world_from_parent, const Rigid& world_from_child) const {
  const Rigid mirror = motion_about(Vec3::Zero(), Mat3(as_right(Vec3::Ones()).asDiagonal()));
  return mirror * (world_from_parent * parent_volume_from_anatomy).inverse() * world_from_child *
         child_volume_from_anatomy * mirror;
}

Vec6 Joint::values(const Rigid& parent_from_child, const Vec6& before) const {
  Vec3 angles = turns_of(parent_from_child.linear(), entry.order);
  if (entry.negative_elevation) angles = Vec3(angles[0] + 180, -angles[1], angles[2] + 180);
  Vec6 now;
  now << parent_from_child.translation(), entry.signs.cwiseProduct(angles);
  for (int k = 3; k < 6; ++k) now[k] = before[k] + std::remainder(now[k] - before[k], 360);
  return now;
}

std::array<std::string, 3> Joint::angle_names() const {
  std::array<std::string, 3> names;
  const std::string axes = name_of(entry.order);
  for (int k = 0; k < 3; ++k) {
    names[k] = entry.preset ? convention_of(*entry.preset).angles[k]
               : entry.coordinates && !(*entry.coordinates)[k].empty()
                   ? (*entry.coordinates)[k]
                   : fmt::format("about {}{}", axes[k], k == 2 && axes[0] == axes[2] ? " again" : "");
  }
  return names;
}

std::array<std::string, 3> Joint::direction_names() const {
  if (!entry.preset) return {"x", "y", "z"};
  const auto& [x, y, z] = convention_of(*entry.preset).directions;
  return {x, y, z};
}

std::array<std::string, 6> Joint::coordinates() const {
  if (entry.coordinates) return *entry.coordinates;
  std::array<std::string, 6> names{"angle1", "angle2", "angle3", "tx", "ty", "tz"};
  if (entry.preset) std::ranges::copy(angle_names(), names.begin());
  for (std::string& name : names) {
    name = fmt::format("{}_{}", entry.name, name);
    std::ranges::replace_if(
        name, [](unsigned char c) { return c <= ' '; }, '_');
  }
  return names;
}

std::optional<std::string> Joint::unlike_a_knee(std::span<const std::array<Rigid, 2>> poses,
                                                const std::array<Vec3, 2>& centres) const {
  constexpr double kLeastFlexion = -30;
  if (entry.preset != JointPreset::knee) return std::nullopt;
  std::vector<double> flexions;
  std::vector<double> heights;
  std::vector<double> adductions;
  for (const auto& [femur, tibia] : poses) {
    const Vec6 now = values(parent_from_child(femur, tibia));
    flexions.push_back(now[3]);
    adductions.push_back(std::abs(now[4]));
    // In a deep squat the thigh does lie beside the calf.
    if (std::abs(now[3]) < 90)
      heights.push_back(
          (femur * centres[0] - tibia * centres[1]).dot((tibia * child_volume_from_anatomy).linear().col(1)));
  }
  const double least = quantile(flexions, 0.02);
  const double adduction = quantile(adductions, 0.9);
  const std::string cause = least < kLeastFlexion ? fmt::format("its flexion reaches {:.0f} degrees", least)
                            : adduction > 35      ? fmt::format("it bends sideways by {:.0f} degrees", adduction)
                            : median(heights) < 0 ? "its parent lies below its child"
                                                  : "";
  if (cause.empty()) return std::nullopt;
  return fmt::format(
      "Joint '{}' is doubtful: {}, unlike any knee. Check its side and its frames, and that "
      "the femur is the parent.",
      entry.name, cause);
}

std::vector<JointEntry> priors_of(const Case& input) {
  std::vector<JointEntry> priors;
  for (const JointEntry& joint : input.joints) {
    if (!bears_on_poses(input, joint)) continue;
    priors.push_back({.parent = neutral_name(input.object_named(joint.parent)),
                      .child = neutral_name(input.object_named(joint.child)),
                      .parent_volume_from_anatomy = joint.parent_volume_from_anatomy,
                      .child_volume_from_anatomy = joint.child_volume_from_anatomy,
                      .side = joint.side,
                      .preset = joint.preset});
  }
  return priors;
}

void add_joints(const Case& input, LoadedCase& loaded) {
  naming(input.file, [&] {
    for (const JointEntry& entry : input.joints) {
      Joint& joint = loaded.joints.emplace_back(
          at_place(fmt::format("joint '{}'", entry.name), [&] { return joint_of(entry, input, loaded); }));
      check_lateral_axis(joint, loaded);
      check_side(joint, loaded);
      if (bears_on_poses(input, entry)) link_components(joint, loaded.scene.objects);
    }
    require_distinct_names(loaded.joints);
  });
}

}  // namespace rayfit
