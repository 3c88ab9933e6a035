#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/backend/metric.h"
#include "core/backend/ray.h"
#include "core/backend/scan.h"
#include "core/backend/voxels.h"

namespace rayfit {

/// No window that is scored may be wider or higher than this.
inline constexpr int kMaxTargetPixels = 1022;

/// Something that a device holds. It must not outlive that device.
class DeviceResource {
 public:
  DeviceResource() = default;
  DeviceResource(const DeviceResource&) = delete;
  DeviceResource& operator=(const DeviceResource&) = delete;
  virtual ~DeviceResource() = default;
};

/// Attenuation, ready for ray casting.
class DeviceVolume : public DeviceResource {
 public:
  explicit DeviceVolume(const Size3& size) : size_(size) {}
  [[nodiscard]] const Size3& size() const { return size_; }

 private:
  Size3 size_;
};

/// An X-ray at one level, ready for scoring.
class DeviceTarget : public DeviceResource {};

/// DRRs of one volume, to be compared with one X-ray.
struct Comparison {
  const DeviceVolume* volume = nullptr;
  const DeviceTarget* target = nullptr;
  float floor = 0.0F;  ///< the energy below which a patch of the DRR is as good as empty
  std::span<const Shot> shots;
};

/// One term of a picture. A wide fan takes one pass for each axis, with `main_axis_only`.
struct RenderPass {
  const DeviceVolume* volume = nullptr;
  Shot shot{};
  bool main_axis_only = false;
};

/// All that the engine knows of the hardware. One thread uses a device at a time.
///
/// `score`, `scan` and `render` copy their requests and may return before the work is done. The results are in
/// place, and the volumes and targets free to go, once `finish` has returned.
class Device : public DeviceResource {
 public:
  /// "cpu", "cuda" or "cuda:N".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  /// Whether `upload` has room for a volume of this size, and for its smaller copies.
  [[nodiscard]] virtual bool fits(const Size3& size) const = 0;

  virtual std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload) = 0;
  /// A smoothed copy that fills the same box with fewer voxels.
  virtual std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& volume, const Size3& size) = 0;
  virtual std::unique_ptr<DeviceTarget> upload(const TargetView& target) = 0;

  /// One score for each shot, whose window is made of whole patches of the target.
  virtual void score(const Comparison& comparison, Metric metric, std::span<Score> scores) = 0;
  /// The best shift of each shot, whose window may lie anywhere. With `either_sign`, best means largest in size.
  virtual void scan(const Comparison& comparison, std::span<const ShiftRange> ranges, bool either_sign,
                    std::span<BestShift> best) = 0;
  /// The sum of the passes, whose windows all have the picture's size.
  virtual void render(std::span<const RenderPass> passes, std::span<float> pixels) = 0;
  virtual void finish() = 0;

  /// Marks a stage for a profiler.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}
};

class ProfilerRange {
 public:
  ProfilerRange(Device& device, const char* name) : device_(device) { device_.begin_range(name); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() { device_.end_range(); }

 private:
  Device& device_;
};

}  // namespace rayfit
