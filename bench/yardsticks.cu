#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "bench/yardsticks.h"
#include "core/base/stopwatch.h"
#include "cuda/handles.h"
#include "cuda/volume.h"

namespace rayfit::bench {
namespace {

constexpr int kFetches = 4096;
constexpr int kThreads = 256;

__global__ void fetch_kernel(cudaTextureObject_t planes, float* sums) {
  const float x = 0.7F + threadIdx.x % 2 + threadIdx.x / 4 % 8 * 2;
  float y = 0.7F + threadIdx.x / 2 % 2;
  float sum = 0;
#pragma unroll 16
  for (int i = 0; i < kFetches; ++i) {
    sum += tex2DLayered<float>(planes, x, y, 0);
    y += 0.01F;
  }
  sums[blockIdx.x * kThreads + threadIdx.x] = sum;
}

__global__ void march_kernel(cudaTextureObject_t volume, const float3* ends, int planes, float* drr) {
  const int pixel = blockIdx.x * kThreads + threadIdx.x;
  const float3 from = ends[2 * pixel];
  const float3 to = ends[2 * pixel + 1];
  float sum = 0;
  for (int k = 0; k < planes; ++k) {
    const float t = k / (planes - 1.0F);
    sum +=
        tex3D<float>(volume, from.x + t * (to.x - from.x), from.y + t * (to.y - from.y), from.z + t * (to.z - from.z));
  }
  drr[pixel] = sum / planes;
}

__global__ void to_bytes_kernel(const float* drr, int count, unsigned char* grey) {
  for (int i = 0; i < count; ++i) grey[i] = static_cast<unsigned char>(255 * drr[i]);
}

__device__ float2 sobel_at(const unsigned char* p, int width) {
  return make_float2(p[1 - width] + 2 * p[1] + p[1 + width] - p[-1 - width] - 2 * p[-1] - p[width - 1],
                     p[width - 1] + 2 * p[width] + p[width + 1] - p[-1 - width] - 2 * p[-width] - p[1 - width]);
}

__global__ void products_kernel(const unsigned char* a, const unsigned char* b, int width, float* products) {
  const int pixel = blockIdx.x * kThreads + threadIdx.x;
  const bool inner = pixel % width > 0 && pixel % width < width - 1 && pixel / width > 0 && pixel / width < width - 1;
  const float2 p = inner ? sobel_at(a + pixel, width) : float2{};
  const float2 q = inner ? sobel_at(b + pixel, width) : float2{};
  products[pixel] = p.x * q.x + p.y * q.y;
  products[pixel + width * width] = p.x * p.x + p.y * p.y;
  products[pixel + 2 * width * width] = q.x * q.x + q.y * q.y;
}

}  // namespace

double texture_ceiling() {
  constexpr int kBlocks = 16384;
  const cuda::Planes planes({64, 64, 1});
  const cuda::DeviceMemory sums = cuda::make_device_memory(sizeof(float) * kBlocks * kThreads);
  double least = 1e9;
  for (int round = 0; round < 5; ++round) {
    const Stopwatch clock;
    fetch_kernel<<<kBlocks, kThreads>>>(planes.texture.get(), static_cast<float*>(sums.get()));
    RAYFIT_CUDA_CHECK(cudaGetLastError());
    RAYFIT_CUDA_CHECK(cudaDeviceSynchronize());
    least = std::min(least, clock.seconds());
  }
  return 1.0 * kBlocks * kThreads * kFetches / least;
}

struct NaiveStep::Buffers {
  cuda::Array array;
  cuda::Texture texture;
  cuda::DeviceMemory ends;
  cuda::DeviceMemory floats;
  cuda::DeviceMemory grey;
  cuda::DeviceMemory last_grey;
};

NaiveStep::NaiveStep(std::span<const float> voxels, const Size3& size, int pixels)
    : size_(size), pixels_(pixels), buffers_(std::make_unique<Buffers>()) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMemcpy3DParms copy{};
  copy.extent = make_cudaExtent(size[0], size[1], size[2]);
  RAYFIT_CUDA_CHECK(cudaMalloc3DArray(buffers_->array.receive(), &format, copy.extent));
  copy.srcPtr = make_cudaPitchedPtr(const_cast<float*>(voxels.data()), size[0] * sizeof(float), size[0], size[1]);
  copy.dstArray = buffers_->array.get();
  copy.kind = cudaMemcpyHostToDevice;
  RAYFIT_CUDA_CHECK(cudaMemcpy3D(&copy));
  cudaResourceDesc resource{};
  resource.res.array.array = buffers_->array.get();
  cudaTextureDesc sampling{};
  sampling.filterMode = cudaFilterModeLinear;
  RAYFIT_CUDA_CHECK(cudaCreateTextureObject(buffers_->texture.receive(), &resource, &sampling, nullptr));
  buffers_->ends = cuda::make_device_memory(bytes_to_device());
  buffers_->floats = cuda::make_device_memory(bytes_to_host());
  buffers_->grey = cuda::make_device_memory(pixels * pixels);
  buffers_->last_grey = cuda::make_device_memory(pixels * pixels);
  RAYFIT_CUDA_CHECK(cudaMemset(buffers_->grey.get(), 0, pixels * pixels));
}

NaiveStep::~NaiveStep() = default;

double NaiveStep::score(const Shot& shot) {
  const int count = pixels_ * pixels_;
  std::vector<Float3> ends;
  for (int i = 0; i < count; ++i) {
    const Ray ray = make_ray(shot, size_, i % pixels_, i / pixels_, false);
    for (const float k : {0.0F, size_[2] - 1.0F})
      ends.push_back({ray.column + k * ray.column_slope, ray.row + k * ray.row_slope, k});
  }
  std::swap(buffers_->grey, buffers_->last_grey);
  auto* floats = static_cast<float*>(buffers_->floats.get());
  auto* grey = static_cast<unsigned char*>(buffers_->grey.get());
  RAYFIT_CUDA_CHECK(cudaMemcpy(buffers_->ends.get(), ends.data(), bytes_to_device(), cudaMemcpyHostToDevice));
  march_kernel<<<count / kThreads, kThreads>>>(buffers_->texture.get(), static_cast<float3*>(buffers_->ends.get()),
                                               size_[2], floats);
  to_bytes_kernel<<<1, 1>>>(floats, count, grey);
  products_kernel<<<count / kThreads, kThreads>>>(grey, static_cast<unsigned char*>(buffers_->last_grey.get()), pixels_,
                                                  floats);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
  std::vector<float> products(3 * count);
  RAYFIT_CUDA_CHECK(cudaMemcpy(products.data(), floats, bytes_to_host(), cudaMemcpyDeviceToHost));
  const auto sum = [&](int k) {
    return std::accumulate(products.begin() + k * count, products.begin() + (k + 1) * count, 0.0);
  };
  return sum(0) / std::sqrt(sum(1) * sum(2) + 1e-9);
}

}  // namespace rayfit::bench
