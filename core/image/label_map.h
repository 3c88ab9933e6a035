#pragma once

#include <set>
#include <string>

#include "core/image/volume.h"

namespace rayfit {

struct Label {
  int value = 0;
  std::string name;

  bool operator==(const Label&) const = default;
};

/// Labels on a volume's own grid. They may overlap: each voxel has a region, and each region some labels.
struct LabelMap {
  /// Region 0 lies outside the volume, and this one has only the label 0.
  static constexpr std::uint16_t kUnlabelled = 1;

  std::vector<std::uint16_t> regions;
  std::vector<std::vector<int>> labels_of_region{{}, {0}};
  std::vector<Label> labels;  ///< all that lie in the volume but 0, by their values
  std::vector<Label> absent;  ///< the others that its file names, and that the next scan may have
};

/// Gathers layers of labels from any grids. Each voxel takes the nearest label, so numbers are never mixed.
class LabelMapBuilder {
 public:
  explicit LabelMapBuilder(const SliceGrid& grid);

  /// With a `value`, every label of the layer becomes that. Throws InputError for numbers that are no labels.
  /// Returns the labels that fall between the grid's voxels.
  std::set<int> add(const Volume& layer, std::optional<int> value = std::nullopt);
  /// A number that several layers use becomes `label_in_layer`. Throws InputError if no label lies on the grid.
  [[nodiscard]] LabelMap finish(const std::multimap<std::string, int>& names) &&;

 private:
  using Marks = std::vector<std::pair<int, int>>;  ///< layers and their labels

  Size3 size_;
  Affine volume_from_voxel_;
  int layers_ = 0;
  std::vector<std::uint16_t> regions_;
  std::vector<Marks> marks_{{}};
};

bool overlaps(const Volume& layer, const SliceGrid& grid);
/// Those of which no voxel lies in the grid.
std::set<int> labels_outside(const Volume& layer, const SliceGrid& grid);

/// The whole of a mesh or of a segmented bone as the label 1.
LabelMap whole_as_label(const Volume& volume, const std::string& name);

/// The path through a label from which on a pixel belongs to its mask.
inline double least_mask_mm(const Volume& volume) { return volume.spacing().minCoeff() / 2; }

}  // namespace rayfit
