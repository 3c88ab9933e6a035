#pragma once

#include "core/backend/ray_motion.h"
#include "core/backend/window.h"

// DRRs whose poses and cameras lie in the device's own memory, and their derivatives by both matrices.
namespace rayfit {

/// The upper rows of an affine map, or a camera.
using Rows34 = std::array<std::array<double, 4>, 3>;

/// One item for each DRR of a batch or, with a stride of 0, one for all.
struct Strided {
  const float* first = nullptr;
  std::size_t stride = 0;

  RAYFIT_HOST_DEVICE const float* operator[](int index) const { return first + index * stride; }
};

/// An image's derivatives are added up in this many parts, and then the parts in order, so that they never vary.
inline constexpr int kStripes = 64;

struct Projections {
  Size3 size{};  ///< of the volume
  Rows34 volume_from_voxel{};
  Strided world_from_volume;  ///< 4x4, by rows
  Strided projection;         ///< 3x4, of any scale and sign but in the row along which a source travels
  int count = 0;
  int width = 0;
  int height = 0;
  Travel travel = Travel::none;
  int plane_count = 1;        ///< or `kRayPlanes`, which derivatives need
  float* planes = nullptr;    ///< by DRR, plane and row
  Task* tasks = nullptr;      ///< `kScratchBytes` for each DRR, kept from the cast to its derivatives
  float* pictures = nullptr;  ///< optional; gets a copy of each DRR's first plane

  static constexpr std::size_t kScratchBytes =
      sizeof(Task) + sizeof(float) * kStripes * kRayMotions + sizeof(SourceMatter);

  [[nodiscard]] RAYFIT_HOST_DEVICE std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  [[nodiscard]] RAYFIT_HOST_DEVICE float* planes_of(int index) const { return planes + pixels() * plane_count * index; }
  [[nodiscard]] RAYFIT_HOST_DEVICE float* stripe_sums(int index, int stripe) const {
    return reinterpret_cast<float*>(tasks + count) + (std::size_t{kStripes} * index + stripe) * kRayMotions;
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE SourceMatter* sources() const {
    return reinterpret_cast<SourceMatter*>(stripe_sums(count, 0));
  }
  [[nodiscard]] RAYFIT_HOST_DEVICE int stripe_begin(int stripe) const {
    return static_cast<int>(pixels() * stripe / kStripes);
  }
};

/// The derivatives of some loss. Each DRR has its own, even where it shares a matrix.
struct ProjectionGradients {
  const float* by_pixel = nullptr;
  float* by_world_from_volume = nullptr;  ///< optional
  float* by_projection = nullptr;         ///< optional
  /// In place of `by_pixel`, for planes that are weighed by it already: the same of the matter at each ray's source.
  const float* weighed_sources = nullptr;
};

/// The matrices between one DRR's voxels and its pixels.
class ProjectionChain {
 public:
  RAYFIT_HOST_DEVICE ProjectionChain(const Projections& batch, int index)
      : batch_(batch), pose_(batch.world_from_volume[index]), camera_(batch.projection[index]) {
    for (int i = 0; i < 16; ++i) {
      double sum = i % 4 == 3 ? pose_[i] : 0;
      for (int k = 0; k < 3; ++k) sum += pose_[i / 4 * 4 + k] * batch.volume_from_voxel[k][i % 4];
      world_from_voxel_[i] = sum;
    }
    for (int i = 0; i < 12; ++i) {
      for (int k = 0; k < 4; ++k)
        pixel_from_voxel_[i / 4][i % 4] += camera_[i / 4 * 4 + k] * world_from_voxel_[4 * k + i % 4];
    }
    const Rows34& m = pixel_from_voxel_;
    for (int i = 0; i < 9; ++i) {
      const int row = i / 3;
      const int column = i % 3;
      ray_from_pixel_[row][column] = m[(column + 1) % 3][(row + 1) % 3] * m[(column + 2) % 3][(row + 2) % 3] -
                                     m[(column + 1) % 3][(row + 2) % 3] * m[(column + 2) % 3][(row + 1) % 3];
    }
    const double per_determinant =
        1 / (m[0][0] * ray_from_pixel_[0][0] + m[0][1] * ray_from_pixel_[1][0] + m[0][2] * ray_from_pixel_[2][0]);
    for (int i = 0; i < 9; ++i) ray_from_pixel_[i / 3][i % 3] *= per_determinant;
  }

