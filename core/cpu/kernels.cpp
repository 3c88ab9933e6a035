#include "core/cpu/kernels.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "core/cpu/patch_lanes.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rayfit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

// A packet is one vector of rays. The squarer it is, the more empty space it can skip.
constexpr int kPacketWidth = kLanes >= 8 ? 4 : kLanes >= 2 ? 2 : 1;
constexpr int kPacketHeight = kLanes / kPacketWidth;

/// Coordinates include the planes' border.
template <int kPlanes>
struct Packet {
  Vector column;
  Vector row;
  Vector column_slope;
  Vector row_slope;
  Vector step_mm;
  Vector sums[kPlanes];  // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's alignment
  Ray middle;            ///< the mean of the corners
};

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector all(int value) { return all(static_cast<float>(value)); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector vector, float* to) { hn::StoreU(vector, Floats(), to); }

/// Highway's conversion also mends values beyond an int, which costs four times as much.
HWY_INLINE hn::Vec<Ints> whole_part(Vector small) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return {_mm512_cvttps_epi32(small.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_cvttps_epi32(small.raw)};
#else
  return hn::ConvertTo(Ints(), small);
#endif
}

/// `make_ray` for the packet at (left, top). Lanes beyond the window repeat its last rays.
template <int kPlanes>
HWY_INLINE void set_up_packet(const Shot& shot, int left, int top, Packet<kPlanes>& packet) {
  const int right = std::min(left + kPacketWidth, shot.width) - 1;
  const int bottom = std::min(top + kPacketHeight, shot.height) - 1;
  const Vector lane = hn::Iota(Floats(), 0.0F);
  const Vector line = hn::Floor(hn::Mul(lane, all(1.0F / kPacketWidth)));
  const Vector x = hn::Min(hn::Add(hn::NegMulAdd(line, all(kPacketWidth), lane), all(left)), all(right));
  const Vector y = hn::Min(hn::Add(line, all(top)), all(bottom));
  const Vector across =
      hn::MulAdd(y, all(shot.per_row[0]), hn::MulAdd(x, all(shot.per_column[0]), all(shot.corner[0])));
  const Vector down = hn::MulAdd(y, all(shot.per_row[1]), hn::MulAdd(x, all(shot.per_column[1]), all(shot.corner[1])));
  const Vector along = hn::MulAdd(y, all(shot.per_row[2]), hn::MulAdd(x, all(shot.per_column[2]), all(shot.corner[2])));
  const Vector a = packet.column_slope = hn::Div(across, along);
  const Vector b = packet.row_slope = hn::Div(down, along);
  const Vector travelled = shot.travel == Travel::across ? x : y;
  const Vector plane = hn::MulAdd(travelled, all(shot.source_step[2]), all(shot.source[2]));
  packet.column = hn::NegMulAdd(plane, a, hn::MulAdd(travelled, all(shot.source_step[0]), all(shot.source[0] + 1)));
  packet.row = hn::NegMulAdd(plane, b, hn::MulAdd(travelled, all(shot.source_step[1]), all(shot.source[1] + 1)));
  const auto& gram = shot.gram;
  packet.step_mm =
      hn::Sqrt(hn::MulAdd(a, hn::MulAdd(a, all(gram[0]), hn::MulAdd(b, all(2 * gram[1]), all(2 * gram[2]))),
                          hn::MulAdd(b, hn::MulAdd(b, all(gram[3]), all(2 * gram[4])), all(gram[5]))));
  for (Vector& sum : packet.sums) sum = all(0);
  const auto mean = [](Vector lanes) { return (hn::GetLane(lanes) + hn::GetLane(hn::Reverse(Floats(), lanes))) / 2; };
  packet.middle = {
      .column = mean(packet.column), .row = mean(packet.row), .column_slope = mean(a), .row_slope = mean(b)};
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

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
/// A packet's samples in a plane mostly lie among 8 by 8 voxels. Two registers hold those, and picking from them is
/// several times as quick as a gather.
class VoxelBlocks {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `place` sets what `pick` reads
  HWY_INLINE VoxelBlocks(const PlaneStack& stack, const Ray& middle, int first_plane)
      : stride_(stack.row_stride()),
        reach_(std::min(stack.size[0], stack.size[1]) + PlaneStack::kBorder < kSide ? 0 : kSide - 1) {
    const Vector k = hn::Iota(Floats(), static_cast<float>(first_plane));
    const auto corner = [&](float at_zero, float slope, int voxels) {
      const Vector wanted = hn::MulAdd(k, all(slope), all(at_zero - 3));
      return whole_part(hn::Min(hn::Max(wanted, all(0)), all(voxels + PlaneStack::kBorder - kSide)));
    };
    hn::StoreU(corner(middle.column, middle.column_slope, stack.size[0]), Ints(), lefts_.data());
    hn::StoreU(corner(middle.row, middle.row_slope, stack.size[1]), Ints(), tops_.data());
  }

  /// The samples in the slab's plane `n` lie beyond these columns and rows.
  HWY_INLINE void place(int n, hn::Vec<Ints> columns, hn::Vec<Ints> rows) {
    const auto x = hn::Sub(columns, hn::Set(Ints(), lefts_[n]));
    const auto y = hn::Sub(rows, hn::Set(Ints(), tops_[n]));
    const hn::RebindToUnsigned<Ints> words;
    holds_[n] =
        hn::AllTrue(words, hn::Lt(hn::Max(hn::BitCast(words, x), hn::BitCast(words, y)), hn::Set(words, reach_)));
    const auto index = hn::Add(hn::ShiftLeft<3>(y), x);
    hn::StoreU(hn::Add(hn::Or(hn::ShiftLeft<16>(index), index), hn::Set(Ints(), 1 << 16)), Ints(), pairs_[n].data());
  }

  /// `gather_pairs` of the samples' row and of the next, unless the block does not hold them all.
  HWY_INLINE bool pick(int n, const std::uint16_t* plane, hn::Vec<Ints>& upper, hn::Vec<Ints>& lower) const {
    if (!holds_[n]) return false;
    const auto four_rows = [&](int first) {
      const std::uint16_t* voxels = plane + (tops_[n] + first) * stride_ + lefts_[n];
      const auto row = [&](int y) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(voxels + y * stride_)); };
      const __m512i two = _mm512_mask_broadcast_i32x4(_mm512_broadcast_i32x4(row(0)), 0xF0, row(1));
      return _mm512_mask_broadcast_i32x4(_mm512_mask_broadcast_i32x4(two, 0xF00, row(2)), 0xF000, row(3));
    };
    const __m512i above = four_rows(0);
    const __m512i below = four_rows(4);
    const auto pairs = hn::LoadU(Ints(), pairs_[n].data());
    upper.raw = _mm512_permutex2var_epi16(above, pairs.raw, below);
    lower.raw = _mm512_permutex2var_epi16(above, hn::Add(pairs, hn::Set(Ints(), kSide << 16 | kSide)).raw, below);
    return true;
  }

 private:
  static constexpr int kSide = 8;

  HWY_ALIGN std::array<std::array<std::int32_t, kLanes>, kSlab> pairs_;
  std::array<std::int32_t, kLanes> lefts_;
  std::array<std::int32_t, kLanes> tops_;
  std::array<bool, kSlab> holds_;
  std::ptrdiff_t stride_;
  std::uint32_t reach_;  ///< 0 if a plane is smaller than a block
};
#else
struct VoxelBlocks {
  VoxelBlocks(const PlaneStack& /*stack*/, const Ray& /*middle*/, int /*first_plane*/) {}
  HWY_INLINE void place(int /*n*/, hn::Vec<Ints> /*columns*/, hn::Vec<Ints> /*rows*/) {}
  static HWY_INLINE bool pick(int /*n*/, const std::uint16_t* /*plane*/, hn::Vec<Ints>& /*upper*/,
                              hn::Vec<Ints>& /*lower*/) {
    return false;
  }
};
#endif

