#include "cuda/kernels.h"
#include "cuda/warp.h"

// For one patch of the stencils, the products of all poses with all shifts are a matrix product over the patch's 32
// numbers. The tensor cores take those, and each thread adds up `r |r|` for the poses and shifts that it is given.
namespace rayfit::cuda {
namespace {

constexpr int kGroupPoses = 32;
constexpr int kWarpShifts = 64;
constexpr int kSlideWarps = 8;
constexpr int kStencilWarps = 4;

/// The scratch of a scan, by groups of poses.
struct Stencils {
  Stencils(const TaskList& list, std::byte* scratch)
      : groups(blocks_for(list.count, kGroupPoses)),
        patches(patches_across(list.width) * patches_across(list.height)),
        words(reinterpret_cast<uint4*>(scratch)),
        best(reinterpret_cast<unsigned long long*>(words + word_count())),
        is_live(reinterpret_cast<bool*>(best + groups * kGroupPoses)) {}

  [[nodiscard]] std::size_t word_count() const { return voxel_count({groups, patches, kGroupPoses * kPatchWords}); }
  [[nodiscard]] __device__ uint4* of(int group, int patch) const {
    return words + (static_cast<std::size_t>(group) * patches + patch) * kGroupPoses * kPatchWords;
  }

  int groups;
  int patches;
  uint4* words;
  unsigned long long* best;  ///< for each pose, a value's bits over the inverted number of its shift
  bool* is_live;             ///< for each group and patch
};

/// A warp for each patch of a group.
__global__ void stencil_kernel(const __grid_constant__ KernelTasks list, Stencils stencils) {
  const int index = blockIdx.y * kStencilWarps + threadIdx.y;
  const int pose = blockIdx.x * kGroupPoses + threadIdx.x;
  if (index >= stencils.patches) return;
  if (index == 0) stencils.best[pose] = 0;
  PatchVector<float> patch{};
  bool is_live = false;
  if (pose < list.count) {
    const CastWindow window = list.window(pose);
    is_live = make_stencil_patch(WindowPatch(window, index).block(kIntegral), window.floor, patch);
  }
  const bool any_is_live = __any_sync(kWholeWarp, is_live);
  if (threadIdx.x == 0) stencils.is_live[blockIdx.x * stencils.patches + index] = any_is_live;
  if (any_is_live) store_halves(patch, is_live ? 1 : 0, stencils.of(blockIdx.x, index) + threadIdx.x * kPatchWords);
}

/// Adds the products of 16 poses with 8 shifts over 8 of a patch's numbers. The order of those numbers is free as long
/// as both sides agree, so each lane can hold a run of them as it lies in memory.
__device__ void multiply(unsigned first_pose, unsigned second_pose, unsigned shift, float (&products)[4]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(products[0]), "+f"(products[1]), "+f"(products[2]), "+f"(products[3])
      : "r"(first_pose), "r"(second_pose), "r"(shift));
}

/// A block for each group and run of shifts, whose warps share out the patches. Lane 4g + t loads word t of the poses g
/// + 8i and the shifts g + 8j, and gets the totals of those poses at the shifts 2t + 8j and the next.
__global__ void __launch_bounds__(kSlideWarps* kWarp)
    slide_kernel(TaskList list, Stencils stencils, const uint4* sliding_patches, Window shifts, bool either_sign) {
  constexpr int kPoseTiles = kGroupPoses / 8;
  constexpr int kShiftTiles = kWarpShifts / 8;
  const int count = shifts.width * shifts.height;
  const int first_shift = blockIdx.y * kWarpShifts;
  const int lane = threadIdx.x;
  const Shot& shot = list.tasks[0].shot;
  const int stride = list.comparisons[0].target.stride();
  const int rows = kPatch * list.comparisons[0].target.rows;
  const int columns = patches_across(list.width);
  int2 corners[kShiftTiles];
  for (int j = 0; j < kShiftTiles; ++j) {
    const int shift = min(first_shift + 8 * j + lane / 4, count - 1);
    corners[j] = {shot.left + shifts.left + shift % shifts.width, shot.top + shifts.top + shift / shifts.width};
  }

  float totals[kPoseTiles][kShiftTiles][2] = {};
  unsigned dealt = 0;
  for (int first = 0; first < stencils.patches; first += kWarp) {
    const bool is_live =
        first + lane < stencils.patches && stencils.is_live[blockIdx.x * stencils.patches + first + lane];
    const unsigned all_live = __ballot_sync(kWholeWarp, is_live);
    const bool is_own = is_live && (dealt + __popc(all_live & ((1U << lane) - 1))) % blockDim.y == threadIdx.y;
    dealt += __popc(all_live);
    for (unsigned live = __ballot_sync(kWholeWarp, is_own); live != 0; live &= live - 1) {
      const int patch = first + __ffs(live) - 1;
      const int2 offset{kPatch * (patch % columns), kPatch * (patch / columns)};
      uint4 seen[kShiftTiles];
      bool any_is_inside = false;
      for (int j = 0; j < kShiftTiles; ++j) {
        const unsigned x = corners[j].x + offset.x;
        const unsigned y = corners[j].y + offset.y;
        const bool is_inside = x < stride && y < rows;
        seen[j] = is_inside ? __ldg(sliding_patches + (y * stride + x) * kPatchWords + lane % 4) : uint4{};
        any_is_inside |= is_inside;
      }
      if (!__any_sync(kWholeWarp, any_is_inside)) continue;
      uint4 drawn[kPoseTiles];
      for (int i = 0; i < kPoseTiles; ++i) drawn[i] = __ldg(stencils.of(blockIdx.x, patch) + kWarp * i + lane);
#pragma unroll
      for (int j = 0; j < kShiftTiles; ++j) {
#pragma unroll
        for (int i = 0; i < kPoseTiles; i += 2) {
          float r[4] = {};
          multiply(drawn[i].x, drawn[i + 1].x, seen[j].x, r);
          multiply(drawn[i].y, drawn[i + 1].y, seen[j].y, r);
          multiply(drawn[i].z, drawn[i + 1].z, seen[j].z, r);
          multiply(drawn[i].w, drawn[i + 1].w, seen[j].w, r);
          for (int k = 0; k < 4; ++k) totals[i + k / 2][j][k % 2] += r[k] * fabsf(r[k]);
        }
      }
    }
  }

  // Pairs of warps add up their totals, until the first has them all.
  extern __shared__ float handed_over[][kPoseTiles * kShiftTiles * 2][kWarp];
  for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
    if (threadIdx.y >= half && threadIdx.y < 2 * half) {
#pragma unroll
      for (int k = 0; k < kPoseTiles * kShiftTiles * 2; ++k)
        handed_over[threadIdx.y - half][k][lane] = totals[k / 2 / kShiftTiles][k / 2 % kShiftTiles][k % 2];
    }
    __syncthreads();
    if (threadIdx.y < half) {
#pragma unroll
      for (int k = 0; k < kPoseTiles * kShiftTiles * 2; ++k)
        totals[k / 2 / kShiftTiles][k / 2 % kShiftTiles][k % 2] += handed_over[threadIdx.y][k][lane];
    }
    __syncthreads();
  }
  if (threadIdx.y > 0) return;

#pragma unroll
  for (int i = 0; i < kPoseTiles; ++i) {
    unsigned long long best = 0;
#pragma unroll
    for (int k = 0; k < 2 * kShiftTiles; ++k) {
      const unsigned shift = first_shift + 8 * (k / 2) + 2 * (lane % 4) + k % 2;
      const float value = either_sign ? fabsf(totals[i][k / 2][k % 2]) : totals[i][k / 2][k % 2];
      // Floats above 0 order as their bits do.
      if (value > 0 && shift < count)
        best = max(best, static_cast<unsigned long long>(__float_as_uint(value)) << 32U | ~shift);
    }
    for (const int distance : {1, 2}) best = max(best, __shfl_xor_sync(kWholeWarp, best, distance));
    if (lane % 4 == 0 && best != 0) atomicMax(&stencils.best[blockIdx.x * kGroupPoses + 8 * i + lane / 4], best);
  }
}

