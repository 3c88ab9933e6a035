#include "core/image/volume.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <set>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/image/interpolation.h"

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
              volume.highest,
              std::nullopt,
              volume.grey_scale};
  parallel_for(size.z(), 4, [&](int z) {
    for (int y = 0; y < size.y(); ++y) {
      std::copy_n(&volume.voxels[voxel_index(volume.size, box.min().x(), box.min().y() + y, box.min().z() + z)],
                  size.x(), &part.voxels[voxel_index(part.size, 0, y, z)]);
    }
  });
  return part;
}

/// The label at a voxel of another volume; negative beyond the map.
auto label_finder(const Volume& labels, const Volume& volume) {
  return [&labels, label_from_voxel = Affine(labels.volume_from_voxel.inverse() * volume.volume_from_voxel),
          labelled = Eigen::AlignedBox3d(all_voxels(labels).cast<double>())](const Eigen::Vector3i& voxel) {
    const Vec3 at = (label_from_voxel * voxel.cast<double>()).array().round();
    if (!labelled.contains(at)) return -1;
    const float label = labels(static_cast<int>(at.x()), static_cast<int>(at.y()), static_cast<int>(at.z()));
    return static_cast<int>(std::lround(std::clamp(label, -1.0F, 2e9F)));
  };
}

/// Calls `visit(voxel, index)` for each voxel of plane z.
template <class Visit>
void for_each_in_plane(const Size3& size, int z, const Visit& visit) {
  for (int y = 0; y < size[1]; ++y) {
    for (int x = 0; x < size[0]; ++x) visit(Eigen::Vector3i(x, y, z), voxel_index(size, x, y, z));
  }
}

}  // namespace

double SliceGrid::slice_at(double z) const {
  if (scanned.size() < 2) return z;
  const auto above = std::upper_bound(scanned.begin() + 1, scanned.end() - 1, z);
  return static_cast<double>(above - scanned.begin()) - (*above - z) / (*above - above[-1]);
}

double SliceGrid::thickest() const {
  double widest = 1;
  for (std::size_t i = 1; i < scanned.size(); ++i) widest = std::max(widest, scanned[i] - scanned[i - 1]);
  return widest;
}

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

LabelledVolume::LabelledVolume(const Volume& volume, std::span<const Volume> layers)
    : volume_(volume), layers_(layers) {
  for (const Volume& layer : layers) {
    const auto label_at = label_finder(layer, volume);
    const Eigen::AlignedBox3d reach =
        voxel_box(layer).transformed(volume.volume_from_voxel.inverse() * layer.volume_from_voxel);
    std::vector<std::map<int, VoxelBox>> planes(volume.size[2]);
    parallel_for(volume.size[2], 1, [&](int z) {
      if (z < reach.min().z() - 1 || z > reach.max().z() + 1) return;
      auto last = planes[z].end();
      for_each_in_plane(volume.size, z, [&](const Eigen::Vector3i& voxel, std::size_t) {
        const int label = label_at(voxel);
        if (last == planes[z].end() || last->first != label) last = planes[z].try_emplace(label).first;
        last->second.extend(voxel);
      });
    });
    std::map<int, VoxelBox>& boxes = boxes_.emplace_back();
    for (const std::map<int, VoxelBox>& plane : planes) {
      for (const auto& [label, box] : plane) boxes[label].extend(box);
    }
  }
}

Volume LabelledVolume::keep(const std::vector<int>& wanted) const {
  const auto is_named = [&](int label, std::size_t layer) {
    return layers_.size() > 1 && label > 0 && label < kLabelsInLayer && layer < 1000 &&
           std::ranges::count(wanted, label_in_layer(label, static_cast<int>(layer))) > 0;
  };
  const auto is_wanted = [&](int label, std::size_t layer) {
    return wanted.empty() ? label > 0 : std::ranges::count(wanted, label) > 0 || is_named(label, layer);
  };
  VoxelBox box;
  std::vector<std::pair<std::size_t, decltype(label_finder(volume_, volume_))>> finders;
  std::set<int> found;
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    bool is_used = false;
    for (const auto& [label, own] : boxes_[layer]) {
      if (!is_wanted(label, layer)) continue;
      if (!is_named(label, layer) && !found.insert(label).second && !wanted.empty() && label != 0)
        throw InputError(fmt::format(
            "the label {} stands for different segments in two layers; give the name of the one that you want", label));
      box.extend(own);
      is_used = true;
    }
    if (is_used) finders.emplace_back(layer, label_finder(layers_[layer], volume_));
  }
  const auto is_kept = [&](const Eigen::Vector3i& voxel) {
    return std::ranges::any_of(finders, [&](const auto& own) { return is_wanted(own.second(voxel), own.first); });
  };
  if (box.isEmpty()) throw InputError("no voxel of the volume has that label");

  // The margin tells a bone's own end from a place where the scan cut it.
  box = VoxelBox(box.min().array() - 2, box.max().array() + 2).intersection(all_voxels(volume_));
  Volume part = crop(volume_, box);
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
