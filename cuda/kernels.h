#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>

#include "core/backend/deformed_ray.h"
#include "core/backend/occupancy.h"
#include "core/backend/scan.h"
#include "core/backend/score.h"
#include "core/backend/voxels.h"
#include "core/backend/window.h"
#include "cuda/check.h"

// Launches, and the views that they take. Every pointer here is one that the device can use, unless it says otherwise.
namespace rayfit::cuda {

constexpr int blocks_for(int items, int per_block) { return (items + per_block - 1) / per_block; }

/// A stack of planes across each axis.
struct VolumeView {
  std::array<cudaTextureObject_t, 3> textures;
  std::array<cudaSurfaceObject_t, 3> surfaces;
  std::array<Occupancy, 3> occupancy;
  Size3 size;
  float unit;  ///< the attenuation of a stored 1
};

/// The density of an upload's highest value, as it crosses the bus.
inline constexpr float kHighestCode = 65535.0F;

void launch_clear_margin(cudaStream_t stream, cudaSurfaceObject_t planes, const Size3& room, const Size3& used);
/// Turns `rows` packed rows of the upload's box, from row `first_row` on, into the planes across z.
void launch_convert(cudaStream_t stream, const std::uint16_t* codes, const VolumeUpload& upload,
                    const TissueRule& tissue, int first_row, int rows, const VolumeView& volume);
/// The same from voxels that are on the device already, all of them.
void launch_fill(cudaStream_t stream, const VolumeUpload& upload, const TissueRule& tissue, const VolumeView& volume);
/// Fills the planes across z from a larger volume.
void launch_shrink(cudaStream_t stream, const VolumeView& larger, const VolumeView& volume);
/// Fills the planes across x and y from those across z.
void launch_transpose(cudaStream_t stream, const VolumeView& volume);
void launch_occupancy(cudaStream_t stream, const VolumeView& volume);

struct Resampling {
  const float* from;
  int from_stride;
  int from_width;
  int from_height;
  float* between;  ///< `from_width` by `height`
  float* to;
  int width;
  int height;
  float sigma;
  unsigned* extremes;  ///< optional; two zeros, which come to hold the range of `to`
};

/// The largest sizes among some images, which are worked on side by side.
struct Extent {
  int width = 0;
  int height = 0;
  int count = 0;
};

void launch_resample(cudaStream_t stream, const Resampling* jobs, const Extent& extent, int widest_source);

/// One target in the making.
struct TargetJob {
  float* attenuation;
  const float* mask;
  int width;
  int height;
  AttenuationLaw law;
  const unsigned* extremes;  ///< null if `attenuation` is that already, rather than the X-ray's values
  TargetUse use;
  float* picture;
  float* gradient_x;
  float* gradient_y;
  float* patch_gain;
  uint4* sliding_patches;  ///< for scanning: the patch at each pixel, times its gain, as 32 half floats
  float* statistics;       ///< room for three
  float* floor;            ///< for the host
};

void launch_attenuation(cudaStream_t stream, const TargetJob* jobs, const Extent& extent);
void launch_target_planes(cudaStream_t stream, const TargetJob* jobs, const Extent& extent);

struct ComparisonView {
  VolumeView volume;
  TargetView target;
  const float* background;
  float floor;
  float opacity;
  DeformationView deformation;
};

/// Tasks, and a window of pixels for each.
struct TaskList {
  const ComparisonView* comparisons = nullptr;
  const Task* tasks = nullptr;
  int count = 0;
  int width = 0;  ///< no window is larger
  int height = 0;
  int planes = 1;  ///< or `kRayPlanes`
  float* pixels = nullptr;
  bool is_on_host = false;  ///< then `comparisons` and `tasks` are the host's, and must fit in `KernelTasks`
  int comparison_count = 0;

  [[nodiscard]] RAYFIT_HOST_DEVICE std::size_t floats_each() const { return voxel_count({width, height, planes}); }
};

/// A list as a kernel takes it. A short one travels in the arguments, since a copy costs as much as a launch.
class KernelTasks : public TaskList {
 public:
  static constexpr std::size_t kMostComparisons = 2;
  static constexpr std::size_t kMostTasks = 30;  // all arguments must fit in 4 kB

  explicit KernelTasks(const TaskList& list) : TaskList(list) {
    if (!is_on_host) return;
    std::copy_n(comparisons, comparison_count, own_comparisons_.begin());
    std::copy_n(tasks, count, own_tasks_.begin());
  }

  [[nodiscard]] RAYFIT_HOST_DEVICE const Task& task(int index) const {
    return (is_on_host ? own_tasks_.data() : tasks)[index];
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE const ComparisonView& comparison_of(int index) const {
    return (is_on_host ? own_comparisons_.data() : comparisons)[task(index).comparison];
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE CastWindow window(int index) const {
    const Shot& shot = task(index).shot;
    const ComparisonView& comparison = comparison_of(index);
    return {shot,
            comparison.volume.occupancy[shot.axis].size,
            pixels + index * floats_each(),
            comparison.target,
            comparison.background,
            comparison.floor};
  }

 private:
  std::array<ComparisonView, kMostComparisons> own_comparisons_{};
  std::array<Task, kMostTasks> own_tasks_{};
};

struct CastOptions {
  bool main_axis_only = false;
  bool add = false;          ///< to the pixels that are there
  bool is_deformed = false;  ///< whether any comparison has a deformation
  bool has_metal = false;    ///< whether any has an opacity
  float sign = 1;
};

/// With fewer rays than the card's `resident_threads`, each is split among several.
void launch_cast(cudaStream_t stream, const TaskList& list, CastOptions options, int resident_threads);

/// One for each task.
void launch_sample_sources(cudaStream_t stream, const TaskList& list, SourceMatter* matter);

/// Room for the sums of the blocks that share a task. Only lists of few tasks use it.
struct Partials {
  static constexpr int kBlocks = 2048;
  float* sums = nullptr;         ///< a result for each block
  unsigned* arrivals = nullptr;  ///< one for each task, up to `kBlocks`; 0 before and after every launch
};

/// The default metric. `Result` is `Score`, `ScoreGradient` or `ScoreHessian`.
template <class Result>
void launch_correlation(cudaStream_t stream, const TaskList& list, const Partials& partials, Result* results);
/// Any other. Each result is a `Score`, or with ray planes in the list a `ScoreGradient`.
void launch_other_metric(cudaStream_t stream, const TaskList& list, Metric metric, float* results);

/// Bytes of scratch that `launch_scan` needs.
std::size_t scan_scratch_bytes(const TaskList& list);
void launch_scan(cudaStream_t stream, const TaskList& list, const uint4* sliding_patches, const Window& shifts,
                 bool either_sign, std::byte* scratch, BestShift* best);

}  // namespace rayfit::cuda