  /// The beam runs to the side of the volume's centre. Matrices that make no camera give an image of NaN.
  [[nodiscard]] RAYFIT_HOST_DEVICE Shot shot() const {
    const std::array<double, 3> middle = ray(batch_.travel == Travel::across ? 0 : 0.5 * (batch_.width - 1),
                                             batch_.travel == Travel::down ? 0 : 0.5 * (batch_.height - 1), 1);
    const std::array<double, 3> source =
        ray(-pixel_from_voxel_[0][3], -pixel_from_voxel_[1][3], -pixel_from_voxel_[2][3]);
    int axis = 0;
    double depth = pixel_from_voxel_[2][3];
    for (int k = 0; k < 3; ++k) {
      if (fabs(middle[k]) > fabs(middle[axis])) axis = k;
      depth += pixel_from_voxel_[2][k] * middle_of(batch_.size[k]);
    }
    const double scale = (depth < 0 ? -1 : 1) / fabs(middle[axis]);
    const Size3 order = marching_order(axis);
    Shot shot{.axis = axis, .width = batch_.width, .height = batch_.height, .travel = batch_.travel};
    float extent = 0;
    for (int i = 0, pair = 0; i < 3; ++i) {
      shot.source[i] = static_cast<float>(source[order[i]]);
      shot.per_column[i] = static_cast<float>(scale * ray_from_pixel_[order[i]][0]);
      shot.per_row[i] = static_cast<float>(scale * ray_from_pixel_[order[i]][1]);
      shot.corner[i] = static_cast<float>(scale * ray_from_pixel_[order[i]][2]);
      if (batch_.travel != Travel::none) {
        const int line = batch_.travel == Travel::across ? 0 : 1;
        (line == 0 ? shot.per_column : shot.per_row)[i] = 0;
        shot.source_step[i] = static_cast<float>(ray_from_pixel_[order[i]][line]);
      }
      extent += fabsf(shot.source_step[i]) + fabsf(shot.source[i]) + fabsf(shot.per_column[i]) +
                fabsf(shot.per_row[i]) + fabsf(shot.corner[i]);
      for (int j = i; j < 3; ++j, ++pair) {
        for (const auto& row : batch_.volume_from_voxel)
          shot.gram[pair] += static_cast<float>(row[order[i]] * row[order[j]]);
      }
    }
    constexpr float kFarthest = 1e7F;  // beyond it a float cannot tell one voxel from the next
    if (extent < kFarthest) return shot;
    return {.source = {0, 0, -1}, .corner = {0, 0, 1}, .gram = {NAN}, .width = shot.width, .height = shot.height};
  }

  /// From the derivatives by the ray motions of the shot along `axis` to those by the two matrices.
  RAYFIT_HOST_DEVICE void pull_back(const float* by_motion, int axis, float* by_pose, float* by_camera) const {
    // A change dM of `pixel_from_voxel_` moves the rays' points by `-ray_from_pixel_ dM (p, 1)`.
    const Size3 order = marching_order(axis);
    Rows34 by_matrix{};
    for (int i = 0; i < kRayMotions; ++i) {
      const int column = i % 4 == 3 ? 3 : order[i % 4];
      const double by_velocity =
          by_motion[i] + (column == 3 ? 0.0 : by_motion[i / 4 * 4 + 3] * double{middle_of(batch_.size[column])});
      for (int row = 0; row < 3; ++row) by_matrix[row][column] -= ray_from_pixel_[order[i / 4]][row] * by_velocity;
    }
    for (int i = 0; i < 12 && by_camera != nullptr; ++i) {
      double sum = 0;
      for (int k = 0; k < 4; ++k) sum += by_matrix[i / 4][k] * world_from_voxel_[i % 4 * 4 + k];
      by_camera[i] = static_cast<float>(sum);
    }
    for (int i = 0; i < 16 && by_pose != nullptr; ++i) {
      double sum = 0;
      for (int row = 0; row < 3; ++row) {
        double by_volume = i % 4 == 3 ? by_matrix[row][3] : 0;
        for (int k = 0; k < 4 && i % 4 < 3; ++k) by_volume += by_matrix[row][k] * batch_.volume_from_voxel[i % 4][k];
        sum += camera_[4 * row + i / 4] * by_volume;
      }
      by_pose[i] = static_cast<float>(sum);
    }
  }