HWY_INLINE Vector first_of(hn::Vec<Ints> pairs) {
  return hn::ConvertTo(Floats(), hn::And(pairs, hn::Set(Ints(), 0xFFFF)));
}
HWY_INLINE Vector second_of(hn::Vec<Ints> pairs) { return first_of(hn::ShiftRight<16>(pairs)); }

/// From a sample to the ray's in the next slab, in voxels as stored; 0 if that is not worth fetching ahead. The
/// processor cannot foresee a walk through so many rows, and waits for each one of a volume that outgrows its cache.
HWY_INLINE std::ptrdiff_t step_to_next_slab(const PlaneStack& stack, int slab, const RayBundle& bundle) {
  constexpr std::size_t kCachedVoxels = std::size_t{2} << 20U;
  if (stack.plane_stride() * stack.size[2] < kCachedVoxels || slab + 1 == slab_count(stack.size[2])) return 0;
  const auto drift = [&](int axis) {
    return static_cast<std::ptrdiff_t>(std::clamp(kSlab * bundle.least[axis], -64.0F, 64.0F));
  };
  return kSlab * static_cast<std::ptrdiff_t>(stack.plane_stride()) + drift(1) * stack.row_stride() + drift(0);
}

/// `add_sample` for a packet, in each plane of a slab.
template <int kPlanes>
HWY_INLINE void march_packet(const PlaneStack& stack, int slab, std::ptrdiff_t ahead, Packet<kPlanes>& packet) {
  const int begin = kSlab * slab;
  const int count = std::min(kSlab, stack.size[2] - begin);
  const Vector last_column = all(stack.size[0] + 1);
  const Vector last_row = all(stack.size[1] + 1);
  const auto row_stride = hn::Set(Ints(), stack.row_stride());
  // Addresses first, for the whole slab, so that no load waits for arithmetic.
  HWY_ALIGN std::array<std::array<std::int32_t, kLanes>, kSlab> offsets;
  HWY_ALIGN std::array<std::array<float, kLanes>, kSlab> acrosses;
  HWY_ALIGN std::array<std::array<float, kLanes>, kSlab> downs;
  VoxelBlocks blocks(stack, packet.middle, begin);
  Vector k = all(begin);
  for (int n = 0; n < count; ++n) {
    // A sample before the border goes to the one behind, where its derivatives are 0 too.
    const Vector column = hn::MulAdd(k, packet.column_slope, packet.column);
    const Vector row = hn::MulAdd(k, packet.row_slope, packet.row);
    const Vector x = hn::IfThenElse(hn::Gt(column, all(0)), hn::Min(column, last_column), last_column);
    const Vector y = hn::IfThenElse(hn::Gt(row, all(0)), hn::Min(row, last_row), last_row);
    const auto i = whole_part(x);
    const auto j = whole_part(y);
    hn::StoreU(hn::Add(hn::Mul(j, row_stride), i), Ints(), offsets[n].data());
    blocks.place(n, i, j);
    store(hn::Sub(x, hn::ConvertTo(Floats(), i)), acrosses[n].data());
    store(hn::Sub(y, hn::ConvertTo(Floats(), j)), downs[n].data());
    k = hn::Add(k, all(1));
  }
  Vector sums[kPlanes];  // NOLINT(modernize-avoid-c-arrays): a copy, which can stay in registers
#pragma GCC unroll 5
  for (int plane = 0; plane < kPlanes; ++plane) sums[plane] = packet.sums[plane];
  k = all(static_cast<float>(begin) - middle_of(stack.size[2]));
  const std::uint16_t* voxels = stack.voxels + begin * stack.plane_stride();

  for (int n = 0; n < count; ++n, voxels += stack.plane_stride()) {
    // Along the packet's diagonal, which meets all its rows of voxels however the detector is turned.
    if (ahead != 0) {
#pragma GCC unroll 4
      for (int i = 0; i < kPacketWidth; ++i) {
        const std::uint16_t* upper = voxels + ahead + offsets[n][i * (kPacketWidth + 1) % kLanes];
        __builtin_prefetch(upper, 0, 2);
        __builtin_prefetch(upper + stack.row_stride(), 0, 2);
      }
    }
    auto upper_pair = hn::Zero(Ints());
    auto lower_pair = upper_pair;
    if (!blocks.pick(n, voxels, upper_pair, lower_pair)) {
      upper_pair = gather_pairs(voxels, offsets[n].data());
      lower_pair = gather_pairs(voxels + stack.row_stride(), offsets[n].data());
    }
    const Vector across = load(acrosses[n].data());
    const Vector down = load(downs[n].data());
    const Vector upper_rise = hn::Sub(second_of(upper_pair), first_of(upper_pair));
    const Vector lower_rise = hn::Sub(second_of(lower_pair), first_of(lower_pair));
    const Vector upper = hn::MulAdd(across, upper_rise, first_of(upper_pair));
    const Vector by_row = hn::Sub(hn::MulAdd(across, lower_rise, first_of(lower_pair)), upper);
    sums[kIntegral] = hn::Add(sums[kIntegral], hn::MulAdd(down, by_row, upper));
    if constexpr (kPlanes == kRayPlanes) {
      const Vector by_column = hn::MulAdd(down, hn::Sub(lower_rise, upper_rise), upper_rise);
      sums[kByColumn] = hn::Add(sums[kByColumn], by_column);
      sums[kByRow] = hn::Add(sums[kByRow], by_row);
      sums[kByColumnSlope] = hn::MulAdd(k, by_column, sums[kByColumnSlope]);
      sums[kByRowSlope] = hn::MulAdd(k, by_row, sums[kByRowSlope]);
      k = hn::Add(k, all(1));
    }
  }
#pragma GCC unroll 5
  for (int plane = 0; plane < kPlanes; ++plane) packet.sums[plane] = sums[plane];
}

