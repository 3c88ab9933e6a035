#include <algorithm>

#include "core/backend/mutual_information.h"
#include "core/backend/patch_correlation.h"
#include "cuda/kernels.h"
#include "cuda/warp.h"

namespace rayfit::cuda {
namespace {

constexpr int kPatchThreads = 64;
constexpr int kWindowThreads = 256;

/// One thread's sums, as a column of shared memory: there are too many for its registers.
struct SharedSums {
  static constexpr int kStride = kPatchThreads + 1;
  float* column;
  __device__ float& operator[](int index) const { return column[index * kStride]; }
};

/// Sobel, the metric and its reduction, with a thread for each patch. The last block of a task to arrive adds up all
/// of that task's blocks in a fixed order, so the result never depends on which was last.
template <class Result>
__global__ void __launch_bounds__(kPatchThreads)
    correlation_kernel(const __grid_constant__ KernelTasks list, Partials partials, float* results) {
  constexpr int kFloats = kFloatsIn<Result>;
  __shared__ float by_thread[kFloats * SharedSums::kStride];
  __shared__ bool is_last;
  const CastWindow window = list.window(blockIdx.x);
  const SharedSums sums{by_thread + threadIdx.x};
  for (int k = 0; k < kFloats; ++k) sums[k] = 0;
  for (int index = blockIdx.y * kPatchThreads + threadIdx.x; index < window.patches();
       index += gridDim.y * kPatchThreads) {
    const WindowPatch patch(window, index);
    if (patch.gain() != 0.0F) correlate_patch<Result, float>(window, patch, sums);
  }
  __syncthreads();

  float* result = results + blockIdx.x * kFloats;
  float* by_block = partials.sums + blockIdx.x * gridDim.y * kFloats;
  for (int k = threadIdx.x; k < kFloats; k += kPatchThreads) {
    float sum = 0;
    for (int thread = 0; thread < kPatchThreads; ++thread) sum += by_thread[k * SharedSums::kStride + thread];
    (gridDim.y == 1 ? result[k] : by_block[blockIdx.y * kFloats + k]) = sum;
  }
  if (gridDim.y == 1) return;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(&partials.arrivals[blockIdx.x], gridDim.y - 1) == gridDim.y - 1;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  for (int k = threadIdx.x; k < kFloats; k += kPatchThreads) {
    float sum = 0;
#pragma unroll 16
    for (unsigned block = 0; block < gridDim.y; ++block) sum += __ldcg(&by_block[block * kFloats + k]);
    result[k] = sum;
  }
}

template <std::size_t kCount>
__device__ void sum_over_block(std::array<float, kCount>& values) {
  RAYFIT_KEEP_ROLLED
  for (float& value : values) value = reduce_block(value, Sum{});
}

template <class Visit>
__device__ void for_own_patches(const CastWindow& window, const Visit& visit) {
  for (int index = threadIdx.x; index < window.patches(); index += kWindowThreads) visit(WindowPatch(window, index));
}

__device__ ScoreGradient two_pass_metric(const CastWindow& window, Metric metric, bool with_gradient) {
  MetricSums sums{};
  for_own_patches(window, [&](const WindowPatch& patch) { add_patch_sums(metric, window, patch, sums); });
  sum_over_block(sums);
  ScoreGradient result{score_of(metric, sums)};
  if (!with_gradient) return result;
  for_own_patches(window,
                  [&](const WindowPatch& patch) { add_patch_gradient(metric, window, patch, sums, result.gradient); });
  sum_over_block(result.gradient);
  return result;
}

__device__ ScoreGradient mutual_information(const CastWindow& window, bool with_gradient) {
  __shared__ int bins[kHistogramBins * kHistogramBins];
  __shared__ HistogramLine lines[kHistogramBins];
  for (int bin = threadIdx.x; bin < kHistogramBins * kHistogramBins; bin += kWindowThreads) bins[bin] = 0;
  float highest = 0;
  for_own_patches(window, [&](const WindowPatch& patch) {
    for_each_pixel(patch, [&](int, int, float drr, float) { highest = fmaxf(highest, drr); });
  });
  highest = reduce_block(highest, Highest{});
  if (highest <= 0) return {};
  for_own_patches(window, [&](const WindowPatch& patch) {
    for_each_pixel(patch, [&](int, int, float drr, float target) {
      const HistogramPlace place(drr / highest, target);
      atomicAdd(&bins[place.bin], kHistogramUnit - place.next_weight);
      atomicAdd(&bins[place.bin + 1], place.next_weight);
    });
  });
  __syncthreads();
  if (threadIdx.x < kHistogramBins) lines[threadIdx.x] = HistogramLine(bins, threadIdx.x);
  __syncthreads();
  const JointHistogram histogram(bins, lines, highest);
  if (!with_gradient) return {histogram.score()};
  HistogramGradient gradient;
  for_own_patches(window, [&](const WindowPatch& patch) { gradient.add(window, patch, histogram, highest); });
  sum_over_block(gradient.direct);
  sum_over_block(gradient.of_highest);
  gradient.highest_pixels = reduce_block(gradient.highest_pixels, Sum{});
  gradient.by_highest = reduce_block(gradient.by_highest, Sum{});
  return {histogram.score(), gradient.total()};
}

/// One block for each task, as the gradient needs the sums over the whole window.
__global__ void __launch_bounds__(kWindowThreads)
    other_metric_kernel(const __grid_constant__ KernelTasks list, Metric metric, float* results) {
  const CastWindow window = list.window(blockIdx.x);
  const bool with_gradient = list.planes > 1;
  const ScoreGradient result = metric == Metric::mutual_information ? mutual_information(window, with_gradient)
                                                                    : two_pass_metric(window, metric, with_gradient);
  if (threadIdx.x > 0) return;
  if (with_gradient) {
    reinterpret_cast<ScoreGradient*>(results)[blockIdx.x] = result;
  } else {
    reinterpret_cast<Score*>(results)[blockIdx.x] = result.score;
  }
}

}  // namespace

template <class Result>
void launch_correlation(cudaStream_t stream, const TaskList& list, const Partials& partials, Result* results) {
  constexpr int kMostBlocks = 128;
  const int patches = patches_across(list.width) * patches_across(list.height);
  // Many tasks fill the card by themselves; a few are each spread over many blocks.
  const int blocks = std::min({blocks_for(patches, kPatchThreads), kMostBlocks, Partials::kBlocks / list.count});
  correlation_kernel<Result><<<dim3(list.count, std::max(1, blocks)), kPatchThreads, 0, stream>>>(
      KernelTasks(list), partials, reinterpret_cast<float*>(results));
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

template void launch_correlation(cudaStream_t, const TaskList&, const Partials&, Score*);
template void launch_correlation(cudaStream_t, const TaskList&, const Partials&, ScoreGradient*);
template void launch_correlation(cudaStream_t, const TaskList&, const Partials&, ScoreHessian*);

void launch_other_metric(cudaStream_t stream, const TaskList& list, Metric metric, float* results) {
  other_metric_kernel<<<list.count, kWindowThreads, 0, stream>>>(KernelTasks(list), metric, results);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
