#pragma once

#include <cstdint>
#include <cstring>

#include "core/backend/projection.h"
#include "core/backend/voxels.h"

// All labels in one pass. Each voxel belongs to a region, whose voxels all carry the same labels. A sample goes to the
// regions of its four voxels by their weights, and a region's sum to each of its channels.
namespace rayfit {

/// A texel is a float's density, with the voxel's region in its lowest bits. Region 0 lies outside the volume.
inline constexpr std::uint32_t kRegionBits = 0xFFF;

RAYFIT_HOST_DEVICE float density_of(std::uint32_t texel) {
  float density = 0;
  memcpy(&density, &texel, sizeof(texel));
  return density;
}

inline std::uint32_t texel_of(float density, std::uint32_t region) {
  constexpr float kLeast = 1e-18F;  // a region's bits alone would be a denormal number, with which a CPU is slow
  const float kept = density > kLeast ? density : kLeast;
  std::uint32_t bits = 0;
  memcpy(&bits, &kept, sizeof(bits));
  return ((bits - region + kRegionBits / 2) & ~kRegionBits) | region;
}

/// The texels around a sample, in the order of a `VoxelQuad`.
struct TexelQuad {
  std::array<std::uint32_t, 4> texels;
  float across;
  float down;

  [[nodiscard]] RAYFIT_HOST_DEVICE bool is_all(std::uint32_t region) const {
    return (((texels[0] ^ region) | (texels[1] ^ region) | (texels[2] ^ region) | (texels[3] ^ region)) &
            kRegionBits) == 0;
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE float weight(int corner) const {
    return (corner % 2 == 0 ? 1.0F - across : across) * (corner < 2 ? 1.0F - down : down);
  }
  template <class Value>
  [[nodiscard]] RAYFIT_HOST_DEVICE VoxelQuad values(const Value& value) const {
    return {value(texels[0]), value(texels[1]), value(texels[2]), value(texels[3]), across, down};
  }
};

/// Region r adds to `channels[first[r]]` and those after it, up to `first[r + 1]`.
struct RegionChannels {
  const int* first = nullptr;
  const int* channels = nullptr;
};

enum class Measure {
  share,   ///< of the line integral
  path,    ///< in mm
  tissues  ///< two channels, whatever the labels: the line integrals of all tissue and of bone
};

struct LabelCasts {
  const Task* tasks = nullptr;  ///< one with no width is passed over
  int count = 0;
  int width = 0;
  int height = 0;
  Measure measure = Measure::share;
  float* channels = nullptr;  ///< by DRR, channel and row
  std::size_t stride = 0;     ///< from one DRR's to the next's
  bool main_axis_only = false;
  TissueRule bone{};

  [[nodiscard]] RAYFIT_HOST_DEVICE std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  [[nodiscard]] RAYFIT_HOST_DEVICE float* pixel(int index, int x, int y) const {
    return channels + index * stride + static_cast<std::size_t>(y) * width + x;
  }
};

/// Calls `visit(quad, plane, weight)` for each sample. `planes.texels` counts columns and rows from 1.
template <class Planes, class Visit>
RAYFIT_HOST_DEVICE void for_each_quad(const Planes& planes, const Ray& ray, const Visit& visit) {
  constexpr int kAhead = 4;  // a visit branches, so a GPU would otherwise wait for every fetch
  const float column = ray.column + 1.0F;
  const float row = ray.row + 1.0F;
  const auto fetch = [&](int plane, float k) {
    return planes.texels(column + k * ray.column_slope, row + k * ray.row_slope, plane);
  };
  int plane = ray.begin;
  for (auto k = static_cast<float>(plane); plane + kAhead <= ray.end; plane += kAhead, k += kAhead) {
    const TexelQuad first = fetch(plane, k);
    const TexelQuad second = fetch(plane + 1, k + 1);
    const TexelQuad third = fetch(plane + 2, k + 2);
    const TexelQuad fourth = fetch(plane + 3, k + 3);
    visit(first, k, 1.0F);
    visit(second, k + 1, 1.0F);
    visit(third, k + 2, 1.0F);
    visit(fourth, k + 3, 1.0F);
  }
  RAYFIT_KEEP_ROLLED
  for (; plane < ray.end + (ray.source_weight > 0.0F ? 1 : 0); ++plane) {
    const int own = plane < ray.end ? plane : ray.source_plane;
    visit(fetch(own, static_cast<float>(own)), static_cast<float>(own), plane < ray.end ? 1.0F : ray.source_weight);
  }
}

/// A number for the region that a ray is in, and for the one beside it.
struct NearRegions {
  std::uint32_t own = 0;
  std::uint32_t other = 0;
  float of_own = 0;
  float of_other = 0;

