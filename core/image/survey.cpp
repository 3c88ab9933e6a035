#include "core/image/survey.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/geometry/algebra.h"
#include "core/image/couch.h"

namespace rayfit {
namespace {

struct Sample {
  Size3 cell;
  float value;
};

/// The cells that hold matter and are kept.
struct Census {
  std::array<std::vector<int>, 3> areas;  ///< how many lie in each plane across each axis
  std::vector<Sample> samples;            ///< those above some value
};

/// Every `step`th voxel of a volume.
class SparseVolume {
 public:
  explicit SparseVolume(const Volume& volume)
      : volume_(volume), threshold_(volume.units == Units::hu ? -700.0F : 0.02F * std::max(volume.highest, 0.0F)) {
    volume.volume_from_voxel.linear().colwise().normalized().row(2).cwiseAbs().maxCoeff(&scan_axis_);
    for (int axis = 0; axis < 3; ++axis) {
      const int most = axis == scan_axis_ ? 32 : 112;
      step_[axis] = (volume.size[axis] + most - 1) / most;
      size_[axis] = (volume.size[axis] + step_[axis] - 1) / step_[axis];
    }
    values_ = std::make_unique_for_overwrite<float[]>(voxel_count(size_));
    std::vector<int> columns(size_[0]);
    for (int x = 0; x < size_[0]; ++x) columns[x] = voxel(0, x);
    parallel_for(size_[2], slices_per_thread(), [&](int z) {
      for (int y = 0; y < size_[1]; ++y) {
        const float* row = &volume.voxels[voxel_index(volume.size, 0, voxel(1, y), voxel(2, z))];
        std::ranges::transform(columns, &values_[voxel_index(size_, 0, y, z)],
                               [row](int column) { return row[column]; });
      }
    });
  }

  [[nodiscard]] int voxel(int axis, int cell) const {
    return std::min(cell * step_[axis] + step_[axis] / 2, volume_.size[axis] - 1);
  }

  [[nodiscard]] Census census(float least_sample) const {
    std::vector<Census> slices(size_[2]);
    parallel_for(size_[2], slices_per_thread(), [&](int z) { slices[z] = census_of_slice(z, least_sample); });
    Census whole = empty_census();
    whole.samples.reserve(std::transform_reduce(slices.begin(), slices.end(), std::size_t{0}, std::plus{},
                                                [](const Census& slice) { return slice.samples.size(); }));
    for (const Census& slice : slices) {
      for (int axis = 0; axis < 3; ++axis)
        std::ranges::transform(whole.areas[axis], slice.areas[axis], whole.areas[axis].begin(), std::plus{});
      whole.samples.insert(whole.samples.end(), slice.samples.begin(), slice.samples.end());
    }
    return whole;
  }

  void leave_out_couch(Survey& survey) {
    const Size3 order = marching_order(scan_axis_);
    Raster<int> occupied(size_[order[0]], size_[order[1]]);
    const Size3 strides{1, size_[0], size_[0] * size_[1]};
    parallel_for(occupied.height, 8, [&](int row) {
      for (int plane = 0; plane < size_[scan_axis_]; ++plane) {
        const float* line = &values_[row * strides[order[1]] + plane * strides[scan_axis_]];
        for (int column = 0, at = 0; column < occupied.width; ++column, at += strides[order[0]])
          occupied(column, row) += line[at] > threshold_ ? 1 : 0;
      }
    });
    const Vec3 spacing = volume_.spacing();
    body_ =
        body_footprint(occupied, std::max(step_[order[0]] * spacing[order[0]], step_[order[1]] * spacing[order[1]]));
    survey.keep = body_.pixels;
    survey.keep_size = size_;
    survey.keep_size[scan_axis_] = 1;
    survey.cell = step_;
    survey.cell[scan_axis_] = volume_.size[scan_axis_];
  }

  /// How many samples of one whole voxel plane hold matter. It may stop counting at `enough`.
  [[nodiscard]] int area(int axis, int plane, int enough = std::numeric_limits<int>::max()) const {
    if (plane < 0 || plane >= volume_.size[axis]) return 0;
    const Size3 order = marching_order(axis);
    int count = 0;
    Size3 cell{};
    cell[axis] = plane / step_[axis];
    for (cell[order[1]] = 0; cell[order[1]] < size_[order[1]] && count < enough; ++cell[order[1]]) {
      for (cell[order[0]] = 0; cell[order[0]] < size_[order[0]]; ++cell[order[0]]) {
        Size3 at{voxel(0, cell[0]), voxel(1, cell[1]), voxel(2, cell[2])};
        at[axis] = plane;
        count += is_kept(cell) && volume_(at[0], at[1], at[2]) > threshold_ ? 1 : 0;
      }
    }
    return count;
  }

