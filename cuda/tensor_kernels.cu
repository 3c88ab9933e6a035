#include "core/backend/back_projection.h"
#include "cuda/tensor_kernels.h"
#include "cuda/warp.h"

namespace rayfit::cuda {
namespace {

constexpr int kThreads = 256;

__global__ void aim_kernel(const __grid_constant__ Projections batch) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < batch.count) batch.tasks[index] = {ProjectionChain(batch, index).shot(), 0};
}

__global__ void stripe_kernel(const __grid_constant__ Projections batch, ProjectionGradients gradients) {
  const std::array gradient = stripe_gradient(batch, gradients, blockIdx.x, blockIdx.y, threadIdx.x, kThreads);
  for (int motion = 0; motion < kRayMotions; ++motion) {
    const float sum = reduce_block(gradient[motion], Sum{});
    if (threadIdx.x == 0) batch.stripe_sums(blockIdx.x, blockIdx.y)[motion] = sum;
  }
}

__global__ void chain_kernel(const __grid_constant__ Projections batch, ProjectionGradients gradients) {
  __shared__ float by_motion[kRayMotions];
  by_motion[threadIdx.x] = sum_of_stripes(batch, blockIdx.x, threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) write_gradients(batch, gradients, blockIdx.x, by_motion);
}

__global__ void picture_correlation_kernel(const __grid_constant__ Correlations batch) {
  const int patch = blockIdx.y * blockDim.x + threadIdx.x;
  if (patch < batch.patches()) correlate_pictures(batch, blockIdx.x, patch);
}

/// Calls `work(picture, item)` for all items of all pictures, on a grid that `grid_over` gave.
template <class Work>
__device__ void for_each_item(int items, const Work& work) {
  for (int item = blockIdx.y * kThreads + threadIdx.x; item < items; item += gridDim.y * kThreads)
    work(blockIdx.x, item);
}

dim3 grid_over(int pictures, int items) {
  constexpr int kMostBlocks = 4096;
  return dim3(pictures, std::min(kMostBlocks, blocks_for(items, kThreads)));
}

__global__ void pixel_derivative_kernel(const __grid_constant__ Correlations batch, const float* by_mean,
                                        float* by_pixel) {
  for_each_item(batch.width * batch.height,
                [&](int index, int pixel) { write_pixel_derivative(batch, by_mean, index, pixel, by_pixel); });
}

__global__ void back_projection_kernel(const __grid_constant__ Projections batch, const float* by_pixel,
                                       float* by_voxel) {
  for_each_item(batch.width * batch.height, [&](int index, int pixel) {
    const Shot& shot = batch.tasks[index].shot;
    spread_ray(shot, batch.size, pixel % batch.width, pixel / batch.width, by_pixel[index * batch.pixels() + pixel], 0,
               batch.size[shot.axis], [&](std::size_t voxel, float more) { atomicAdd(by_voxel + voxel, more); });
  });
}

__global__ void exposure_kernel(const __grid_constant__ Exposures batch, ExposureStage stage) {
  for_each_item(batch.items(stage), [&](int index, int item) { expose_item(batch, stage, index, item); });
}

__global__ void mask_kernel(const __grid_constant__ Masks batch) {
  for_each_item(batch.width * batch.height, [&](int index, int pixel) { mark_pixel(batch, index, pixel); });
}

}  // namespace

void launch_aim(cudaStream_t stream, const Projections& batch) {
  aim_kernel<<<blocks_for(batch.count, kWarp), kWarp, 0, stream>>>(batch);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_pull_back(cudaStream_t stream, const Projections& batch, const ProjectionGradients& gradients) {
  stripe_kernel<<<dim3(batch.count, kStripes), kThreads, 0, stream>>>(batch, gradients);
  chain_kernel<<<batch.count, kRayMotions, 0, stream>>>(batch, gradients);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_back_projection(cudaStream_t stream, const Projections& batch, const float* by_pixel, float* by_voxel) {
  back_projection_kernel<<<grid_over(batch.count, batch.width * batch.height), kThreads, 0, stream>>>(batch, by_pixel,
                                                                                                      by_voxel);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_exposure(cudaStream_t stream, const Exposures& batch) {
  for (int step = 0; step < kExposureStages; ++step) {
    const auto stage = static_cast<ExposureStage>(step);
    exposure_kernel<<<grid_over(batch.count, batch.items(stage)), kThreads, 0, stream>>>(batch, stage);
  }
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_masks(cudaStream_t stream, const Masks& batch) {
  mask_kernel<<<grid_over(batch.count, batch.width * batch.height), kThreads, 0, stream>>>(batch);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_correlation(cudaStream_t stream, const Correlations& batch) {
  constexpr int kPatchesEach = 128;
  const dim3 grid(batch.count, blocks_for(batch.patches(), kPatchesEach));
  picture_correlation_kernel<<<grid, kPatchesEach, 0, stream>>>(batch);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_pull_back(cudaStream_t stream, const Correlations& batch, const float* by_mean, float* by_pixel) {
  pixel_derivative_kernel<<<grid_over(batch.count, batch.width * batch.height), kThreads, 0, stream>>>(batch, by_mean,
                                                                                                       by_pixel);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