  RAYFIT_HOST_DEVICE void swap() { *this = {other, own, of_other, of_own}; }
};

template <Measure kMeasure>
RAYFIT_HOST_DEVICE float measure_of(std::uint32_t texel) {
  return kMeasure == Measure::path ? 1.0F : density_of(texel);
}

/// Adds a ray to its pixel in each channel. `planes.add` does so without waiting for the memory. `planes.walk` is
/// `for_each_quad`, but may add samples straight to the sum of the last one's region where it knows that they stay in
/// that.
template <Measure kMeasure, class Planes>
RAYFIT_HOST_DEVICE void cast_labels(const Planes& planes, const RegionChannels& table, const LabelCasts& casts,
                                    const Ray& ray, float* pixel) {
  const auto measure = [](std::uint32_t texel) { return measure_of<kMeasure>(texel); };
  if constexpr (kMeasure == Measure::tissues) {
    float all = 0;
    float bone = 0;
    for_each_quad(planes, ray, [&](const TexelQuad& quad, float /*plane*/, float weight) {
      all += weight * bilinear(quad.values(measure));
      bone += weight * bilinear(quad.values([&](std::uint32_t texel) { return casts.bone(density_of(texel)); }));
    });
    planes.add(pixel, all * ray.step_mm);
    planes.add(pixel + casts.pixels(), bone * ray.step_mm);
  } else {
    const auto deliver = [&](std::uint32_t region, float sum) {
      RAYFIT_KEEP_ROLLED
      for (int i = table.first[region]; i < table.first[region + 1]; ++i)
        planes.add(pixel + table.channels[i] * casts.pixels(), sum * ray.step_mm);
    };
    NearRegions near;
    const auto add_quad = [&](const TexelQuad& quad, float /*plane*/, float weight) {
      if (quad.is_all(near.own)) {
        near.of_own += kMeasure == Measure::path ? weight : weight * bilinear(quad.values(measure));
        return;
      }
      bool has_left = true;
      for (int corner = 0; corner < 4; ++corner) {
        const std::uint32_t region = quad.texels[corner] & kRegionBits;
        const float part = weight * quad.weight(corner) * measure(quad.texels[corner]);
        if (region != near.own && region != near.other) {
          deliver(near.other, near.of_other);
          near.other = region;
          near.of_other = 0;
        }
        near.of_own += region == near.own ? part : 0.0F;
        near.of_other += region == near.own ? 0.0F : part;
        has_left = has_left && region != near.own;
      }
      if (has_left) near.swap();
    };
    planes.template walk<kMeasure>(ray, add_quad, near.of_own);
    deliver(near.own, near.of_own);
    deliver(near.other, near.of_other);
  }
}

/// With each region weighed by a loss's derivatives by its channels, the labels are one volume, whose ray planes give
/// the gradient as a DRR's do. `casts` holds those derivatives.
template <Measure kMeasure, class Planes>
RAYFIT_HOST_DEVICE void weigh_labels(const Planes& planes, const RegionChannels& table, const LabelCasts& casts,
                                     const Ray& ray, const Projections& batch, float* weighed_sources, int index, int x,
                                     int y) {
  struct Fetched {
    VoxelQuad values;
    [[nodiscard]] RAYFIT_HOST_DEVICE VoxelQuad quad(float /*column*/, float /*row*/, int /*plane*/) const {
      return values;
    }
  };
  const float* by_channel = casts.pixel(index, x, y);
  NearRegions near;
  const auto weighed = [&](std::uint32_t texel) {
    const std::uint32_t region = texel & kRegionBits;
    if (region != near.own) near.swap();
    if (region != near.own) {
      near.own = region;
      near.of_own = 0;
      RAYFIT_KEEP_ROLLED
      for (int i = table.first[region]; i < table.first[region + 1]; ++i)
        near.of_own += by_channel[table.channels[i] * casts.pixels()];
    }
    return near.of_own * measure_of<kMeasure>(texel);
  };
  const Shot& shot = casts.tasks[index].shot;
  const int count = marching_size(batch.size, shot.axis)[2];
  RaySums<true> sums{};
  for_each_quad(planes, ray, [&](const TexelQuad& quad, float k, float weight) {
    const bool is_within = quad.is_all(near.own);
    const Fetched fetched{is_within ? quad.values([](std::uint32_t texel) { return measure_of<kMeasure>(texel); })
                                    : quad.values(weighed)};
    add_sample<true>(fetched, ray, 0, k, middle_of(count), is_within ? weight * near.of_own : weight, sums);
  });
  const std::size_t pixel = static_cast<std::size_t>(y) * batch.width + x;
  for (int plane = 0; plane < kRayPlanes; ++plane)
    batch.planes_of(index)[plane * batch.pixels() + pixel] = sums[plane] * ray.step_mm;
  weighed_sources[index * batch.pixels() + pixel] =
      shot.travel == Travel::none && ray.source_weight > 0.0F
          ? bilinear(planes.texels(shot.source[0] + 1.0F, shot.source[1] + 1.0F, ray.source_plane).values(weighed))
          : 0.0F;
}

}  // namespace rayfit
