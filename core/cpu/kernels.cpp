#include "core/cpu/kernels.h"

#include <algorithm>
#include <array>
#include <vector>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rayfit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

constexpr int kSlab = 8;  // planes

/// The rays of a tile, in packets of one vector. Coordinates include the planes' border.
struct Packets {
  static constexpr int kPixels = kTileWidth * kTileHeight;
  HWY_ALIGN std::array<float, kPixels> column;
  HWY_ALIGN std::array<float, kPixels> row;
  HWY_ALIGN std::array<float, kPixels> column_slope;
  HWY_ALIGN std::array<float, kPixels> row_slope;
  HWY_ALIGN std::array<float, kPixels> step_mm;
  HWY_ALIGN std::array<float, kPixels> sum;
  std::array<int, kPixels / kLanes> begin;
  std::array<int, kPixels / kLanes> end;
};

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector vector, float* to) { hn::StoreU(vector, Floats(), to); }

HWY_INLINE void clip(Vector at, Vector slope, int count, Vector& low, Vector& high) {
  const Vector inverse = hn::Div(all(1), hn::IfThenElse(hn::Lt(hn::Abs(slope), all(1e-9F)), all(1e-9F), slope));
  const Vector enter = hn::Mul(hn::Neg(at), inverse);
  const Vector leave = hn::Mul(hn::Sub(all(static_cast<float>(count + 1)), at), inverse);
  low = hn::Max(low, hn::Min(enter, leave));
  high = hn::Min(high, hn::Max(enter, leave));
}

/// `make_ray` for a packet.
HWY_INLINE void set_up_packet(const Shot& shot, const Size3& size, const Tile& tile, int packet, Packets& rays) {
  const int first = packet * kLanes;
  const Vector width = all(static_cast<float>(tile.width));
  const Vector index = hn::Iota(Floats(), static_cast<float>(first));
  const Vector line = hn::Floor(hn::Div(hn::Add(index, all(0.5F)), width));
  const Vector x = hn::Add(hn::NegMulAdd(line, width, index), all(static_cast<float>(tile.x)));
  const Vector y = hn::Add(hn::Min(line, all(static_cast<float>(tile.height - 1))), all(static_cast<float>(tile.y)));
  const Vector across =
      hn::MulAdd(y, all(shot.per_row[0]), hn::MulAdd(x, all(shot.per_column[0]), all(shot.corner[0])));
  const Vector down = hn::MulAdd(y, all(shot.per_row[1]), hn::MulAdd(x, all(shot.per_column[1]), all(shot.corner[1])));
  const Vector along = hn::MulAdd(y, all(shot.per_row[2]), hn::MulAdd(x, all(shot.per_column[2]), all(shot.corner[2])));
  const Vector per_plane = hn::Div(all(1), along);
  const auto& mm = shot.squared_mm;
  const Vector squared = hn::MulAdd(x, hn::MulAdd(y, all(mm[4]), hn::MulAdd(x, all(mm[3]), all(mm[1]))),
                                    hn::MulAdd(y, hn::MulAdd(y, all(mm[5]), all(mm[2])), all(mm[0])));
  const Vector column_slope = hn::Mul(across, per_plane);
  const Vector row_slope = hn::Mul(down, per_plane);
  const Vector column = hn::NegMulAdd(all(shot.source[2]), column_slope, all(shot.source[0] + 1));
  const Vector row = hn::NegMulAdd(all(shot.source[2]), row_slope, all(shot.source[1] + 1));
  store(column, &rays.column[first]);
  store(row, &rays.row[first]);
  store(column_slope, &rays.column_slope[first]);
  store(row_slope, &rays.row_slope[first]);
  store(hn::Mul(hn::Sqrt(squared), hn::Abs(per_plane)), &rays.step_mm[first]);
  store(all(0), &rays.sum[first]);

  const auto planes = static_cast<float>(size[2]);
  Vector low = all(0);
  Vector high = all(planes - 1);
  clip(column, column_slope, size[0], low, high);
  clip(row, row_slope, size[1], low, high);
  const auto hits = hn::Le(low, high);
  rays.begin[packet] =
      static_cast<int>(hn::GetLane(hn::MinOfLanes(Floats(), hn::IfThenElse(hits, hn::Ceil(low), all(planes)))));
  rays.end[packet] =
      static_cast<int>(hn::GetLane(hn::MaxOfLanes(Floats(), hn::IfThenElseZero(hits, hn::Add(high, all(1))))));
}

