#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "core/backend/device.h"
#include "core/backend/occupancy.h"

namespace rayfit::cpu {

/// A volume as a stack of planes across one axis. Each plane has an empty border, one voxel before and two after,
/// so that clamped coordinates need no other test. Neighbours in a row can be fetched as one 32-bit word.
struct PlaneStack {
  const std::uint16_t* voxels = nullptr;
  Size3 size{};       ///< in marching order, without the border
  float unit = 0.0F;  ///< the attenuation of a stored 1
  Occupancy occupancy;

  static constexpr int kBorder = 3;
  [[nodiscard]] int row_stride() const { return size[0] + kBorder; }
  [[nodiscard]] std::size_t plane_stride() const {
    return static_cast<std::size_t>(row_stride()) * (size[1] + kBorder);
  }
  /// Where the row's first voxel is stored.
  [[nodiscard]] std::size_t offset(int row, int plane) const {
    return plane * plane_stride() + static_cast<std::size_t>(row + 1) * row_stride() + 1;
  }
  /// See `add_sample`. Values are as stored.
  [[nodiscard]] VoxelQuad quad(float column, float row, int plane) const;
  [[nodiscard]] float sample(float column, float row, int plane) const;
};

class CpuVolume final : public DeviceVolume {
 public:
  CpuVolume(const VolumeUpload& upload, const TissueRule& tissue);
  CpuVolume(const CpuVolume& larger, const Size3& size);

  /// The copy for marching along `axis` and its occupancy, made on first use: most cases never need all three.
  [[nodiscard]] PlaneStack planes(int axis) const;

 private:
  struct Free {
    void operator()(std::uint16_t* voxels) const;
  };
  [[nodiscard]] PlaneStack stack(int axis) const;
  PlaneStack allocate(int axis) const;
  void transpose(int axis) const;

  float unit_;
  bool skips_empty_space_;
  mutable std::array<std::unique_ptr<std::uint16_t, Free>, 3> copies_;
  mutable std::array<std::vector<std::uint64_t>, 3> occupancies_;
  mutable std::array<std::once_flag, 3> prepared_;
};

}  // namespace rayfit::cpu
