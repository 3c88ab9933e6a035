#include "core/io/formats/segmentation.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/io/formats/label_names.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// As TotalSegmentator writes them, one for each name.
std::vector<Path> masks_in(const Source& source) {
  std::vector<Path> files = source.is_folder() ? list_files(source.path()) : std::vector<Path>();
  std::erase_if(files, [](const Path& file) {
    return std::ranges::count(std::array{".nii", ".nii.gz", ".nrrd", ".mha"}, extension_of(file)) == 0;
  });
  return files;
}

void require_one_mask(const Path& path, const LabelFile& file) {
  const Volume& mask = file.layers.at(0);
  // Fractions have a message of their own.
  const auto is_another = [&](float value) { return value >= 1 && value <= mask.highest - 1; };
  if (file.layers.size() > 1 || std::ranges::any_of(mask.voxels, is_another))
    refuse(path,
           "it holds several labels, but each file in a folder must be one mask; give the file itself, or move it out");
}

void warn_of(const std::set<int>& labels, const char* cause, const Source& source, Warnings& warnings) {
  if (labels.empty()) return;
  warnings.push_back(
      Diagnostic(fmt::format("these labels {}, and so are not drawn: {}", cause, fmt::join(labels, ", ")))
          .in(source.path()));
}

}  // namespace

Source as_segmentation(const Source& source) {
  return masks_in(source).empty() ? source : source.listed_for(Listing::masks);
}

Segmentation read_segmentation(const Source& source, const Volume& volume, const SliceGrid& whole,
                               const PatientSetUp& of_ct, const std::array<bool, 3>& flips) {
  Segmentation read;
  LabelMapBuilder builder({volume.size, volume.volume_from_voxel});
  std::set<int> lost;
  std::set<int> outside;
  const auto add = [&](const Source& part, std::optional<int> value) {
    const LabelFile file = read_labels(part, whole, {}, flips);
    require_same_frame(part.path(), file, of_ct);
    if (value) require_one_mask(part.path(), file);
    for (const Volume& layer : file.layers) {
      lost.merge(naming(part.path(), [&] { return builder.add(layer, value); }));
      const std::set<int> beyond = labels_outside(layer, whole);
      if (value && !beyond.empty() && !overlaps(layer, whole))
        refuse(part.path(), "it does not overlap the CT; is it of another scan, or has it lost its frame?");
      for (const int label : beyond) outside.insert(value.value_or(label));
    }
    read.warnings.insert(read.warnings.end(), file.warnings.begin(), file.warnings.end());
    read.set_up = file.set_up;
  };
  LabelTable names;
  for (const Path& mask : masks_in(source)) {
    const std::string name = mask.filename().string();
    const int value = static_cast<int>(names.size()) + 1;
    add(mask, value);
    names.emplace(name_as_text(name.substr(0, name.size() - extension_of(mask).size())), value);
  }
  if (names.empty()) {
    add(source, std::nullopt);
    names = label_table(source);
  }
  read.map = naming(source.path(), [&] { return std::move(builder).finish(names); });
  warn_of(lost, "fall between the CT's voxels", source, read.warnings);
  warn_of(outside, "lie outside the CT", source, read.warnings);
  return read;
}

}  // namespace rayfit
