#include "core/case/poses.h"

#include <algorithm>

#include "core/case/case_file.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

bool stands_in_result(const JsonValue& object) {
  const auto has = [&](const char* key, const Json& value) { return object.json().value(key, Json()) == value; };
  return !object.find("verdict") || has("verdict", name_of(Verdict::trusted)) ||
         has("reason_codes", Json::array({name_of(ReasonCode::by_hand)}));
}

}  // namespace

const PoseReader::Poses& PoseReader::poses_in(const PoseFile& entry) {
  const Path& file = entry.file.path();
  const auto [known, is_new] = files_.try_emplace({file, entry.length_unit, entry.is_in_radians});
  Poses& poses = known->second;
  if (!is_new) return poses;
  const std::string text = read_text(file);
  const std::string extension = extension_of(file);
  if (extension != ".tra" && (entry.length_unit != LengthUnit::mm || entry.is_in_radians))
    warnings_.push_back(fmt::format("Units of length and angle are for .tra files, and have no effect on {}.",
                                    file.filename().string()));
  if (extension == ".json") {
    const Json json = opened_result(parse_json(text), file);
    for (const JsonValue& object : JsonValue(json)["objects"].items())
      poses[-1].push_back({object["name"].text(), object["world_from_volume"].rigid(), stands_in_result(object)});
  } else if (extension == ".csv" && lower_case(text).find("m00") != std::string::npos) {
    for (const PoseRow& row : parse_pose_table(text))
      poses[row.frame].push_back({row.object, row.point.pose, row.point.stands()});
  } else if (extension == ".jts" || extension == ".jtak" || extension == ".jtap" || is_jointtrack_poses(text)) {
    for (const std::optional<Rigid>& pose : parse_jts(text))
      poses[static_cast<int>(poses.size())].push_back({"", pose});
  } else if (extension == ".tra") {
    for (const TraPoses& frame :
         parse_tra(text, {millimetres_in(entry.length_unit), entry.is_in_radians ? degrees(1) : 1.0})) {
      auto& row = poses[static_cast<int>(poses.size())];
      for (const std::optional<Rigid>& pose : frame) row.push_back({"", pose});
    }
  } else {
    poses[-1].push_back({"", parse_tfm_or_matrix(text)});
  }
  return poses;
}

bool PoseReader::has_several_frames(const PoseFile& entry) {
  return naming(entry.file.path(), [&] { return poses_in(entry).size() > 1; });
}

Rigid PoseReader::read(const PoseEntry& pose, int object, const ObjectVolume& volume) {
  const auto* file = std::get_if<PoseFile>(&pose);
  return file != nullptr ? find(*file, object, volume).world_from_volume : checked_rigid(std::get<Mat4>(pose));
}

PoseReader::Found PoseReader::find(const PoseFile& entry, int object, const ObjectVolume& volume) {
  const std::string& name = names_[object];
  const Path& file = entry.file.path();
  const Poses& all = *naming(file, [&] { return &poses_in(entry); });
  const auto frame = all.find(all.contains(-1) ? -1 : entry.frame);
  const Poses::mapped_type poses = frame == all.end() ? Poses::mapped_type{} : frame->second;

  const auto* chosen_name = std::get_if<std::string>(&entry.object);
  const std::string& wanted = chosen_name != nullptr ? *chosen_name : name;
  std::ptrdiff_t place = std::ranges::find(poses, wanted, &Stored::name) - poses.begin();
  if (const int* chosen_place = std::get_if<int>(&entry.object)) {
    place = *chosen_place;
  } else if (chosen_name == nullptr && place == std::ssize(poses) && !poses.empty()) {
    // Neutral names say no more than the places, and those mean the same only in a list of the same objects.
    const bool is_neutral = poses.size() == names_.size() && poses[object].name == neutral_name(object);
    const bool is_by_place = poses[0].name.empty() || is_neutral;
    if (is_neutral && poses.size() > 1)
      warnings_.push_back(fmt::format("{} does not name its objects, so they are taken in the case's order.",
                                      file.filename().string()));
    place = poses.size() == 1 ? 0 : is_by_place ? object : place;
    if (poses.size() == 1 && std::ranges::count(names_, poses[0].name) > 0)
      warnings_.push_back(fmt::format("{} has no pose for '{}', which takes that of '{}'.", file.filename().string(),
                                      name, poses[0].name));
  }
  if (place >= std::ssize(poses) || !poses[place].pose)
    refuse(file, "it holds no pose for object '{}' at frame {}", wanted, entry.frame);
  Found found{poses[place].pose.value_or(Rigid::Identity()), place, poses[place].stands};
  if (extension_of(file) != ".tra") return found;
  if (!volume.autoscoper_from_volume)
    refuse(file, "Autoscoper has no frame for a volume with sheared or left-handed axes");
  if (const std::string& first = takers_.try_emplace({file, place}, name).first->second; first != name) {
    warnings_.push_back(
        fmt::format("'{}' and '{}' take the same poses from {}, though Autoscoper gives each bone its own.", first,
                    name, file.filename().string()));
  }
  found.world_from_volume = found.world_from_volume * *volume.autoscoper_from_volume;
  return found;
}

}  // namespace rayfit