/// Interpolates between the two 16-bit voxels in each word.
HWY_INLINE Vector mix_pair(hn::Vec<Ints> pairs, Vector weight) {
  const auto mask = hn::Set(Ints(), 0xFFFF);
  const Vector first = hn::ConvertTo(Floats(), hn::And(pairs, mask));
  const Vector second = hn::ConvertTo(Floats(), hn::And(hn::ShiftRight<16>(pairs), mask));
  return hn::MulAdd(weight, hn::Sub(second, first), first);
}

/// Each offset's voxel and the next, as one word.
HWY_INLINE hn::Vec<Ints> gather_pairs(const std::uint16_t* voxels, const std::int32_t* offsets) {
#if HWY_TARGET == HWY_AVX2
  // Most processors that stop at AVX2 run its gather instruction slower than eight loads.
  const auto one = [&](int lane) { return _mm256_broadcastd_epi32(_mm_loadu_si32(voxels + offsets[lane])); };
  const auto two = [&](int lane) { return _mm256_blend_epi32(one(lane), one(lane + 1), 0xAA); };
  return {_mm256_blend_epi32(_mm256_blend_epi32(two(0), two(2), 0xCC), _mm256_blend_epi32(two(4), two(6), 0xCC), 0xF0)};
#else
  return hn::GatherOffset(Ints(), reinterpret_cast<const std::int32_t*>(voxels),
                          hn::ShiftLeft<1>(hn::LoadU(Ints(), offsets)));
#endif
}

HWY_INLINE void march_packet(const PlaneStack& stack, int first, int begin, int end, Packets& rays) {
  const Vector column = load(&rays.column[first]);
  const Vector row = load(&rays.row[first]);
  const Vector column_slope = load(&rays.column_slope[first]);
  const Vector row_slope = load(&rays.row_slope[first]);
  const Vector last_column = all(static_cast<float>(stack.size[0] + 1));
  const Vector last_row = all(static_cast<float>(stack.size[1] + 1));
  const auto row_stride = hn::Set(Ints(), stack.row_stride());
  // Addresses first, for the whole slab, so that no load waits for arithmetic.
  HWY_ALIGN std::array<std::array<std::int32_t, kLanes>, kSlab> offsets;
  HWY_ALIGN std::array<std::array<float, kLanes>, kSlab> across;
  HWY_ALIGN std::array<std::array<float, kLanes>, kSlab> down;
  Vector k = all(static_cast<float>(begin));
  for (int n = 0; n < end - begin; ++n) {
    const Vector x = hn::Min(hn::Max(hn::MulAdd(k, column_slope, column), all(0)), last_column);
    const Vector y = hn::Min(hn::Max(hn::MulAdd(k, row_slope, row), all(0)), last_row);
    const auto i = hn::ConvertTo(Ints(), x);
    const auto j = hn::ConvertTo(Ints(), y);
    hn::StoreU(hn::Add(hn::Mul(j, row_stride), i), Ints(), offsets[n].data());
    store(hn::Sub(x, hn::ConvertTo(Floats(), i)), across[n].data());
    store(hn::Sub(y, hn::ConvertTo(Floats(), j)), down[n].data());
    k = hn::Add(k, all(1));
  }
  Vector sum = load(&rays.sum[first]);
  const std::uint16_t* voxels = stack.voxels + begin * stack.plane_stride();
  for (int n = 0; n < end - begin; ++n, voxels += stack.plane_stride()) {
    // Packets follow each other down the tile, so these voxels are wanted soon.
    constexpr int kRowsAhead = 4;
    hwy::Prefetch(voxels + offsets[n][0] + kRowsAhead * stack.row_stride());
    const Vector upper = mix_pair(gather_pairs(voxels, offsets[n].data()), load(across[n].data()));
    const Vector lower = mix_pair(gather_pairs(voxels + stack.row_stride(), offsets[n].data()), load(across[n].data()));
    sum = hn::Add(sum, hn::MulAdd(load(down[n].data()), hn::Sub(lower, upper), upper));
  }
  store(sum, &rays.sum[first]);
}