/// `place` is the packet's, within the shot's window.
template <int kPlanes>
HWY_INLINE void write_packet(const Packet<kPlanes>& packet, float unit, const Shot& shot, const Window& place,
                             float* planes) {
  for (int plane = 0; plane < kPlanes; ++plane) {
    HWY_ALIGN std::array<float, kLanes> values;
    store(hn::Mul(packet.sums[plane], hn::Mul(packet.step_mm, all(unit))), values.data());
    float* line = planes + (std::ptrdiff_t{plane} * shot.height + place.top) * shot.width + place.left;
    for (int y = 0; y < place.height; ++y, line += shot.width) {
      // A size that is known here makes one instruction.
      if (place.width == kPacketWidth) {
        std::memcpy(line, &values[y * kPacketWidth], sizeof(float) * kPacketWidth);
      } else {
        std::copy_n(&values[y * kPacketWidth], place.width, line);
      }
    }
  }
}

template <int kPlanes>
void cast_packets(const PlaneStack& stack, const Shot& shot, const Window& tile, float* planes) {
  constexpr int kMost = kTileWidth * kTileHeight / kLanes;
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): those in use are set below
  std::array<Window, kMost> places;
  std::array<RayBundle, kMost> bundles;
  std::array<CellSpan, kMost> spans;
  std::array<Packet<kPlanes>, kMost> packets;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)
  std::array<bool, kMost> has_met_matter{};
  const int right = tile.left + tile.width;
  const int bottom = tile.top + tile.height;
  int count = 0;
  const auto cut_into_packets = [&] {
    for (int top = tile.top; top < bottom; top += kPacketHeight) {
      for (int left = tile.left; left < right; left += kPacketWidth, ++count) {
        places[count] = {left, top, std::min(kPacketWidth, right - left), std::min(kPacketHeight, bottom - top)};
        bundles[count] = bundle_of(shot, left, top, left + places[count].width - 1, top + places[count].height - 1);
      }
    }
  };

  // All packets cross a slab before any goes on, so that neighbours find each other's voxels in the cache.
  const Occupancy occupancy = stack.occupancy;
  const Float3 source = shot.source;
  const RayBundle whole = bundle_of(shot, tile.left, tile.top, right - 1, bottom - 1);
  for (int slab = 0; slab < slab_count(stack.size[2]); ++slab) {
    if (!may_meet_matter(occupancy, source, whole, slab)) continue;
    if (count == 0) cut_into_packets();
    for (int i = 0; i < count; ++i) spans[i] = cells_met(occupancy, source, bundles[i], slab);
    for (int i = 0; i < count; ++i) {
      if (!holds_matter(occupancy, slab, spans[i])) continue;
      if (!std::exchange(has_met_matter[i], true)) set_up_packet(shot, places[i].left, places[i].top, packets[i]);
      march_packet(stack, slab, step_to_next_slab(stack, slab, bundles[i]), packets[i]);
    }
  }

  for (std::ptrdiff_t plane = 0; plane < kPlanes; ++plane) {
    for (int y = tile.top; y < bottom; ++y)
      std::fill_n(planes + (plane * shot.height + y) * shot.width + tile.left, tile.width, 0.0F);
  }
  for (int i = 0; i < count; ++i) {
    if (has_met_matter[i]) write_packet(packets[i], stack.unit, shot, places[i], planes);
  }
}