  [[nodiscard]] const Size3& size() const { return size_; }
  [[nodiscard]] float threshold() const { return threshold_; }

 private:
  /// Waking a thread takes as long as some ten thousand cells do.
  [[nodiscard]] int slices_per_thread() const { return std::max(1, 20000 / (size_[0] * size_[1])); }

  [[nodiscard]] Census empty_census() const {
    return {{std::vector<int>(size_[0]), std::vector<int>(size_[1]), std::vector<int>(size_[2])}};
  }

  [[nodiscard]] Census census_of_slice(int z, float least_sample) const {
    Census slice = empty_census();
    const float* value = &values_[voxel_index(size_, 0, 0, z)];
    for (int y = 0; y < size_[1]; ++y) {
      for (int x = 0; x < size_[0]; ++x, ++value) {
        if (!(*value > threshold_) || !is_kept({x, y, z})) continue;
        ++slice.areas[0][x];
        ++slice.areas[1][y];
        ++slice.areas[2][z];
        if (*value > least_sample) slice.samples.push_back({{x, y, z}, *value});
      }
    }
    return slice;
  }

  [[nodiscard]] bool is_kept(const Size3& cell) const {
    return body_.empty() || body_(cell[scan_axis_ == 0 ? 1 : 0], cell[scan_axis_ == 2 ? 1 : 2]) != 0;
  }

