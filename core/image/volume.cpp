#include "core/image/volume.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/base/parallel.h"

namespace rayfit {
namespace {

using VoxelBox = Eigen::AlignedBox3i;

VoxelBox all_voxels(const Volume& volume) {
  return {Eigen::Vector3i::Zero(), Eigen::Vector3i(volume.size[0] - 1, volume.size[1] - 1, volume.size[2] - 1)};
}

Volume crop(const Volume& volume, const VoxelBox& box) {
  const Eigen::Vector3i size = box.sizes().array() + 1;
  Volume part{{size.x(), size.y(), size.z()},
              volume.volume_from_voxel * Eigen::Translation3d(box.min().cast<double>()),
              std::vector<float>(size.cast<std::size_t>().prod()),
              volume.units,
              volume.highest};
  parallel_for(size.z(), 4, [&](int z) {
    for (int y = 0; y < size.y(); ++y) {
      std::copy_n(&volume.voxels[voxel_index(volume.size, box.min().x(), box.min().y() + y, box.min().z() + z)],
                  size.x(), &part.voxels[voxel_index(part.size, 0, y, z)]);
    }
  });
  return part;
}

/// Calls `visit(voxel, index)` for each voxel of plane z.
template <class Visit>
void for_each_in_plane(const Size3& size, int z, const Visit& visit) {
  for (int y = 0; y < size[1]; ++y) {
    for (int x = 0; x < size[0]; ++x) visit(Eigen::Vector3i(x, y, z), voxel_index(size, x, y, z));
  }
}

}  // namespace

std::size_t measure_values(Volume& volume, std::optional<Units> units) {
  constexpr float kSurelyNotDensity = -200;
  constexpr float kLargest = std::numeric_limits<float>::max();
  const std::size_t plane = voxel_count({volume.size[0], volume.size[1], 1});
  std::vector<float> lowest(volume.size[2], kLargest);
  std::vector<float> highest(volume.size[2], -kLargest);
  std::atomic<std::size_t> missing = 0;
  parallel_for(volume.size[2], 4, [&](int z) {
    std::size_t own_missing = 0;
    float low = kLargest;
    float high = -kLargest;
    for (float& value : std::span(volume.voxels).subspan(z * plane, plane)) {
      if (std::abs(value) <= kLargest) {
        low = std::min(low, value);
        high = std::max(high, value);
      } else {
        value = -kLargest;  // empty in any units
        ++own_missing;
      }
    }
    lowest[z] = low;
    highest[z] = high;
    missing += own_missing;
  });
  volume.highest = std::ranges::max(highest);
  volume.units = units.value_or(std::ranges::min(lowest) < kSurelyNotDensity ? Units::hu : Units::density);
  return missing;
}

DensityRule density_rule(Units units) { return units == Units::hu ? DensityRule{1e-3F, 1.0F} : DensityRule{}; }

TissueRule tissue_rule(Units units, Tissue tissue) {
  if (units == Units::density) return {};
  constexpr float kBoneFrom = 1.1F;  // 100 HU
  constexpr float kBlend = 0.25F;
  return {kBoneFrom, tissue == Tissue::all ? 1.0F : tissue == Tissue::blend ? kBlend : 0.0F};
}

VolumeUpload plain_upload(const Volume& volume) {
  const DensityRule rule = density_rule(volume.units);
  return {.voxels = volume.voxels.data(),
          .stored_size = volume.size,
          .size = volume.size,
          .density = rule,
          .highest = rule(volume.highest)};
}

Volume crop_to_region(const Volume& volume, const Eigen::AlignedBox3d& region) {
  const Eigen::AlignedBox3d reach = region.transformed(volume.volume_from_voxel.inverse());
  const Eigen::AlignedBox3d inside = reach.intersection(all_voxels(volume).cast<double>());
  const VoxelBox box = inside.isEmpty() ? VoxelBox()
                                        : VoxelBox(inside.min().array().ceil().cast<int>().matrix(),
                                                   inside.max().array().floor().cast<int>().matrix());
  if (box.isEmpty()) throw InputError("the region holds none of the volume; it is in mm, in the volume's own frame");
  Volume part = crop(volume, box);
  const Eigen::AlignedBox3d loose(region.min().array() - 1e-6, region.max().array() + 1e-6);
  parallel_for(part.size[2], 1, [&](int z) {
    for_each_in_plane(part.size, z, [&](const Eigen::Vector3i& voxel, std::size_t index) {
      if (!loose.contains(part.volume_from_voxel * voxel.cast<double>())) part.voxels[index] = part.empty_value();
    });
  });
  return part;
}

Volume keep_labels(const Volume& volume, const Volume& labels, const std::vector<int>& wanted) {
  const Affine label_from_voxel = labels.volume_from_voxel.inverse() * volume.volume_from_voxel;
  const Eigen::AlignedBox3d labelled = all_voxels(labels).cast<double>();
  const auto is_kept = [&](const Eigen::Vector3i& voxel) {
    const Vec3 at = (label_from_voxel * voxel.cast<double>()).array().round();
    if (!labelled.contains(at)) return false;
    const float label = labels(static_cast<int>(at.x()), static_cast<int>(at.y()), static_cast<int>(at.z()));
    return wanted.empty() ? label > 0 : std::ranges::count(wanted, std::lround(label)) > 0;
  };
  std::vector<VoxelBox> kept(volume.size[2]);
  parallel_for(volume.size[2], 1, [&](int z) {
    for_each_in_plane(volume.size, z, [&](const Eigen::Vector3i& voxel, std::size_t) {
      if (is_kept(voxel)) kept[z].extend(voxel);
    });
  });
  VoxelBox box;
  for (const VoxelBox& plane : kept) box.extend(plane);
  if (box.isEmpty()) throw InputError("no voxel of the volume has that label");

  // The margin tells a bone's own end from a place where the scan cut it.
  box = VoxelBox(box.min().array() - 2, box.max().array() + 2).intersection(all_voxels(volume));
  Volume part = crop(volume, box);
  parallel_for(part.size[2], 1, [&](int z) {
    for_each_in_plane(part.size, z, [&](const Eigen::Vector3i& voxel, std::size_t index) {
      if (!is_kept(voxel + box.min())) part.voxels[index] = part.empty_value();
    });
  });
  return part;
}

Volume bin_voxels(const Volume& volume, int factor) {
  Volume binned{{}, volume.volume_from_voxel, {}, volume.units, volume.highest};
  for (int axis = 0; axis < 3; ++axis) binned.size[axis] = (volume.size[axis] + factor - 1) / factor;
  binned.volume_from_voxel.translate(Vec3::Constant((factor - 1) / 2.0)).scale(factor);
  const float empty = volume.empty_value();
  binned.voxels.assign(voxel_count(binned.size), empty);
  const float share = 1.0F / static_cast<float>(factor * factor * factor);
  parallel_for(binned.size[2], 1, [&](int plane) {
    for (int z = plane * factor; z < std::min(volume.size[2], (plane + 1) * factor); ++z) {
      for_each_in_plane(volume.size, z, [&](const Eigen::Vector3i& voxel, std::size_t index) {
        binned.voxels[voxel_index(binned.size, voxel.x() / factor, voxel.y() / factor, plane)] +=
            share * std::max(0.0F, volume.voxels[index] - empty);
      });
    }
  });
  return binned;
}

}  // namespace rayfit
