#include "core/case/objects.h"

#include <algorithm>

#include "core/case/case_json.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/segmentation.h"

namespace rayfit {
namespace {

/// Says what an entry holds, with each source's identity in place of its name.
std::string recipe_of(const ObjectEntry& object) {
  return format_json(encode_case({.objects = {object}}, &Source::stamp));
}

/// A label map that is read, and searched, once for all the objects that share it and their volume.
struct SharedLabels {
  SharedLabels(const ObjectEntry& object, const ObjectVolume& of, const std::vector<int>& wanted)
      : file(read_labels(object.label.value().file, of.grid, wanted, object.options.flip)),
        labelled(*of.volume, file.layers) {
    require_same_frame(object.label.value().file.path(), file, of.set_up);
  }

  LabelFile file;
  LabelledVolume labelled;
};

/// Those that any of the objects asks of this map; none if one asks for all.
std::vector<int> labels_wanted(std::span<const ObjectEntry> objects, const Source& map) {
  std::vector<int> wanted;
  for (const ObjectEntry& object : objects) {
    if (!object.label || object.label->file.path() != map.path()) continue;
    if (object.label->values.empty()) return {};
    wanted.insert(wanted.end(), object.label->values.begin(), object.label->values.end());
  }
  return wanted;
}

std::shared_ptr<const Volume> select(std::shared_ptr<const Volume> volume, const ObjectEntry& object) {
  if (object.region) volume = std::make_shared<Volume>(crop_to_region(*volume, *object.region));
  if (object.threshold) {
    auto kept = std::make_shared<Volume>(*volume);
    std::ranges::replace_if(
        kept->voxels, [least = kept->grey_scale.value_of(*object.threshold)](float value) { return value < least; },
        kept->empty_value());
    volume = kept;
  }
  return volume;
}

/// An object that is cut out by a label keeps only the labels within that.
void add_segmentation(ObjectVolume& selected, const ObjectEntry& object) {
  if (!object.segmentation) return;
  const Volume& volume = *selected.volume;
  Segmentation read =
      read_segmentation(*object.segmentation, volume, selected.grid, selected.set_up, object.options.flip);
  for (std::size_t i = 0; object.label && i < volume.voxels.size(); ++i) {
    if (volume.voxels[i] <= volume.empty_value()) read.map.regions[i] = LabelMap::kUnlabelled;
  }
  std::ranges::move(read.warnings, std::back_inserter(selected.warnings));
  if (!read.set_up.files.empty()) selected.patient_of_segmentation = read.set_up.patient;
  selected.segmentation = std::make_shared<LabelMap>(std::move(read.map));
}

}  // namespace

std::vector<ObjectVolume> VolumeCache::read(std::span<const ObjectEntry> objects) {
  std::vector<std::string> recipes;
  for (const ObjectEntry& object : objects) {
    recipes.push_back(recipe_of({.volume = object.volume,
                                 .options = object.options,
                                 .label = object.label,
                                 .region = object.region,
                                 .threshold = object.threshold,
                                 .segmentation = object.segmentation}));
  }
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
  std::map<std::pair<std::string, Path>, SharedLabels> label_maps;
  std::vector<ObjectVolume> volumes;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (!kept_.contains(recipes[i])) {
      const std::string file_recipe = file_recipe_of(i);
      if (!whole_files.contains(file_recipe)) {
        VolumeFile file = read_volume(objects[i].volume, objects[i].options);
        std::shared_ptr<const Volume> volume = kept_whole(file_recipe);
        if (!volume) volume = std::make_shared<const Volume>(std::move(file.volume));
        whole_files[file_recipe] = {
            volume,      volume->centre(), volume->material ? Rigid::Identity() : autoscoper_from_volume(*volume),
            file.set_up, file.warnings,    {volume->size, volume->volume_from_voxel, file.scanned}};
      }
      ObjectVolume selected = whole_files[file_recipe];
      if ((objects[i].label || objects[i].region) && selected.volume->units == Units::hu)
        selected.whole = selected.volume;
      if (const std::optional<LabelEntry>& label = objects[i].label) {
        const SharedLabels& map = label_maps
                                      .try_emplace({file_recipe, label->file.path()}, objects[i], selected,
                                                   labels_wanted(objects, label->file))
                                      .first->second;
        selected.warnings.insert(selected.warnings.end(), map.file.warnings.begin(), map.file.warnings.end());
        if (!map.file.set_up.files.empty()) selected.patient_of_labels = map.file.set_up.patient;
        selected.volume =
            std::make_shared<Volume>(naming(label->file.path(), [&] { return map.labelled.keep(label->values); }));
        // A folder of masks has a map as large as the CT for each object.
        if (std::ranges::none_of(objects.subspan(i + 1), [&](const ObjectEntry& later) {
              return later.label && later.label->file.path() == label->file.path();
            }))
          label_maps.erase({file_recipe, label->file.path()});
      }
      selected.volume = select(selected.volume, objects[i]);
      add_segmentation(selected, objects[i]);

      kept_[recipes[i]] = selected;
    }
    volumes.push_back(kept_[recipes[i]]);
  }
  return volumes;
}

}  // namespace rayfit
