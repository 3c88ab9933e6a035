#include "core/case/objects.h"

#include <algorithm>
#include <limits>

#include "core/io/formats/autoscoper.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/limits.h"
#include "core/io/pixels/format.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

VolumeOptions options_of(const JsonValue& object) {
  VolumeOptions options;
  if (const auto spacing = object.find("spacing_mm")) options.spacing_mm = spacing->positives(3);
  if (const auto units = object.find("units")) options.units = units->choice_or_auto<Units>();
  if (const auto series = object.find("series"))
    options.series = series->json().is_number() ? series->json().dump() : series->text();
  if (const auto flip = object.find("flip")) {
    const std::vector<JsonValue> flags = flip->items();
    if (flags.size() != 3) flip->refuse("expected true or false for each of the three axes");
    std::ranges::transform(flags, options.flip.begin(), &JsonValue::flag);
  }
  return options;
}

/// Says what some keys of an object hold, with a file's identity in place of its name.
std::string recipe_of(const JsonValue& object, const Path& folder, bool with_selection) {
  std::string recipe = stamp_of(object["volume"].path(folder));
  const auto add = [&](const JsonValue& owner, const char* key) {
    recipe += (owner.find(key) ? format_json(owner[key].json()) : "\n");
  };
  for (const char* key : {"spacing_mm", "units", "series", "flip"}) add(object, key);
  if (!with_selection) return recipe;
  add(object, "region");
  add(object, "threshold");
  if (const auto label = object.find("label")) {
    label->allow_keys({"file", "values"});
    recipe += stamp_of((*label)["file"].path(folder));
    add(*label, "values");
  }
  return recipe;
}

std::shared_ptr<const Volume> select(std::shared_ptr<const Volume> volume, const JsonValue& object,
                                     const Path& folder) {
  if (const auto label = object.find("label")) {
    const Path file = (*label)["file"].path(folder);
    std::vector<int> wanted;
    if (const auto values = label->find("values")) {
      for (const JsonValue& value : values->items()) wanted.push_back(value.whole(0, std::numeric_limits<int>::max()));
    }
    // A label map that stores no frame lies on the volume's own grid.
    const bool is_tiff = !is_directory(file) && pixel_format_of(file) == PixelFormat::tiff;
    Volume labels = read_volume(file, {.spacing_mm = is_tiff ? std::optional(volume->spacing()) : std::nullopt,
                                       .flip = options_of(object).flip})
                        .volume;
    if (is_tiff && labels.size != volume->size)
      refuse(file, "a label map with no frame of its own must have the volume's size");
    if (is_tiff) labels.volume_from_voxel = volume->volume_from_voxel;
    volume = std::make_shared<Volume>(naming(file, [&] { return keep_labels(*volume, labels, wanted); }));
  }
  if (const auto region = object.find("region")) {
    region->allow_keys({"min", "max"});
    const Eigen::AlignedBox3d box(Vec3((*region)["min"].numbers(3)), Vec3((*region)["max"].numbers(3)));
    if (box.isEmpty()) region->refuse(R"("min" must be below "max" on every axis)");
    volume = std::make_shared<Volume>(crop_to_region(*volume, box));
  }
  if (const auto threshold = object.find("threshold")) {
    auto kept = std::make_shared<Volume>(*volume);
    std::ranges::replace_if(
        kept->voxels, [least = threshold->number()](float value) { return value < least; }, kept->empty_value());
    volume = kept;
  }
  return volume;
}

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

std::vector<ObjectVolume> VolumeCache::read(const std::vector<JsonValue>& objects, const Path& folder) {
  std::vector<std::string> recipes(objects.size());
  std::ranges::transform(objects, recipes.begin(),
                         [&](const JsonValue& object) { return recipe_of(object, folder, true); });
  const std::scoped_lock lock(mutex_);
  std::erase_if(kept_, [&](const auto& entry) { return std::ranges::count(recipes, entry.first) == 0; });

  std::map<std::string, ObjectVolume> whole_files;  // several labels may share one
  std::vector<ObjectVolume> volumes;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (!kept_.contains(recipes[i])) {
      const std::string file_recipe = recipe_of(objects[i], folder, false);
      if (!whole_files.contains(file_recipe)) {
        VolumeFile file = read_volume(objects[i]["volume"].path(folder), options_of(objects[i]));
        const auto volume = std::make_shared<const Volume>(std::move(file.volume));
        whole_files[file_recipe] = {volume, volume->centre(), autoscoper_from_volume(*volume), file.set_up,
                                    file.warnings};
      }
      ObjectVolume selected = whole_files[file_recipe];
      selected.volume = select(selected.volume, objects[i], folder);
      kept_[recipes[i]] = selected;
    }
    volumes.push_back(kept_[recipes[i]]);
  }
  return volumes;
}

Rigid read_pose(const JsonValue& pose, const Path& folder, const std::string& name, int index,
                const ObjectVolume& volume) {
  pose.allow_keys({"world_from_volume", "file", "frame", "object", "length_unit", "angle_unit"});
  if (!pose.find("file")) return pose["world_from_volume"].rigid();
  if (pose.find("world_from_volume")) pose.refuse(R"(give "world_from_volume" or a "file", not both)");
  const Path file = pose["file"].path(folder);
  const int frame = pose.find("frame") ? pose["frame"].whole(0, limits::kFrames) : 0;
  const TraUnits units{
      pose.find("length_unit") && pose["length_unit"].one_of({"mm", "cm"}) == 1 ? 10.0 : 1.0,
      pose.find("angle_unit") && pose["angle_unit"].one_of({"degrees", "radians"}) == 1 ? degrees(1) : 1.0};
  const NamedPoses poses = naming(file, [&] { return poses_in(file, frame, units, volume); });

  const std::optional<JsonValue> chosen = pose.find("object");
  const std::string wanted = chosen && chosen->json().is_string() ? chosen->text() : name;
  std::ptrdiff_t place = std::ranges::find(poses, wanted, &NamedPoses::value_type::first) - poses.begin();
  if (chosen && !chosen->json().is_string()) place = chosen->whole(0, limits::kObjects);
  if (!chosen && place == std::ssize(poses) && !poses.empty())
    place = poses.size() == 1 ? 0 : poses[0].first.empty() ? index : place;
  if (place >= std::ssize(poses) || !poses[place].second)
    refuse(file, "it holds no pose for object '{}' at frame {}", wanted, frame);
  return *poses[place].second;
}

}  // namespace rayfit
