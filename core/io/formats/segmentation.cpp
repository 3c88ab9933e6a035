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

}  // namespace

Source as_segmentation(const Source& source) {
  return masks_in(source).empty() ? source : source.listed_for(Listing::everything);
}

Segmentation read_segmentation(const Source& source, const Volume& volume, const SliceGrid& whole,
                               const PatientSetUp& of_ct, const std::array<bool, 3>& flips) {
  Segmentation read;
  LabelMapBuilder builder({volume.size, volume.volume_from_voxel});
  std::set<int> lost;
  const auto add = [&](const Source& part, std::optional<int> value) {
    const LabelFile file = read_labels(part, whole, {}, flips);
    require_same_frame(part.path(), file, of_ct);
    for (const Volume& layer : file.layers) lost.merge(naming(part.path(), [&] { return builder.add(layer, value); }));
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
  if (!lost.empty())
    read.warnings.push_back(
        Diagnostic(
            fmt::format("these labels fall between the CT's voxels, and so are not drawn: {}", fmt::join(lost, ", ")))
            .in(source.path()));
  return read;
}

}  // namespace rayfit