void cast_tile(const PlaneStack& stack, const Shot& shot, const Tile& tile, float* window) {
  Packets rays;  // NOLINT(cppcoreguidelines-pro-type-member-init): every packet is set up below
  const int packets = (tile.width * tile.height + kLanes - 1) / kLanes;
  for (int packet = 0; packet < packets; ++packet) set_up_packet(shot, stack.size, tile, packet, rays);

  // All packets cross a few planes before any goes on, so that neighbours find each other's voxels in the cache.
  for (int slab = 0; slab < stack.size[2]; slab += kSlab) {
    for (int packet = 0; packet < packets; ++packet) {
      const int begin = std::max(slab, rays.begin[packet]);
      const int end = std::min(slab + kSlab, rays.end[packet]);
      if (begin < end) march_packet(stack, packet * kLanes, begin, end, rays);
    }
  }
  for (int y = 0; y < tile.height; ++y) {
    float* line = window + static_cast<std::ptrdiff_t>(tile.y + y) * shot.width + tile.x;
    const int first = y * tile.width;
    for (int x = 0; x < tile.width; ++x) line[x] = rays.sum[first + x] * rays.step_mm[first + x] * stack.unit;
  }
}

Sums correlate_patches(const float* window, const Shot& shot, const TargetView& target, float floor, int begin,
                       int end) {
  // Sums down each pixel column of one row of patches: the DRR's gradient, the X-ray's, energy and product.
  std::array<std::array<float, kMaxTargetPixels + kLanes>, 6> down;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const int columns = patches_across(shot.width);
  Sums sums{};
  for (int j = begin; j < end; ++j) {
    const std::ptrdiff_t first = static_cast<std::ptrdiff_t>(shot.top + kPatch * j) * target.stride() + shot.left;
    for (int x = 0; x < kPatch * columns; x += kLanes) {
      Vector sum_x = all(0);
      Vector sum_y = all(0);
      Vector target_x = all(0);
      Vector target_y = all(0);
      Vector energy = all(0);
      Vector product = all(0);
      for (std::ptrdiff_t y = 0; y < kPatch; ++y) {
        const float* above = window + (y + std::ptrdiff_t{kPatch} * j) * shot.width + x;
        const float* here = above + shot.width;
        const float* below = here + shot.width;
        const Vector falling = hn::Sub(load(below + 2), load(above));
        const Vector rising = hn::Sub(load(above + 2), load(below));
        const Vector gx =
            hn::Mul(all(0.125F), hn::MulAdd(all(2), hn::Sub(load(here + 2), load(here)), hn::Add(falling, rising)));
        const Vector gy = hn::Mul(
            all(0.125F), hn::MulAdd(all(2), hn::Sub(load(below + 1), load(above + 1)), hn::Sub(falling, rising)));
        const Vector tx = load(target.gradient_x + first + y * target.stride() + x);
        const Vector ty = load(target.gradient_y + first + y * target.stride() + x);
        sum_x = hn::Add(sum_x, gx);
        sum_y = hn::Add(sum_y, gy);
        target_x = hn::Add(target_x, tx);
        target_y = hn::Add(target_y, ty);
        energy = hn::MulAdd(gx, gx, hn::MulAdd(gy, gy, energy));
        product = hn::MulAdd(gx, tx, hn::MulAdd(gy, ty, product));
      }
      store(sum_x, &down[0][x]);
      store(sum_y, &down[1][x]);
      store(target_x, &down[2][x]);
      store(target_y, &down[3][x]);
      store(energy, &down[4][x]);
      store(product, &down[5][x]);
    }
    for (int x = 0; x < kPatch * columns; x += kPatch) {
      std::array<float, 6> patch{};
      for (int k = 0; k < 6; ++k) patch[k] = (down[k][x] + down[k][x + 1]) + (down[k][x + 2] + down[k][x + 3]);
      const float energy = std::max(0.0F, patch[4] - (patch[0] * patch[0] + patch[1] * patch[1]) / kPatchPixels);
      const float product = patch[5] - (patch[0] * patch[2] + patch[1] * patch[3]) / kPatchPixels;
      const Score score = patch_score(product, energy, floor, target.patch_gain[first + x], target.floor);
      sums[0] += score.value;
      sums[1] += score.support;
      sums[2] += score.spread;
    }
  }
  return sums;
}