  const Volume& volume_;
  float threshold_;
  int scan_axis_ = 2;
  Size3 step_{};
  Size3 size_{};
  std::unique_ptr<float[]> values_;
  Mask body_;
};

/// Follows the object from voxel plane `plane` in `direction` to its end. Returns that plane and whether it is a cut:
/// an object that ends of itself tapers, and one that was cut does not.
std::pair<int, bool> find_end(const SparseVolume& sparse, const Volume& volume, int axis, int plane, int direction,
                              int largest_area) {
  constexpr double kTaperMm = 5;
  while (sparse.area(axis, plane + direction, 1) > 0) plane += direction;
  const int inward = std::max(2, static_cast<int>(std::lround(kTaperMm / volume.spacing()[axis])));
  const int at_end = sparse.area(axis, plane);
  const bool cut = at_end >= 0.6 * sparse.area(axis, plane - direction * inward) && at_end >= 0.1 * largest_area;
  return {cut ? plane : std::clamp(plane + 2 * direction, 0, volume.size[axis] - 1), cut};
}

void find_box(const SparseVolume& sparse, const Volume& volume, const Census& census, Survey& survey) {
  std::array<std::pair<int, bool>, 6> ends;
  parallel_for(6, 1, [&](int face) {
    const std::vector<int>& area = census.areas[face / 2];
    const int direction = face % 2 == 0 ? -1 : 1;
    int cell = direction < 0 ? 0 : static_cast<int>(area.size()) - 1;
    while (area[cell] == 0) cell -= direction;
    ends[face] = find_end(sparse, volume, face / 2, sparse.voxel(face / 2, cell), direction, std::ranges::max(area));
  });
  for (std::size_t axis = 0; axis < 3; ++axis) {
    survey.begin[axis] = ends[2 * axis].first;
    survey.size[axis] = ends[2 * axis + 1].first + 1 - survey.begin[axis];
    survey.cut_low[axis] = ends[2 * axis].second;
    survey.cut_high[axis] = ends[2 * axis + 1].second;
  }
}

/// Of voxel indices.
struct Moments {
  double total = 0;
  Vec3 sum = Vec3::Zero();
  Mat3 squares = Mat3::Zero();
};

Vec3 voxel_of(const Sample& sample, const SparseVolume& sparse) {
  return Vec3(sparse.voxel(0, sample.cell[0]), sparse.voxel(1, sample.cell[1]), sparse.voxel(2, sample.cell[2]));
}

/// They take every sample: the long axis must be exact enough to turn about.
[[gnu::flatten]] Moments moments_of(std::span<const Sample> samples, float empty, const SparseVolume& sparse) {
  constexpr int kParts = 8;  // whatever the machine, so that rounding is the same on all
  std::array<Moments, kParts> parts;
  parallel_for(kParts, samples.size() < 10000 ? kParts : 1, [&](int part) {
    Moments own;
    for (std::size_t i = samples.size() * part / kParts; i < samples.size() * (part + 1) / kParts; ++i) {
      const Vec3 voxel = voxel_of(samples[i], sparse);
      const Vec3 weighted = (samples[i].value - empty) * voxel;
      own.total += samples[i].value - empty;
      own.sum += weighted;
      for (int axis = 0; axis < 3; ++axis) own.squares.col(axis) += voxel[axis] * weighted;
    }
    parts[part] = own;
  });
  Moments whole;
  for (const Moments& part : parts)
    whole = {whole.total + part.total, whole.sum + part.sum, whole.squares + part.squares};
  return whole;
}

[[gnu::flatten]] Shape shape_of(const std::vector<Sample>& samples, float empty, const SparseVolume& sparse,
                                const Volume& volume) {
  constexpr int kPoints = 256;
  constexpr int kDenser = 15;  // odd, so that each of the points is the middle one of a run of the many
  auto [total, sum, squares] = moments_of(samples, empty, sparse);
  Shape shape;
  const double each = total / (kPoints * kDenser);
  double until_next = each / 2;
  shape.many_points.reserve(kPoints * kDenser + 1);
  for (const Sample& sample : samples) {
    for (until_next -= sample.value - empty; until_next < 0; until_next += each)
      shape.many_points.push_back(volume.volume_from_voxel * voxel_of(sample, sparse));
  }
  for (std::size_t i = kDenser / 2; i < shape.many_points.size(); i += kDenser)
    shape.points.push_back(shape.many_points[i]);
  Random random(0);
  std::shuffle(shape.points.begin(), shape.points.end(), random);
  std::shuffle(shape.many_points.begin(), shape.many_points.end(), random);

  sum /= total;
  squares /= total;
  shape.centroid = volume.volume_from_voxel * sum;
  const Mat3 linear = volume.volume_from_voxel.linear();
  const Mat3 spread = squares - sum * sum.transpose() + Mat3::Identity() / 12;
  const Eigensystem principal = eigensystem_of(Mat3(linear * spread * linear.transpose()));
  shape.axes = Mat3(principal.vectors).rowwise().reverse();
  shape.lengths = (12 * Vec3(principal.values).reverse()).cwiseSqrt();
  return shape;
}

}  // namespace

double Shape::distance_to(const Vec3& place) const {
  double least = HUGE_VAL;
  for (const Vec3& point : many_points) least = std::min(least, (point - place).norm());
  return least;
}

Survey survey_volume(const Volume& volume, bool keep_couch) {
  Survey survey;
  SparseVolume sparse(volume);
  if (volume.units == Units::hu && !keep_couch) sparse.leave_out_couch(survey);

  constexpr float kBoneHu = 150;
  const bool has_bone = volume.units == Units::hu && volume.highest > 2 * kBoneHu;
  float empty = has_bone ? kBoneHu : sparse.threshold();
  Census census = sparse.census(empty);
  if (census.samples.empty()) {
    empty = sparse.threshold();
    census = sparse.census(empty);
  }
  std::vector<Sample>& samples = census.samples;
  survey.size = volume.size;
  survey.shape.centroid = volume.centre();
  if (samples.empty()) return survey;

  const auto find_shape = [&] {
    std::vector<float> values;
    for (std::size_t i = 0; i < samples.size(); i += 1 + samples.size() / 4096) values.push_back(samples[i].value);
    survey.bone_value = quantile(values, 0.8);
    for (Sample& sample : samples) sample.value = std::min(sample.value, survey.bone_value);  // metal is not bone
    survey.shape = shape_of(samples, empty, sparse, volume);
    if (volume.material != Material::metal) return;
    const Symmetries symmetries = symmetries_of(volume, survey.shape.many_points);
    survey.shape.round_axis = symmetries.round_axis;
    survey.shape.mirror = symmetries.mirror;
  };
  parallel_for(2, 1, [&](int part) { part == 0 ? find_box(sparse, volume, census, survey) : find_shape(); });
  return survey;
}

}  // namespace rayfit
