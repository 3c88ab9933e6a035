#include "core/base/gaussian.h"
#include "cuda/kernels.h"
#include "cuda/warp.h"

// Each kernel works on many images at once, one for each block along the grid's last axis.
namespace rayfit::cuda {
namespace {

constexpr int kRowThreads = 128;
constexpr int kSampleThreads = 1024;
constexpr int kOwnSamples = kSamplesAcross * kSamplesAcross / kSampleThreads;
constexpr unsigned kNoSample = 0xFFFFFFFFU;

enum Statistic { kLow, kScale, kFloor };

/// Whole numbers that order as the floats do.
__device__ unsigned key_of(float value) {
  const unsigned bits = __float_as_uint(value);
  return bits ^ (bits >> 31U != 0 ? 0xFFFFFFFFU : 0x80000000U);
}
__device__ float value_of(unsigned key) { return __uint_as_float(key ^ (key >> 31U != 0 ? 0x80000000U : 0xFFFFFFFFU)); }

__device__ int own_column() { return blockIdx.x * kRowThreads + threadIdx.x; }

__device__ float filtered(const float* line, std::size_t stride, int from, int to, float sigma, int index) {
  const GaussianTaps taps(from, to, sigma);
  const int nearest = taps.nearest(index);
  float sum = 0;
  float total = 0;
  for (int old = nearest - taps.reach; old <= nearest + taps.reach; ++old) {
    const float weight = taps.weight(index, old);
    sum += weight * __ldg(line + min(max(old, 0), from - 1) * stride);
    total += weight;
  }
  return sum / total;
}

__global__ void resample_down_kernel(const Resampling* jobs) {
  const Resampling& job = jobs[blockIdx.z];
  const int x = own_column();
  const int y = blockIdx.y;
  if (x >= job.from_width || y >= job.height) return;
  job.between[y * job.from_width + x] =
      filtered(job.from + x, job.from_stride, job.from_height, job.height, job.sigma, y);
}

__global__ void resample_across_kernel(const Resampling* jobs) {
  const Resampling& job = jobs[blockIdx.z];
  const int x = own_column();
  const int y = blockIdx.y;
  if (x - static_cast<int>(threadIdx.x) >= job.width || y >= job.height) return;
  const float value =
      filtered(job.between + y * job.from_width, 1, job.from_width, job.width, job.sigma, min(x, job.width - 1));
  if (x < job.width) job.to[y * job.width + x] = value;
  if (job.extremes == nullptr) return;
  const unsigned lowest = reduce_block(~key_of(value), Highest{});
  const unsigned highest = reduce_block(key_of(value), Highest{});
  if (threadIdx.x < 2) atomicMax(job.extremes + threadIdx.x, threadIdx.x == 0 ? lowest : highest);
}

__global__ void attenuation_kernel(const TargetJob* jobs) {
  const TargetJob& job = jobs[blockIdx.z];
  if (job.extremes == nullptr || own_column() >= job.width || blockIdx.y >= job.height) return;
  float& value = job.attenuation[blockIdx.y * job.width + own_column()];
  value = job.law(value, value_of(~job.extremes[0]), value_of(job.extremes[1]));
}

/// A block's samples of an image, a few in each thread.
class Samples {
 public:
  /// `key(x, y)` may give `kNoSample`.
  template <class Key>
  __device__ Samples(int width, int height, const Key& key) {
    RAYFIT_KEEP_ROLLED
    for (int k = 0; k < kOwnSamples; ++k) {
      const int index = k * kSampleThreads + threadIdx.x;
      const int i = index % kSamplesAcross;
      const int j = index / kSamplesAcross;
      const bool exists = i < samples_across(width) && j < samples_across(height);
      keys_[k] = exists ? key(sample_place(i, width), sample_place(j, height)) : kNoSample;
    }
  }

  /// The value below which `share` of them lie, found bit by bit; 0 if there are none.
  [[nodiscard]] __device__ float quantile(float share) const {
    const int count = count_below(kNoSample);
    if (count == 0) return 0;
    const int rank = min(count - 1, static_cast<int>(static_cast<double>(share) * count));
    unsigned found = 0;
    RAYFIT_KEEP_ROLLED
    for (unsigned bit = 1U << 31U; bit != 0; bit >>= 1U) found |= count_below(found | bit) <= rank ? bit : 0;
    return value_of(found);
  }

 private:
  [[nodiscard]] __device__ int count_below(unsigned bound) const {
    int count = 0;
    for (const unsigned key : keys_) count += __syncthreads_count(key < bound);
    return count;
  }