void cast_tile(const PlaneStack& stack, const Shot& shot, const Window& tile, int plane_count, float* planes) {
  plane_count == 1 ? cast_packets<1>(stack, shot, tile, planes) : cast_packets<kRayPlanes>(stack, shot, tile, planes);
}

void correlate_patches(const CastWindow& window, int begin, int end, std::span<float> sums) {
  if (sums.size() == kFloatsIn<Score>) return correlate_in_lanes<Score>(window, begin, end, sums);
  if (sums.size() == kFloatsIn<ScoreGradient>) return correlate_in_lanes<ScoreGradient>(window, begin, end, sums);
  correlate_in_lanes<ScoreHessian>(window, begin, end, sums);
}

/// Adds one stencil patch's score at each of the target's pixels in `places`. Loads that straddle cache lines set the
/// pace, so each row of the target is loaded once, for all four places that have it under one of the patch's rows.
HWY_INLINE void slide_patch(const PatchVector<float>& patch, const TargetView& target, const Window& places,
                            float* totals, std::ptrdiff_t stride) {
  for (int x = 0; x < places.width; x += kLanes) {
    const auto is_within = hn::FirstN(Floats(), places.width - x);
    // By component, and by the patch's row that is to come.
    Vector sums[2][kPatch];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 8
    for (int k = 0; k < 2 * kPatch; ++k) sums[k % 2][k / 2] = all(0);
    std::ptrdiff_t at = std::ptrdiff_t{places.top} * target.stride() + places.left + x;
    for (int y = 1 - kPatch; y < places.height; ++y, at += target.stride()) {
#pragma GCC unroll 8
      for (int k = 0; k < 2 * kPatch; ++k) {
        const int component = k % 2;
        const Vector seen = load((component == 0 ? target.gradient_x : target.gradient_y) + at + k / 2);
#pragma GCC unroll 4
        for (int row = 0; row < kPatch; ++row)
          sums[component][row] =
              hn::MulAdd(all(patch[component * kPatchPixels + kPatch * row + k / 2]), seen, sums[component][row]);
      }
      if (y >= 0) {
        const Vector gain =
            hn::IfThenElseZero(is_within, load(target.patch_gain + at - std::ptrdiff_t{kPatch - 1} * target.stride()));
        const Vector r = hn::Mul(hn::Add(sums[0][kPatch - 1], sums[1][kPatch - 1]), gain);
        float* total = totals + y * stride + x;
        store(hn::MulAdd(r, hn::Abs(r), load(total)), total);
      }
#pragma GCC unroll 8
      for (int k = 2 * kPatch - 1; k >= 0; --k) sums[k % 2][k / 2] = k < 2 ? all(0) : sums[k % 2][k / 2 - 1];
    }
  }
}