/// Adds one stencil patch's score at `count` places in a row of the target, from pixel `first` on.
HWY_INLINE void slide_patch(const PatchGradients& patch, const TargetView& target, std::ptrdiff_t first, int count,
                            float* totals) {
  for (int x = 0; x < count; x += kLanes) {
    Vector along_x = all(0);
    Vector along_y = all(0);
    for (int i = 0; i < kPatchPixels; ++i) {
      const std::ptrdiff_t at = first + x + std::ptrdiff_t{i / kPatch} * target.stride() + i % kPatch;
      along_x = hn::MulAdd(all(patch.x[i]), load(target.gradient_x + at), along_x);
      along_y = hn::MulAdd(all(patch.y[i]), load(target.gradient_y + at), along_y);
    }
    const Vector gain = hn::IfThenElseZero(hn::FirstN(Floats(), count - x), load(target.patch_gain + first + x));
    const Vector r = hn::Mul(hn::Add(along_x, along_y), gain);
    store(hn::MulAdd(r, hn::Abs(r), load(totals + x)), totals + x);
  }
}

BestShift slide_stencil(const float* window, const Shot& shot, const TargetView& target, float floor,
                        const ShiftRange& range, bool either_sign) {
  const int stride = range.columns + kLanes;
  std::vector<float> totals(static_cast<std::size_t>(stride) * range.rows);
  for (int j = 0; j < patches_across(shot.height); ++j) {
    for (int i = 0; i < patches_across(shot.width); ++i) {
      PatchGradients patch{};
      const auto pixel = [&](int x, int y) { return window[(kPatch * j + y) * shot.width + kPatch * i + x]; };
      if (!make_stencil_patch(pixel, floor, patch)) continue;
      const int left = range.left + kPatch * i;
      const int top = range.top + kPatch * j;
      const int begin = std::max(0, -left);
      const int end = std::min(range.columns, target.stride() - kPatch + 1 - left);
      if (begin >= end) continue;
      for (int y = std::max(0, -top); y < std::min(range.rows, kPatch * (target.rows - 1) + 1 - top); ++y) {
        slide_patch(patch, target, static_cast<std::ptrdiff_t>(top + y) * target.stride() + left + begin, end - begin,
                    &totals[y * stride + begin]);
      }
    }
  }
  BestShift best{0.0F, shot.left, shot.top};
  for (int y = 0; y < range.rows; ++y) {
    for (int x = 0; x < range.columns; ++x) {
      const float total = totals[y * stride + x];
      const float value = either_sign ? std::abs(total) : total;
      if (value > best.value) best = {value, range.left + x, range.top + y};
    }
  }
  return best;
}

std::int64_t compiled_target() { return HWY_TARGET; }

}  // namespace rayfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rayfit::cpu {

HWY_EXPORT(cast_tile);
HWY_EXPORT(correlate_patches);
HWY_EXPORT(slide_stencil);
HWY_EXPORT(compiled_target);

void cast_tile(const PlaneStack& stack, const Shot& shot, const Tile& tile, float* window) {
  HWY_DYNAMIC_DISPATCH(cast_tile)(stack, shot, tile, window);
}

Sums correlate_patches(const float* window, const Shot& shot, const TargetView& target, float floor, int begin,
                       int end) {
  return HWY_DYNAMIC_DISPATCH(correlate_patches)(window, shot, target, floor, begin, end);
}

BestShift slide_stencil(const float* window, const Shot& shot, const TargetView& target, float floor,
                        const ShiftRange& range, bool either_sign) {
  return HWY_DYNAMIC_DISPATCH(slide_stencil)(window, shot, target, floor, range, either_sign);
}

std::string instruction_set() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(compiled_target)()); }

}  // namespace rayfit::cpu
#endif