  unsigned keys_[kOwnSamples];
};

__global__ void __launch_bounds__(kSampleThreads) range_kernel(const TargetJob* jobs) {
  const TargetJob& job = jobs[blockIdx.x];
  const Samples samples(job.width, job.height,
                        [&](int x, int y) { return key_of(job.attenuation[y * job.width + x]); });
  float low = samples.quantile(kRangeTail);
  float high = samples.quantile(1 - kRangeTail);
  if (!(high > low)) {  // a small thing on an empty field
    for (int i = threadIdx.x; i < job.width * job.height; i += kSampleThreads) {
      low = fminf(low, job.attenuation[i]);
      high = fmaxf(high, job.attenuation[i]);
    }
    low = -reduce_block(-low, Highest{});
    high = reduce_block(high, Highest{});
  }
  if (threadIdx.x > 0) return;
  job.statistics[kLow] = low;
  job.statistics[kScale] = range_scale(low, high);
}

/// A thread for each patch. Those on the last row and column write the image's border too.
__global__ void sobel_kernel(const TargetJob* jobs) {
  const TargetJob& job = jobs[blockIdx.z];
  const int left = kPatch * own_column();
  const int top = kPatch * blockIdx.y;
  if (left + kBlock > job.width || top + kBlock > job.height) return;
  Block<float> block = load_block(job.attenuation + top * job.width + left, job.width);
  for (int y = 0; y < kBlock; ++y) {
    for (int x = 0; x < kBlock; ++x) {
      block[y][x] = job.statistics[kScale] * (block[y][x] - job.statistics[kLow]);
      if ((x < kPatch || left + kBlock == job.width) && (y < kPatch || top + kBlock == job.height))
        job.picture[(top + y) * job.width + left + x] = block[y][x];
    }
  }
  const PatchVector<float> patch = sobel(block);
  for (int i = 0; i < kPatchPixels; ++i) {
    const int at = (top + i / kPatch) * (job.width - 2) + left + i % kPatch;
    job.gradient_x[at] = patch[i];
    job.gradient_y[at] = patch[kPatchPixels + i];
  }
}

__device__ TargetView view_of(const TargetJob& job) {
  return {patches_across(job.width), patches_across(job.height), job.picture, job.gradient_x, job.gradient_y};
}

__device__ bool is_left_out(const TargetJob& job, int x, int y) {
  return job.mask != nullptr && is_masked(job.mask + y * job.width + x, job.width);
}

__global__ void __launch_bounds__(kSampleThreads) floor_kernel(const TargetJob* jobs) {
  const TargetJob& job = jobs[blockIdx.x];
  const TargetView view = view_of(job);
  const Samples energies(view.columns, view.rows, [&](int i, int j) {
    const PatchVector<float> patch = centred(view.patch(kPatch * i, kPatch * j));
    const float energy = dot(patch, patch);
    return energy < kFlatEnergy || is_left_out(job, kPatch * i, kPatch * j) ? kNoSample : key_of(energy);
  });
  const float floor = noise_floor(energies.quantile(0.5F));
  if (threadIdx.x == 0) *job.floor = job.statistics[kFloor] = job.statistics[kScale] > 0 ? floor : 0;
}

__global__ void gain_kernel(const TargetJob* jobs) {
  const TargetJob& job = jobs[blockIdx.z];
  const TargetView view = view_of(job);
  const int x = own_column();
  const int y = blockIdx.y;
  if (x >= view.stride() || y >= kPatch * view.rows) return;
  const bool is_wanted = job.use != TargetUse::scoring || (x % kPatch == 0 && y % kPatch == 0);
  PatchVector<float> patch{};
  float gain = 0;
  if (is_wanted && job.statistics[kScale] > 0 && x + kBlock <= job.width && y + kBlock <= job.height &&
      !is_left_out(job, x, y)) {
    patch = centred(view.patch(x, y));
    gain = gain_of(patch, job.statistics[kFloor], job.use);
  }
  job.patch_gain[y * view.stride() + x] = gain;
  if (job.sliding_patches != nullptr)
    store_halves(patch, gain, job.sliding_patches + (y * view.stride() + x) * kPatchWords);
}

dim3 grid_over(int width, int height, const Extent& extent) {
  return dim3(blocks_for(width, kRowThreads), height, extent.count);
}

}  // namespace

void launch_resample(cudaStream_t stream, const Resampling* jobs, const Extent& extent, int widest_source) {
  if (extent.count == 0) return;
  resample_down_kernel<<<grid_over(widest_source, extent.height, extent), kRowThreads, 0, stream>>>(jobs);
  resample_across_kernel<<<grid_over(extent.width, extent.height, extent), kRowThreads, 0, stream>>>(jobs);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_attenuation(cudaStream_t stream, const TargetJob* jobs, const Extent& extent) {
  attenuation_kernel<<<grid_over(extent.width, extent.height, extent), kRowThreads, 0, stream>>>(jobs);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_target_planes(cudaStream_t stream, const TargetJob* jobs, const Extent& extent) {
  range_kernel<<<extent.count, kSampleThreads, 0, stream>>>(jobs);
  sobel_kernel<<<grid_over(patches_across(extent.width), patches_across(extent.height), extent), kRowThreads, 0,
                 stream>>>(jobs);
  floor_kernel<<<extent.count, kSampleThreads, 0, stream>>>(jobs);
  gain_kernel<<<grid_over(extent.width, extent.height, extent), kRowThreads, 0, stream>>>(jobs);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
