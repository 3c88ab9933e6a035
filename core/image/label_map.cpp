#include "core/image/label_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/backend/labels.h"
#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/image/interpolation.h"

namespace rayfit {
namespace {

[[noreturn]] void refuse_too_many_regions() {
  throw InputError(fmt::format("it has over {} labels, or overlaps of labels; is it a label map?", kRegionBits - 1));
}

/// Those of a layer that lie within a box of a grid's voxels.
std::set<int> labels_within(const Volume& layer, const SliceGrid& grid, const Eigen::AlignedBox3d& box) {
  const Affine voxel_from_label = grid.volume_from_voxel.inverse() * layer.volume_from_voxel;
  std::set<int> labels;
  float last = 0;
  for (int z = 0; z < layer.size[2]; ++z) {
    for (int y = 0; y < layer.size[1]; ++y) {
      for (int x = 0; x < layer.size[0]; ++x) {
        const float stored = layer(x, y, z);
        if (stored >= 0.5F && stored < 1e9F && stored != last && box.contains(voxel_from_label * Vec3(x, y, z)))
          labels.insert(static_cast<int>(std::lround(last = stored)));
      }
    }
  }
  return labels;
}

Eigen::AlignedBox3d reach_of(const Volume& layer, const SliceGrid& grid) {
  const Eigen::AlignedBox3d centres(Vec3::Zero(), Eigen::Array3i(layer.size.data()).cast<double>() - 1);
  return centres.transformed(grid.volume_from_voxel.inverse() * layer.volume_from_voxel);
}

}  // namespace

bool overlaps(const Volume& layer, const SliceGrid& grid) { return voxel_box(grid).intersects(reach_of(layer, grid)); }

std::set<int> labels_outside(const Volume& layer, const SliceGrid& grid) {
  const Eigen::AlignedBox3d reach = reach_of(layer, grid);
  if (voxel_box(grid).contains(reach)) return {};
  std::set<int> labels = labels_within(layer, grid, {reach.min().array() - 1, reach.max().array() + 1});
  for (const int label : labels_within(layer, grid, voxel_box(grid))) labels.erase(label);
  return labels;
}

LabelMapBuilder::LabelMapBuilder(const SliceGrid& grid)
    : size_(grid.size), volume_from_voxel_(grid.volume_from_voxel), regions_(voxel_count(grid.size)) {}

std::set<int> LabelMapBuilder::add(const Volume& layer, std::optional<int> value) {
  const Affine label_from_voxel = layer.volume_from_voxel.inverse() * volume_from_voxel_;
  const Eigen::Array3d size = Eigen::Array3i(layer.size.data()).cast<double>();
  std::mutex mutex;
  std::map<std::pair<std::uint16_t, int>, std::uint16_t> known;
  const auto joined = [&](std::uint16_t region, float stored) {
    constexpr float kRounding = 0.01F;  // of a file that stores scaled integers
    if (!(std::abs(stored) < 1e38F)) throw InputError("it holds NaN or infinity, but labels are whole numbers from 0");
    if (!(stored >= 0 && stored < 1e9F) || std::abs(stored - std::round(stored)) > kRounding)
      throw InputError(
          fmt::format("it holds {}, but labels are whole numbers from 0; resample a label map with "
                      "nearest neighbours, or leave that to rayfit",
                      stored));
    if (stored < 0.5F) return region;
    const int label = value.value_or(std::lround(stored));
    const std::scoped_lock lock(mutex);
    if (marks_.size() > UINT16_MAX) refuse_too_many_regions();
    const auto [entry, is_new] = known.try_emplace({region, label}, marks_.size());
    if (is_new) marks_.emplace_back(Marks(marks_[region])).emplace_back(layers_, label);
    return entry->second;
  };
  parallel_for(size_[2], 1, [&](int z) {
    std::pair<std::uint16_t, float> last{0, 0};
    std::uint16_t last_joined = 0;
    for (int y = 0; y < size_[1]; ++y) {
      const Eigen::Array3d first = (label_from_voxel * Vec3(0, y, z)).array() + 0.5;
      for (int x = 0; x < size_[0]; ++x) {
        const Eigen::Array3d at = first + x * label_from_voxel.linear().col(0).array();
        if ((at < 0).any() || (at >= size).any()) continue;
        const float stored = layer(static_cast<int>(at.x()), static_cast<int>(at.y()), static_cast<int>(at.z()));
        if (stored == 0) continue;
        std::uint16_t& region = regions_[voxel_index(size_, x, y, z)];
        if (last != std::pair(region, stored)) last_joined = joined(region, stored);
        last = {region, stored};
        region = last_joined;
      }
    }
  });
  ++layers_;
  if (label_from_voxel.linear().cwiseAbs().rowwise().sum().maxCoeff() < 1.001) return {};
  const SliceGrid grid{size_, volume_from_voxel_};
  std::set<int> lost = labels_within(layer, grid, voxel_box(grid));
  if (value && !lost.empty()) lost = {*value};
  for (const auto& [mark, region] : known) lost.erase(mark.second);
  return lost;
}

LabelMap LabelMapBuilder::finish(const std::multimap<std::string, int>& names) && {
  std::vector<char> is_used(marks_.size());
  for (const std::uint16_t region : regions_) is_used[region] = 1;
  std::map<int, std::set<int>> layers_of_label;
  for (const Marks& marks : marks_) {
    for (const auto& [layer, label] : marks) layers_of_label[label].insert(layer);
  }
  if (layers_of_label.empty())
    throw InputError("none of its labels lies in the volume; is it empty, or that of another scan?");
  std::map<int, std::string> name_of_value;
  for (const auto& [name, value] : names) name_of_value.emplace(value, name);

  // Threads have numbered the regions as they came, so they are put in an order that is always the same.
  std::map<std::vector<int>, std::vector<std::size_t>> sorted{{{0}, {0}}};
  std::set<int> values;
  for (std::size_t region = 1; region < marks_.size(); ++region) {
    if (is_used[region] == 0) continue;
    std::vector<int> labels;
    for (const auto& [layer, label] : marks_[region]) {
      const bool can_be_shared = layers_ > 1 && label < kLabelsInLayer && layer < 1000;
      const bool is_shared =
          can_be_shared && (layers_of_label[label].size() > 1 || name_of_value.contains(label_in_layer(label, layer)));
      labels.push_back(is_shared ? label_in_layer(label, layer) : label);
    }
    values.insert(labels.begin(), labels.end());
    sorted[labels].push_back(region);
  }
  if (sorted.size() > kRegionBits) refuse_too_many_regions();
  LabelMap map{std::move(regions_), {{}}};
  std::vector<std::uint16_t> renumbered(marks_.size());
  for (const auto& [labels, regions] : sorted) {
    for (const std::size_t region : regions) renumbered[region] = map.labels_of_region.size();
    map.labels_of_region.push_back(labels);
  }
  for (std::uint16_t& region : map.regions) region = renumbered[region];
  for (const int value : values)
    map.labels.push_back({value, name_of_value.contains(value) ? name_of_value[value] : fmt::format("label{}", value)});
  for (const auto& [value, name] : name_of_value) {
    if (value > 0 && !values.contains(value)) map.absent.push_back({value, name});
  }
  return map;
}

LabelMap whole_as_label(const Volume& volume, const std::string& name) {
  // A mesh's voxels hold the share of them that is inside, and a bone's core is lighter.
  const float least = !volume.material                     ? volume.empty_value()
                      : volume.material == Material::metal ? 0.5F * volume.highest
                                                           : 0.25F * volume.highest;
  LabelMap map{std::vector<std::uint16_t>(volume.voxels.size()), {{}, {0}, {1}}, {{1, name}}};
  std::ranges::transform(volume.voxels, map.regions.begin(),
                         [&](float value) { return LabelMap::kUnlabelled + (value > least ? 1 : 0); });
  return map;
}

}  // namespace rayfit
