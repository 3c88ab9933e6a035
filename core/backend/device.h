#pragma once

#include <cstddef>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/backend/scan.h"
#include "core/backend/score.h"
#include "core/backend/voxels.h"
#include "core/backend/window.h"
#include "core/base/image.h"

namespace rayfit {

/// Something that a device holds. It must not outlive that device. It never changes, so any thread may use it.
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

/// An X-ray, a mask or a DRR.
class DeviceImage : public DeviceResource {};

/// An X-ray at one level, ready for scoring.
class DeviceTarget : public DeviceResource {};

/// A target on the host.
struct TargetPlanes {
  Image picture;
  Image gradient_x;
  Image gradient_y;
  Image patch_gain;
  float floor = 0;

  [[nodiscard]] TargetView view() const {
    return {patches_across(picture.width),
            patches_across(picture.height),
            picture.pixels.data(),
            gradient_x.pixels.data(),
            gradient_y.pixels.data(),
            patch_gain.pixels.data(),
            floor};
  }
};

struct TargetLevel {
  int width = 0;  ///< `pixels_across` some whole patches
  int height = 0;
  TargetUse use = TargetUse::scoring;
};

/// Targets of one part of an X-ray. The first level is the finest, and the others are made from its attenuation.
struct TargetRecipe {
  const DeviceImage* xray = nullptr;
  const DeviceImage* mask = nullptr;  ///< optional; pixels that hold 0 are left out
  Window part;
  AttenuationLaw law;
  std::vector<TargetLevel> levels;
  float blur = kTargetBlur;  ///< of every level, in its own pixels
};

/// Its image's pixels are the nodes of a `DeformationView` of this size. With no image, there is no deformation.
struct DeviceDeformation {
  std::shared_ptr<const DeviceImage> nodes;
  Size3 size{};
};

/// What DRRs are drawn of, and what they are compared with.
struct Comparison {
  const DeviceVolume* volume = nullptr;
  const DeviceTarget* target = nullptr;
  const DeviceImage* background = nullptr;  ///< optional DRR of the other objects, of the target's size
  float floor = 0.0F;                       ///< the energy below which a patch of the DRR is as good as empty
  DeviceDeformation deformation;
  float opacity = 0;  ///< of metal, for each mm; see `saturate`
};

/// The tasks may mix poses, views, levels, objects, frames and cases.
struct Batch {
  std::vector<Comparison> comparisons;
  std::vector<Task> tasks;
};

/// Stencils to slide over a target that is made for scanning.
struct Scan {
  Batch stencils;            ///< of one comparison, with no background. They share one window, which may lie anywhere
  Window shifts;             ///< all that are tried, in pixels
  bool either_sign = false;  ///< then the best is the largest in size
};

/// One term of an image. A wide fan takes one pass for each axis, with `main_axis_only`.
struct RenderPass {
  const DeviceVolume* volume = nullptr;
  Shot shot{};
  bool main_axis_only = false;
  float opacity = 0;
  DeviceDeformation deformation;
};

/// Work that has been handed in. It owns its pending results, and may be dropped unread. What the work uses must live
/// for as long as the ticket does.
template <class Result>
using Ticket = std::future<Result>;

/// How much suits a device. None of it changes from run to run, so neither do the results that follow from it.
struct DeviceLimits {
  std::size_t voxels = 0;  ///< of all volumes together, with room for their smaller copies
  int longest_side = 0;    ///< of a volume
  /// Tasks on a coarsest level that take a few hundredths of a second at most, so that a stop is prompt.
  int tasks_per_batch = 0;
  double scanned_patches = 0;  ///< how many a search may compare and still end within about a minute
  int concurrent_runs = 1;     ///< how many registrations at once it takes to keep it busy
};

/// All that the engine knows of the hardware. Any number of threads may use a device at once.
/// A call that gives a ticket returns without waiting for the work.
class Device : public DeviceResource {
 public:
  /// "cpu", "cuda" or "cuda:N".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual DeviceLimits limits() const = 0;

  /// A volume for each rule, from one pass over the voxels.
  virtual std::vector<std::unique_ptr<DeviceVolume>> upload(const VolumeUpload& upload,
                                                            std::span<const TissueRule> tissues) = 0;
  /// A smoothed copy that fills the same box with fewer voxels.
  virtual std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& volume, const Size3& size) = 0;
  virtual std::unique_ptr<DeviceImage> upload(std::shared_ptr<const Image> image) = 0;
  virtual Image download(const DeviceImage& image) = 0;
  virtual TargetPlanes download(const DeviceTarget& target) = 0;

  /// The levels of the first recipe, then those of the next.
  virtual Ticket<std::vector<std::unique_ptr<DeviceTarget>>> make_targets(std::vector<TargetRecipe> recipes) = 0;
  /// The sum of the passes, whose windows all have the image's size; or what that leaves of an image `taken_from`.
  virtual Ticket<std::unique_ptr<DeviceImage>> draw(std::vector<RenderPass> passes,
                                                    const DeviceImage* taken_from = nullptr) = 0;

  // One result for each task. A task's result does not depend on the others, but for rounding.
  virtual Ticket<std::vector<Score>> scores(Batch batch, Metric metric) = 0;
  virtual Ticket<std::vector<ScoreGradient>> gradients(Batch batch, Metric metric) = 0;
  /// Under the default metric.
  virtual Ticket<std::vector<ScoreHessian>> hessians(Batch batch) = 0;
  virtual Ticket<std::vector<BestShift>> scan(Scan scan) = 0;

  /// Marks a stage of the calling thread for a profiler.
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
