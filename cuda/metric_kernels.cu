#include <algorithm>
#include <cub/block/block_reduce.cuh>

#include "cuda/kernels.h"

namespace rayfit::cuda {
namespace {

constexpr int kPatchThreads = 64;
constexpr int kHistogramThreads = 256;

struct AddSums {
  __device__ Sums operator()(Sums a, const Sums& b) const {
    for (std::size_t k = 0; k < a.size(); ++k) a[k] += b[k];
    return a;
  }
};

__device__ const float* window_of(const ShotBatch& batch) {
  return batch.pixels + blockIdx.x * batch.width * batch.height;
}

/// Sobel, the metric and its reduction, with a thread for each patch. The last block of a shot to arrive adds up all
/// of that shot's blocks in a fixed order, so the score never depends on which was last.
template <Metric kMetric>
__global__ void metric_kernel(ShotBatch batch, TargetView target, float floor, Partials partials, Score* scores) {
  using Reduce = cub::BlockReduce<Sums, kPatchThreads>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ bool is_last;
  const Shot& shot = batch.shots[blockIdx.x];
  const WindowPixels pixels(window_of(batch), shot.width, target, shot.left, shot.top);
  const int columns = patches_across(shot.width);
  const int patches = columns * patches_across(shot.height);
  Sums sums{};
  for (int patch = blockIdx.y * kPatchThreads + threadIdx.x; patch < patches; patch += gridDim.y * kPatchThreads) {
    add_window_patch<kMetric>(pixels, target, shot.left, shot.top, patch % columns, patch / columns, floor, sums);
  }
  sums = Reduce(storage).Reduce(sums, AddSums{});

  if (gridDim.y > 1) {
    Sums* own = partials.sums + blockIdx.x * gridDim.y;
    if (threadIdx.x == 0) {
      own[blockIdx.y] = sums;
      __threadfence();
      is_last = atomicInc(&partials.arrivals[blockIdx.x], gridDim.y - 1) == gridDim.y - 1;
      __threadfence();
    }
    __syncthreads();
    if (!is_last) return;
    sums = {};
    for (std::size_t k = 0; k < sums.size() && threadIdx.x < gridDim.y; ++k) sums[k] = __ldcg(&own[threadIdx.x][k]);
    sums = Reduce(storage).Reduce(sums, AddSums{});
  }
  if (threadIdx.x == 0) scores[blockIdx.x] = finish_score(kMetric, sums);
}

__global__ void histogram_kernel(ShotBatch batch, TargetView target, Score* scores) {
  __shared__ int histogram[kHistogramBins * kHistogramBins];
  __shared__ int highest_bits;  // floats that are not negative order as their bits do
  __shared__ double lines[kHistogramBins][2];
  const Shot& shot = batch.shots[blockIdx.x];
  const WindowPixels pixels(window_of(batch), shot.width, target, shot.left, shot.top);
  const int width = kPatch * patches_across(shot.width);
  const int count = width * kPatch * patches_across(shot.height);
  const auto for_each_pixel = [&](const auto& visit) {
    for (int i = threadIdx.x; i < count; i += kHistogramThreads) {
      const int x = i % width;
      const int y = i / width;
      if (is_scored(target, shot.left + x, shot.top + y)) {
        visit(pixels(x + 1, y + 1), target.value[(shot.top + y) * target.stride() + shot.left + x]);
      }
    }
  };

  for (int bin = threadIdx.x; bin < kHistogramBins * kHistogramBins; bin += kHistogramThreads) histogram[bin] = 0;
  if (threadIdx.x == 0) highest_bits = 0;
  __syncthreads();
  float highest = 0;
  for_each_pixel([&](float drr, float) { highest = fmaxf(highest, drr); });
  atomicMax(&highest_bits, __float_as_int(highest));
  __syncthreads();
  highest = __int_as_float(highest_bits);
  if (highest > 0) {
    for_each_pixel([&](float drr, float value) {
      add_to_histogram(drr / highest, value, [&](int bin, int weight) { atomicAdd(&histogram[bin], weight); });
    });
  }
  __syncthreads();
  if (threadIdx.x < kHistogramBins) {
    const auto line = histogram_line(histogram, threadIdx.x);
    lines[threadIdx.x][0] = line[0];
    lines[threadIdx.x][1] = line[1];
  }
  __syncthreads();
  if (threadIdx.x > 0) return;
  double total = 0;
  double n_log_n = 0;
  for (const auto& line : lines) {
    total += line[0];
    n_log_n += line[1];
  }
  scores[blockIdx.x] = mutual_information(total, n_log_n);
}

}  // namespace

void launch_metric(cudaStream_t stream, const ShotBatch& batch, const TargetView& target, Metric metric, float floor,
                   const Partials& partials, Score* scores) {
  const int patches = patches_across(batch.width) * patches_across(batch.height);
  // Many shots fill the card by themselves; a few are each spread over many blocks.
  const dim3 grid(
      batch.count,
      std::max(1, std::min({blocks_for(patches, kPatchThreads), kPatchThreads, Partials::kCapacity / batch.count})));
  const auto launch = [&](auto kernel) {
    kernel<<<grid, kPatchThreads, 0, stream>>>(batch, target, floor, partials, scores);
  };
  switch (metric) {
    case Metric::patch_gradient:
      launch(metric_kernel<Metric::patch_gradient>);
      break;
    case Metric::gradient:
      launch(metric_kernel<Metric::gradient>);
      break;
    case Metric::orientation:
      launch(metric_kernel<Metric::orientation>);
      break;
    case Metric::ncc:
      launch(metric_kernel<Metric::ncc>);
      break;
    case Metric::mutual_information:
      histogram_kernel<<<batch.count, kHistogramThreads, 0, stream>>>(batch, target, scores);
      break;
  }
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
