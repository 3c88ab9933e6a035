#include "core/cpu/cpu_labels.h"

#include <algorithm>

#include "core/base/parallel.h"

namespace rayfit::cpu {
namespace {

struct StridedTexels {
  const std::uint32_t* first;
  std::array<std::size_t, 3> steps;
  std::array<float, 2> last;  ///< column and row at which a quad may begin

  [[nodiscard]] RAYFIT_HOST_DEVICE TexelQuad texels(float column, float row, int plane) const {
    column = std::min(last[0], std::max(0.0F, column));
    row = std::min(last[1], std::max(0.0F, row));
    const int x = static_cast<int>(column);
    const int y = static_cast<int>(row);
    const std::uint32_t* at = first + x * steps[0] + y * steps[1] + (plane + 1) * steps[2];
    return {{at[0], at[steps[0]], at[steps[1]], at[steps[0] + steps[1]]},
            column - static_cast<float>(x),
            row - static_cast<float>(y)};
  }
  template <Measure kMeasure, class Visit>
  RAYFIT_HOST_DEVICE void walk(const Ray& ray, const Visit& visit, float& /*of_region*/) const {
    for_each_quad(*this, ray, visit);
  }
  static void add(float* sum, float part) { *sum += part; }
};

}  // namespace

LabelledVoxels::LabelledVoxels(LabelUpload upload)
    : DeviceVolume(upload.size),
      room_{size()[0] + 3, size()[1] + 3, size()[2] + 3},
      texels_(voxel_count(room_)),
      first_(std::move(upload.first)),
      channels_(std::move(upload.channels)) {
  parallel_for(size()[2], 4, [&](int z) {
    for (int y = 0; y < size()[1]; ++y)
      std::copy_n(&upload.texels[voxel_index(size(), 0, y, z)], size()[0],
                  &texels_[voxel_index(room_, 1, y + 1, z + 1)]);
  });
}

template <class Visit>
void LabelledVoxels::for_each_ray(const LabelCasts& casts, const Visit& visit) const {
  const std::array<std::size_t, 3> steps{1, voxel_index(room_, 0, 1, 0), voxel_index(room_, 0, 0, 1)};
  for (int index = 0; index < casts.count; ++index) {
    const Shot& shot = casts.tasks[index].shot;
    const Size3 order = marching_order(shot.axis);
    const Size3 marching = marching_size(size(), shot.axis);
    const StridedTexels planes{texels_.data(),
                               {steps[order[0]], steps[order[1]], steps[order[2]]},
                               {static_cast<float>(marching[0] + 1), static_cast<float>(marching[1] + 1)}};
    parallel_for(shot.height, 2, [&](int y) {
      for (int x = 0; x < shot.width; ++x) {
        visit(planes, make_ray(shot, marching, static_cast<float>(x), static_cast<float>(y), casts.main_axis_only),
              index, x, y);
      }
    });
  }
}

void LabelledVoxels::cast(const LabelCasts& casts) const {
  const auto cast_ray = casts.measure == Measure::share  ? cast_labels<Measure::share, StridedTexels>
                        : casts.measure == Measure::path ? cast_labels<Measure::path, StridedTexels>
                                                         : cast_labels<Measure::tissues, StridedTexels>;
  for_each_ray(casts, [&](const StridedTexels& planes, const Ray& ray, int index, int x, int y) {
    cast_ray(planes, {first_.data(), channels_.data()}, casts, ray, casts.pixel(index, x, y));
  });
}

void LabelledVoxels::weigh(const LabelCasts& casts, const Projections& batch, float* weighed_sources) const {
  const auto weigh_ray = casts.measure == Measure::path ? weigh_labels<Measure::path, StridedTexels>
                                                        : weigh_labels<Measure::share, StridedTexels>;
  for_each_ray(casts, [&](const StridedTexels& planes, const Ray& ray, int index, int x, int y) {
    weigh_ray(planes, {first_.data(), channels_.data()}, casts, ray, batch, weighed_sources, index, x, y);
  });
}

}  // namespace rayfit::cpu
