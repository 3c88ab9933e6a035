#include "core/case/objects.h"

#include <algorithm>

#include "core/case/case_json.h"
#include "core/io/formats/autoscoper.h"

namespace rayfit {
namespace {

/// Says what an entry holds, with each source's identity in place of its name.
std::string recipe_of(const ObjectEntry& object) {
  return format_json(encode_case({.objects = {object}}, &Source::stamp));
}

std::shared_ptr<const Volume> select(std::shared_ptr<const Volume> volume, const ObjectEntry& object,
                                     Warnings& warnings) {
  if (const std::optional<LabelEntry>& label = object.label) {
    const Volume labels = read_labels(label->file, *volume, label->values, object.options.flip, warnings);
    volume = std::make_shared<Volume>(
        naming(label->file.path(), [&] { return keep_labels(*volume, labels, label->values); }));
  }
  if (object.region) volume = std::make_shared<Volume>(crop_to_region(*volume, *object.region));
  if (object.threshold) {
    auto kept = std::make_shared<Volume>(*volume);
    std::ranges::replace_if(
        kept->voxels, [least = *object.threshold](float value) { return value < least; }, kept->empty_value());
    volume = kept;
  }
  return volume;
}

}  // namespace

std::vector<ObjectVolume> VolumeCache::read(std::span<const ObjectEntry> objects) {
  std::vector<std::string> recipes;
  for (const ObjectEntry& object : objects)
    recipes.push_back(recipe_of({"", object.volume, object.options, object.label, object.region, object.threshold}));
  const std::scoped_lock lock(mutex_);
  std::erase_if(kept_, [&](const auto& entry) { return std::ranges::count(recipes, entry.first) == 0; });

  std::map<std::string, ObjectVolume> whole_files;  // several labels may share one
  // Pieces belong together only if they point to the same whole.
  const auto file_recipe_of = [&](std::size_t i) { return recipe_of({"", objects[i].volume, objects[i].options}); };
  const auto kept_whole = [&](const std::string& file_recipe) -> std::shared_ptr<const Volume> {
    for (std::size_t i = 0; i < objects.size(); ++i) {
      const auto kept = kept_.find(recipes[i]);
      if (kept != kept_.end() && kept->second.whole && file_recipe_of(i) == file_recipe) return kept->second.whole;
    }
    return nullptr;
  };
  std::vector<ObjectVolume> volumes;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (!kept_.contains(recipes[i])) {
      const std::string file_recipe = file_recipe_of(i);
      if (!whole_files.contains(file_recipe)) {
        VolumeFile file = read_volume(objects[i].volume, objects[i].options);
        std::shared_ptr<const Volume> volume = kept_whole(file_recipe);
        if (!volume) volume = std::make_shared<const Volume>(std::move(file.volume));
        whole_files[file_recipe] = {volume,
                                    volume->centre(),
                                    volume->material ? Rigid::Identity() : autoscoper_from_volume(*volume),
                                    file.set_up,
                                    file.warnings,
                                    volume->size,
                                    volume->volume_from_voxel};
      }
      ObjectVolume selected = whole_files[file_recipe];
      if ((objects[i].label || objects[i].region) && selected.volume->units == Units::hu)
        selected.whole = selected.volume;
      selected.volume = select(selected.volume, objects[i], selected.warnings);
      kept_[recipes[i]] = selected;
    }
    volumes.push_back(kept_[recipes[i]]);
  }
  return volumes;
}

}  // namespace rayfit