__global__ void best_shift_kernel(Stencils stencils, int count, Window shifts, BestShift* results) {
  const int pose = blockIdx.x * kGroupPoses + threadIdx.x;
  if (pose >= count) return;
  const unsigned long long best = stencils.best[pose];
  const int shift = ~static_cast<unsigned>(best);
  results[pose] = best == 0 ? BestShift{}
                            : BestShift{__uint_as_float(best >> 32U), shifts.left + shift % shifts.width,
                                        shifts.top + shift / shifts.width};
}

}  // namespace

std::size_t scan_scratch_bytes(const TaskList& list) {
  const std::size_t patches = patches_across(list.width) * patches_across(list.height);
  return blocks_for(list.count, kGroupPoses) * (patches * (kGroupPoses * kPatchWords * sizeof(uint4) + sizeof(bool)) +
                                                kGroupPoses * sizeof(unsigned long long));
}

void launch_scan(cudaStream_t stream, const TaskList& list, const uint4* sliding_patches, const Window& shifts,
                 bool either_sign, std::byte* scratch, BestShift* best) {
  const Stencils stencils(list, scratch);
  stencil_kernel<<<dim3(stencils.groups, blocks_for(stencils.patches, kStencilWarps)), dim3(kWarp, kStencilWarps), 0,
                   stream>>>(KernelTasks(list), stencils);
  const dim3 grid(stencils.groups, blocks_for(shifts.width * shifts.height, kWarpShifts));
  // Many blocks fill the card with few warps each, and then have less to add up.
  constexpr unsigned kManyBlocks = 256;
  const int warps = grid.x * grid.y < kManyBlocks ? kSlideWarps : kSlideWarps / 4;
  slide_kernel<<<grid, dim3(kWarp, warps), sizeof(float) * kGroupPoses * kWarpShifts * warps / 2, stream>>>(
      list, stencils, sliding_patches, shifts, either_sign);
  best_shift_kernel<<<stencils.groups, kGroupPoses, 0, stream>>>(stencils, list.count, shifts, best);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
