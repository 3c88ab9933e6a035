#include "core/case/poses.h"

#include <algorithm>

#include "core/case/case_file.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/text.h"

namespace rayfit {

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
      poses[-1].emplace_back(object["name"].text(), object["world_from_volume"].rigid());
  } else if (extension == ".csv" && lower_case(text).find("m00") != std::string::npos) {
    for (const PoseRow& row : parse_pose_table(text)) poses[row.frame].emplace_back(row.object, row.point.pose);
  } else if (extension == ".jts" || extension == ".jtak" || extension == ".jtap" || is_jointtrack_poses(text)) {
    for (const std::optional<Rigid>& pose : parse_jts(text))
      poses[static_cast<int>(poses.size())].emplace_back("", pose);
  } else if (extension == ".tra") {
    for (const TraPoses& frame :
         parse_tra(text, {millimetres_in(entry.length_unit), entry.is_in_radians ? degrees(1) : 1.0})) {
      auto& row = poses[static_cast<int>(poses.size())];
      for (const std::optional<Rigid>& pose : frame) row.emplace_back("", pose);
    }
  } else {
    poses[-1].emplace_back("", parse_tfm_or_matrix(text));
  }
  return poses;
}

bool PoseReader::has_several_frames(const PoseFile& entry) {
  return naming(entry.file.path(), [&] { return poses_in(entry).size() > 1; });
}

Rigid PoseReader::read(const PoseEntry& pose, int object, const ObjectVolume& volume) {
  const std::string& name = names_[object];
  const auto* entry = std::get_if<PoseFile>(&pose);
  if (entry == nullptr) return checked_rigid(std::get<Mat4>(pose));
  const Path& file = entry->file.path();
  const Poses& all = *naming(file, [&] { return &poses_in(*entry); });
  const auto frame = all.find(all.contains(-1) ? -1 : entry->frame);
  const Poses::mapped_type poses = frame == all.end() ? Poses::mapped_type{} : frame->second;

  const auto* chosen_name = std::get_if<std::string>(&entry->object);
  const std::string& wanted = chosen_name != nullptr ? *chosen_name : name;
  std::ptrdiff_t place = std::ranges::find(poses, wanted, &Poses::mapped_type::value_type::first) - poses.begin();
  if (const int* chosen_place = std::get_if<int>(&entry->object)) {
    place = *chosen_place;
  } else if (chosen_name == nullptr && place == std::ssize(poses) && !poses.empty()) {
    // Neutral names say no more than the places, and those mean the same only in a list of the same objects.
    const bool is_neutral = poses.size() == names_.size() && poses[object].first == neutral_name(object);
    const bool is_by_place = poses[0].first.empty() || is_neutral;
    if (is_neutral && poses.size() > 1)
      warnings_.push_back(fmt::format("{} does not name its objects, so they are taken in the case's order.",
                                      file.filename().string()));
    place = poses.size() == 1 ? 0 : is_by_place ? object : place;
    if (poses.size() == 1 && std::ranges::count(names_, poses[0].first) > 0)
      warnings_.push_back(fmt::format("{} has no pose for '{}', which takes that of '{}'.", file.filename().string(),
                                      name, poses[0].first));
  }
  if (place >= std::ssize(poses) || !poses[place].second)
    refuse(file, "it holds no pose for object '{}' at frame {}", wanted, entry->frame);
  Rigid found = poses[place].second.value_or(Rigid::Identity());
  if (extension_of(file) != ".tra") return found;
  if (!volume.autoscoper_from_volume)
    refuse(file, "Autoscoper has no frame for a volume with sheared or left-handed axes");
  if (const std::string& first = takers_.try_emplace({file, place}, name).first->second; first != name) {
    warnings_.push_back(
        fmt::format("'{}' and '{}' take the same poses from {}, though Autoscoper gives each bone its own.", first,
                    name, file.filename().string()));
  }
  return found * *volume.autoscoper_from_volume;
}

}  // namespace rayfit