 private:
  [[nodiscard]] RAYFIT_HOST_DEVICE std::array<double, 3> ray(double u, double v, double w) const {
    std::array<double, 3> direction{};
    for (int k = 0; k < 3; ++k)
      direction[k] = ray_from_pixel_[k][0] * u + ray_from_pixel_[k][1] * v + ray_from_pixel_[k][2] * w;
    return direction;
  }

  const Projections& batch_;
  const float* pose_;
  const float* camera_;
  std::array<double, 16> world_from_voxel_{};
  Rows34 pixel_from_voxel_{};
  std::array<std::array<double, 3>, 3> ray_from_pixel_{};
};

/// The derivatives by the ray motions, over every `step`th pixel of a stripe from its `first` on.
RAYFIT_HOST_DEVICE std::array<float, kRayMotions> stripe_gradient(const Projections& batch,
                                                                  const ProjectionGradients& given, int index,
                                                                  int stripe, int first, int step) {
  const Shot& shot = batch.tasks[index].shot;
  const Size3 size = marching_size(batch.size, shot.axis);
  const bool is_weighed = given.by_pixel == nullptr;
  std::array<float, kRayMotions> gradient{};
  for (int pixel = batch.stripe_begin(stripe) + first; pixel < batch.stripe_begin(stripe + 1); pixel += step) {
    std::array<float, kRayPlanes> planes{};
    for (int plane = 0; plane < kRayPlanes; ++plane)
      planes[plane] = batch.planes_of(index)[plane * batch.pixels() + pixel];
    const int row = pixel / batch.width;
    const RayPlace<float> place(shot, size, static_cast<float>(pixel % batch.width), static_cast<float>(row));
    const std::size_t at = index * batch.pixels() + pixel;
    const float by_this = is_weighed ? 1.0F : given.by_pixel[at];
    const SourceMatter matter = is_weighed ? SourceMatter{given.weighed_sources[at], 0} : batch.sources()[index];
    add_pixel_gradient(shot, place, planes, by_this, gradient);
    if (matter.attenuation == 0.0F) continue;
    // A ray that begins in matter loses some of it as it moves along itself.
    const Float3 direction = direction_at(shot, static_cast<float>(pixel % batch.width), static_cast<float>(row));
    const Float3 gram = gram_times(shot, place.slope[0], place.slope[1]);
    const float step_mm = copysignf(sqrtf(gram[0] * place.slope[0] + gram[1] * place.slope[1] + gram[2]), direction[2]);
    const float lost = by_this * matter.attenuation * (1.0F - matter.opacity * planes[kIntegral]) * step_mm;
    for (int axis = 0; axis < 3; ++axis) gradient[8 + axis] -= lost * (shot.source[axis] - middle_of(size[axis]));
    gradient[11] -= lost;
  }
  return gradient;
}

RAYFIT_HOST_DEVICE float sum_of_stripes(const Projections& batch, int index, int motion) {
  float sum = 0;
  for (int stripe = 0; stripe < kStripes; ++stripe) sum += batch.stripe_sums(index, stripe)[motion];
  return sum;
}

RAYFIT_HOST_DEVICE void write_gradients(const Projections& batch, const ProjectionGradients& gradients, int index,
                                        const float* by_motion) {
  const auto at = [index](float* all, std::size_t each) { return all == nullptr ? nullptr : all + each * index; };
  ProjectionChain(batch, index)
      .pull_back(by_motion, batch.tasks[index].shot.axis, at(gradients.by_world_from_volume, 16),
                 at(gradients.by_projection, 12));
}

}  // namespace rayfit
