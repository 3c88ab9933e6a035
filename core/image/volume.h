#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/backend/voxels.h"
#include "core/base/names.h"
#include "core/geometry/mesh.h"

namespace rayfit {

/// Hounsfield units, or a density in which 0 is empty.
enum class Units { hu, density };

template <>
struct Names<Units> {
  static constexpr std::array values{"hu", "density"};
};

/// Which tissue a DRR shows. `blend` is bone and a share of the soft tissue.
enum class Tissue { all, bone, blend };

template <>
struct Names<Tissue> {
  static constexpr std::array values{"all", "bone", "blend"};
};

/// What a mesh is made of.
enum class Material { metal, bone };

template <>
struct Names<Material> {
  static constexpr std::array values{"metal", "bone"};
};

/// How a file's values relate to those of its volume.
struct GreyScale {
  float water = 0;  ///< in the file
  float per_hu = 1;

  [[nodiscard]] float value_of(double stored) const { return (static_cast<float>(stored) - water) / per_hu; }
  [[nodiscard]] double stored_of(float value) const { return water + per_hu * value; }
};

struct Volume {
  Size3 size{};
  /// Voxel centres in the volume's own frame. Any affine map: axes may be oblique, sheared or left-handed.
  Affine volume_from_voxel = Affine::Identity();
  std::vector<float> voxels;  ///< x runs fastest
  Units units = Units::hu;
  float highest = 0;                 ///< no voxel is above this; see `measure_values`
  std::optional<Material> material;  ///< if it is a filled mesh
  GreyScale grey_scale;
  std::shared_ptr<const Mesh> mesh;  ///< that was filled

  [[nodiscard]] float operator()(int x, int y, int z) const { return voxels[voxel_index(size, x, y, z)]; }
  [[nodiscard]] Vec3 spacing() const { return volume_from_voxel.linear().colwise().norm(); }
  [[nodiscard]] Vec3 centre() const { return volume_from_voxel * (Vec3(size[0] - 1, size[1] - 1, size[2] - 1) / 2); }
  [[nodiscard]] float empty_value() const { return units == Units::hu ? -1000.0F : 0.0F; }
};

/// The grid of a CT. If its slices were unevenly spaced, they have been resampled to even ones.
struct SliceGrid {
  Size3 size{};
  Affine volume_from_voxel = Affine::Identity();
  std::vector<double> scanned;  ///< the z of each slice that was scanned, in voxels; empty if they are the grid's

  /// A voxel's z as a count of the slices that were scanned.
  [[nodiscard]] double slice_at(double z) const;
  /// The widest step between those, in voxels.
  [[nodiscard]] double thickest() const;
};

/// Sets `highest` and `units`, and empties voxels that are not finite. Without given units, a volume with air in it
/// (values far below 0) is in HU.
/// Returns how many voxels were not finite.
std::size_t measure_values(Volume& volume, std::optional<Units> units);

DensityRule density_rule(Units units);
/// A density volume has no tissues to tell apart, so all of it counts under any model.
TissueRule tissue_rule(Units units, Tissue tissue);

/// The whole volume as it is: nothing cropped or faded.
VolumeUpload plain_upload(const Volume& volume);

/// The voxels whose centres are in or near a box in the volume's frame. Throws InputError if there are none.
Volume crop_to_region(const Volume& volume, const Eigen::AlignedBox3d& region);

constexpr int kLabelsInLayer = 1'000'000;

/// The number for a label of one layer alone, where other layers use its own too.
constexpr int label_in_layer(int label, int layer) { return (layer + 1) * kLabelsInLayer + label; }

/// A label map on any grid, and where each of its labels lies in one volume. Both must outlive it.
class LabelledVolume {
 public:
  /// A segmentation may keep overlapping labels in several layers. This takes one pass over each.
  LabelledVolume(const Volume& volume, std::span<const Volume> layers);

  /// Empties what none of `wanted` marks, and crops to the rest. With none wanted, every label but 0 is kept. Throws
  /// InputError if nothing is left, or a label stands in two layers.
  [[nodiscard]] Volume keep(const std::vector<int>& wanted) const;

 private:
  const Volume& volume_;
  std::span<const Volume> layers_;
  std::vector<std::map<int, Eigen::AlignedBox3i>> boxes_;  ///< for each layer, of the volume's voxels by their label
};

/// Averages blocks of `factor` voxels along each axis.
Volume bin_voxels(const Volume& volume, int factor);

}  // namespace rayfit
