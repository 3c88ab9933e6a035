#include "core/cpu/cpu_volume.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "core/base/parallel.h"
#include "core/platform/memory.h"

namespace rayfit::cpu {
namespace {

constexpr float kLargestCode = 65535.0F;

std::uint16_t encode(float value) { return static_cast<std::uint16_t>(std::min(value + 0.5F, kLargestCode)); }

/// Calls `add(index, weight)` for the taps that lie within `count`.
template <class Add>
void for_each_tap(const Tent& tent, int count, const Add& add) {
  for (int i = std::max(0, tent.begin); i < std::min(count, tent.end); ++i) add(i, tent.weight(i));
}

std::vector<std::uint64_t> occupancy_of(const PlaneStack& stack) {
  const Occupancy cells(nullptr, stack.size);
  std::vector<std::uint64_t> rows(static_cast<std::size_t>(kCells) * slab_count(stack.size[2]));
  parallel_for(slab_count(stack.size[2]), 1, [&](int slab) {
    const int width = stack.size[0];
    std::vector<std::uint16_t> any(width);
    for (int row = 0; row < stack.size[1]; ++row) {
      for (int plane = kSlab * slab; plane < std::min(stack.size[2], kSlab * (slab + 1)); ++plane) {
        const std::uint16_t* voxels = stack.voxels + stack.offset(row, plane);
        for (int x = 0; x < width; ++x) any[x] |= voxels[x];
      }
      if (row + 1 < stack.size[1] && cells.cell_of(1, row + 1) == cells.cell_of(1, row)) continue;
      std::uint64_t& bits = rows[kCells * slab + cells.cell_of(1, row)];
      for (int x = 0; x < width; ++x) bits |= std::uint64_t{std::exchange(any[x], 0) != 0} << cells.cell_of(0, x);
    }
  });
  return rows;
}

}  // namespace

VoxelQuad PlaneStack::quad(float column, float row, int plane) const {
  const float x = std::clamp(column + 1.0F, 0.0F, static_cast<float>(size[0] + 1));
  const float y = std::clamp(row + 1.0F, 0.0F, static_cast<float>(size[1] + 1));
  if (!(x > 0 && y > 0)) return {};
  const int i = static_cast<int>(x);
  const int j = static_cast<int>(y);
  const std::uint16_t* upper = voxels + offset(j - 1, plane) + i - 1;
  const std::uint16_t* lower = upper + row_stride();
  const auto value = [](std::uint16_t code) { return static_cast<float>(code); };
  return {value(upper[0]), value(upper[1]),           value(lower[0]),
          value(lower[1]), x - static_cast<float>(i), y - static_cast<float>(j)};
}

float PlaneStack::sample(float column, float row, int plane) const {
  const VoxelQuad around = quad(column, row, plane);
  const auto mix = [](float a, float b, float t) { return a + t * (b - a); };
  return mix(mix(around.upper_left, around.upper_right, around.across),
             mix(around.lower_left, around.lower_right, around.across), around.down);
}

void CpuVolume::Free::operator()(std::uint16_t* voxels) const { platform::free_pages(voxels); }

PlaneStack CpuVolume::stack(int axis) const { return {copies_[axis].get(), marching_size(size(), axis), unit_}; }

PlaneStack CpuVolume::allocate(int axis) const {
  PlaneStack stack = this->stack(axis);
  // Huge pages spare the ray caster a TLB miss in nearly every plane.
  auto* voxels = static_cast<std::uint16_t*>(
      platform::allocate_pages(stack.plane_stride() * stack.size[2] * sizeof(std::uint16_t)));
  copies_[axis].reset(voxels);
  parallel_for(stack.size[2], 16, [&](int plane) {
    std::memset(voxels + plane * stack.plane_stride(), 0, stack.plane_stride() * sizeof(std::uint16_t));
  });
  stack.voxels = voxels;
  return stack;
}

CpuVolume::CpuVolume(const VolumeUpload& upload, const TissueRule& tissue)
    : DeviceVolume(upload.size),
      unit_(std::max(upload.highest, 1e-12F) / kLargestCode),
      skips_empty_space_(upload.skips_empty_space) {
  const PlaneStack stack = allocate(2);
  const int width = upload.size[0];
  parallel_for(upload.size[2], 1, [&](int z) {
    std::vector<float> weights(width);
    int cell_row = -1;
    for (int y = 0; y < upload.size[1]; ++y) {
      if (const int row = (y + upload.begin[1]) / upload.cell[1]; y == 0 || (upload.keep && row != cell_row)) {
        cell_row = row;
        const int cell_plane = (z + upload.begin[2]) / upload.cell[2];
        for (int x = 0; x < width; ++x) {
          const int cell = (x + upload.begin[0]) / upload.cell[0];
          const bool kept = !upload.keep || upload.keep[voxel_index(upload.keep_size, cell, row, cell_plane)] != 0;
          weights[x] = kept ? fade_weight(upload, 0, x) / unit_ : 0.0F;
        }
      }
      const float row_weight = fade_weight(upload, 1, y) * fade_weight(upload, 2, z);
      const float* from =
          upload.voxels + voxel_index(upload.stored_size, upload.begin[0], y + upload.begin[1], z + upload.begin[2]);
      std::uint16_t* to = copies_[2].get() + stack.offset(y, z);
      const DensityRule density = upload.density;  // copies, which the stores cannot alias
      const TissueRule rule = tissue;
      for (int x = 0; x < width; ++x) to[x] = encode(rule(density(from[x])) * weights[x] * row_weight);
    }
  });
}

CpuVolume::CpuVolume(const CpuVolume& larger, const Size3& size)
    : DeviceVolume(size), unit_(larger.unit_), skips_empty_space_(larger.skips_empty_space_) {
  const PlaneStack from = larger.stack(2);
  const PlaneStack to = allocate(2);
  const auto factor = [&](int axis) { return static_cast<float>(from.size[axis]) / static_cast<float>(size[axis]); };
  std::vector<Tent> across;
  across.reserve(size[0]);
  for (int x = 0; x < size[0]; ++x) across.emplace_back(x, factor(0));

  parallel_for(size[2], 1, [&](int z) {
    const Tent deep(z, factor(2));
    const int width = from.size[0];
    std::vector<float> line(width);
    for (int y = 0; y < size[1]; ++y) {
      std::ranges::fill(line, 0.0F);
      const Tent down(y, factor(1));
      for_each_tap(deep, from.size[2], [&](int plane, float plane_weight) {
        for_each_tap(down, from.size[1], [&](int row, float row_weight) {
          const std::uint16_t* voxels = from.voxels + from.offset(row, plane);
          const float weight = plane_weight * row_weight;
          for (int x = 0; x < width; ++x) line[x] += weight * static_cast<float>(voxels[x]);
        });
      });
      for (int x = 0; x < size[0]; ++x) {
        float sum = 0.0F;
        for_each_tap(across[x], width, [&](int column, float weight) { sum += weight * line[column]; });
        copies_[2].get()[to.offset(y, z) + x] = encode(sum);
      }
    }
  });
}

void CpuVolume::transpose(int axis) const {
  const PlaneStack from = stack(2);
  const PlaneStack to = allocate(axis);
  std::uint16_t* voxels = copies_[axis].get();
  parallel_for(size()[2], 4, [&](int z) {
    if (axis == 1) {
      for (int y = 0; y < size()[1]; ++y)
        std::copy_n(from.voxels + from.offset(y, z), size()[0], voxels + to.offset(z, y));
      return;
    }
    for (int x = 0; x < size()[0]; ++x) {
      std::uint16_t* row = voxels + to.offset(z, x);
      for (int y = 0; y < size()[1]; ++y) row[y] = from.voxels[from.offset(y, z) + x];
    }
  });
}

PlaneStack CpuVolume::planes(int axis) const {
  std::call_once(prepared_[axis], [&] {
    if (axis != 2) transpose(axis);
    occupancies_[axis] = occupancy_of(stack(axis));
    if (!skips_empty_space_) std::ranges::fill(occupancies_[axis], ~std::uint64_t{0});
  });
  PlaneStack prepared = stack(axis);
  prepared.occupancy = {occupancies_[axis].data(), prepared.size};
  return prepared;
}

}  // namespace rayfit::cpu
