#include "cuda/tensor_kernels.h"
#include "cuda/warp.h"

namespace rayfit::cuda {
namespace {

constexpr int kThreads = 256;

__global__ void aim_kernel(const __grid_constant__ Projections batch) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < batch.count) batch.tasks[index] = {ProjectionChain(batch, index).shot(), 0};
}

__global__ void stripe_kernel(const __grid_constant__ Projections batch, const float* by_pixel) {
  const std::array gradient = stripe_gradient(batch, by_pixel, blockIdx.x, blockIdx.y, threadIdx.x, kThreads);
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

__global__ void pixel_derivative_kernel(const __grid_constant__ Correlations batch, const float* by_mean,
                                        float* by_pixel) {
  for (int pixel = blockIdx.y * kThreads + threadIdx.x; pixel < batch.width * batch.height;
       pixel += gridDim.y * kThreads)
    write_pixel_derivative(batch, by_mean, blockIdx.x, pixel, by_pixel);
}

}  // namespace

void launch_aim(cudaStream_t stream, const Projections& batch) {
  aim_kernel<<<blocks_for(batch.count, kWarp), kWarp, 0, stream>>>(batch);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_pull_back(cudaStream_t stream, const Projections& batch, const ProjectionGradients& gradients) {
  stripe_kernel<<<dim3(batch.count, kStripes), kThreads, 0, stream>>>(batch, gradients.by_pixel);
  chain_kernel<<<batch.count, kRayMotions, 0, stream>>>(batch, gradients);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_correlation(cudaStream_t stream, const Correlations& batch) {
  constexpr int kPatchesEach = 128;
  const dim3 grid(batch.count, blocks_for(batch.patches(), kPatchesEach));
  picture_correlation_kernel<<<grid, kPatchesEach, 0, stream>>>(batch);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_pull_back(cudaStream_t stream, const Correlations& batch, const float* by_mean, float* by_pixel) {
  constexpr int kMostBlocks = 4096;
  const dim3 grid(batch.count, std::min(kMostBlocks, blocks_for(batch.width * batch.height, kThreads)));
  pixel_derivative_kernel<<<grid, kThreads, 0, stream>>>(batch, by_mean, by_pixel);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