BestShift slide_stencil(const CastWindow& window, const Window& shifts, bool either_sign) {
  const TargetView& target = window.target;
  const int stride = shifts.width + kLanes;
  std::vector<float> totals(static_cast<std::size_t>(stride) * shifts.height);
  for (int index = 0; index < window.patches(); ++index) {
    const WindowPatch place(window, index);
    PatchVector<float> patch{};
    if (!make_stencil_patch(place.block(kIntegral), window.floor, patch)) continue;
    const int left = window.shot.left + shifts.left + static_cast<int>(place.left());
    const int top = window.shot.top + shifts.top + static_cast<int>(place.top());
    const int begin = std::max(0, -left);
    const int end = std::min(shifts.width, target.stride() - kPatch + 1 - left);
    const int first = std::max(0, -top);
    const int after = std::min(shifts.height, kPatch * (target.rows - 1) + 1 - top);
    if (begin < end && first < after)
      slide_patch(patch, target, {left + begin, top + first, end - begin, after - first},
                  &totals[first * stride + begin], stride);
  }
  BestShift best;
  for (int y = 0; y < shifts.height; ++y) {
    for (int x = 0; x < shifts.width; ++x) {
      const float total = totals[y * stride + x];
      const float value = either_sign ? std::abs(total) : total;
      if (value > best.value) best = {value, shifts.left + x, shifts.top + y};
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

void cast_tile(const PlaneStack& stack, const Shot& shot, const Window& tile, int plane_count, float* planes) {
  HWY_DYNAMIC_DISPATCH(cast_tile)(stack, shot, tile, plane_count, planes);
}

void correlate_patches(const CastWindow& window, int begin, int end, std::span<float> sums) {
  HWY_DYNAMIC_DISPATCH(correlate_patches)(window, begin, end, sums);
}

BestShift slide_stencil(const CastWindow& window, const Window& shifts, bool either_sign) {
  return HWY_DYNAMIC_DISPATCH(slide_stencil)(window, shifts, either_sign);
}

std::string instruction_set() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(compiled_target)()); }

}  // namespace rayfit::cpu
#endif
