#include "core/case/poses.h"

#include <algorithm>

#include "core/io/formats/autoscoper.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// The poses of one frame of a file, each with its object's name if the file gives one.
using NamedPoses = std::vector<std::pair<std::string, std::optional<Rigid>>>;

NamedPoses poses_in(const Path& file, int frame, const TraUnits& units, const ObjectVolume& volume) {
  const std::string text = read_text(file);
  const std::string extension = extension_of(file);
  NamedPoses poses;
  if (extension == ".json") {
    const Json json = parse_json(text);
    if (!JsonValue(json).find("rayfit_result")) throw InputError("expected a result file");
    for (const JsonValue& object : JsonValue(json)["objects"].items())
      poses.emplace_back(object["name"].text(), object["world_from_volume"].rigid());
  } else if (extension == ".csv") {
    for (const PoseRow& row : parse_pose_table(text)) {
      if (row.frame == frame) poses.emplace_back(row.object, row.world_from_volume);
    }
  } else if (extension == ".tra") {
    if (!volume.autoscoper_from_volume)
      throw InputError("Autoscoper has no frame for a volume with sheared or left-handed axes");
    const std::vector<TraPoses> frames = parse_tra(text, units);
    for (const std::optional<Rigid>& pose : frame < std::ssize(frames) ? frames[frame] : TraPoses{}) {
      poses.emplace_back("", pose ? std::optional(*pose * *volume.autoscoper_from_volume) : std::nullopt);
    }
  } else {
    poses.emplace_back("", parse_tfm(text));
  }
  return poses;
}

}  // namespace

Rigid read_pose(const PoseEntry& pose, const std::string& name, int index, const ObjectVolume& volume) {
  const auto* entry = std::get_if<PoseFile>(&pose);
  if (entry == nullptr) return checked_rigid(std::get<Mat4>(pose));
  const Path& file = entry->file.path();
  const TraUnits units{millimetres_in(entry->length_unit), entry->is_in_radians ? degrees(1) : 1.0};
  const NamedPoses poses = naming(file, [&] { return poses_in(file, entry->frame, units, volume); });

  const auto* chosen_name = std::get_if<std::string>(&entry->object);
  const std::string& wanted = chosen_name != nullptr ? *chosen_name : name;
  std::ptrdiff_t place = std::ranges::find(poses, wanted, &NamedPoses::value_type::first) - poses.begin();
  if (const int* chosen_place = std::get_if<int>(&entry->object)) {
    place = *chosen_place;
  } else if (chosen_name == nullptr && place == std::ssize(poses) && !poses.empty()) {
    place = poses.size() == 1 ? 0 : poses[0].first.empty() ? index : place;
  }
  if (place >= std::ssize(poses) || !poses[place].second)
    refuse(file, "it holds no pose for object '{}' at frame {}", wanted, entry->frame);
  return *poses[place].second;
}

}  // namespace rayfit
