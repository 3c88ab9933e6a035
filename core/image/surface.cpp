#include "core/image/surface.h"

#include <cmath>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

using Voxel = Eigen::Vector3i;

/// Values that are positive inside, with a border of one voxel that is not.
class Field {
 public:
  template <class Value>
  Field(const Volume& grid, float outside, const Value& value)
      : size_{grid.size[0] + 2, grid.size[1] + 2, grid.size[2] + 2},
        volume_from_voxel_(grid.volume_from_voxel * Eigen::Translation3d(-1, -1, -1)),
        values_(voxel_count(size_), outside) {
    for_inner([&](const Voxel& at) { values_[index_of(at)] = value(Voxel(at.array() - 1)); });
  }

  void smooth() {
    for (int axis = 0; axis < 3; ++axis) {
      const std::vector<float> before = values_;
      const std::size_t step = index_of(Voxel::Unit(axis));
      for_inner([&](const Voxel& at) {
        const std::size_t i = index_of(at);
        values_[i] = (before[i - step] + 2 * before[i] + before[i + step]) / 4;
      });
    }
  }

  /// Surface nets: a vertex in each cell that the surface crosses, and a face across each edge that it cuts.
  [[nodiscard]] Mesh surface() const {
    Mesh mesh;
    std::vector<int> vertex_of(values_.size());
    for (int z = 0; z + 1 < size_[2]; ++z) {
      for (int y = 0; y + 1 < size_[1]; ++y) {
        for (int x = 0; x + 1 < size_[0]; ++x) {
          const std::optional<Vec3> vertex = vertex_in({x, y, z});
          if (!vertex) continue;
          vertex_of[index_of({x, y, z})] = static_cast<int>(mesh.vertices.size());
          mesh.vertices.push_back(volume_from_voxel_ * *vertex);
          for (int axis = 0; axis < 3; ++axis) add_face({x, y, z}, axis, vertex_of, mesh);
        }
      }
    }
    return mesh;
  }

 private:
  [[nodiscard]] std::size_t index_of(const Voxel& at) const { return voxel_index(size_, at.x(), at.y(), at.z()); }

  template <class Work>
  void for_inner(const Work& work) const {
    parallel_for(size_[2] - 2, 4, [&](int z) {
      for (int y = 1; y + 1 < size_[1]; ++y) {
        for (int x = 1; x + 1 < size_[0]; ++x) work(Voxel(x, y, z + 1));
      }
    });
  }

  [[nodiscard]] std::optional<Vec3> vertex_in(const Voxel& cell) const {
    const auto corner = [](int k) { return Voxel(k & 1, k >> 1 & 1, k >> 2); };
    std::array<float, 8> values{};
    int inside = 0;
    for (int k = 0; k < 8; ++k) inside += (values[k] = values_[index_of(cell + corner(k))]) > 0 ? 1 : 0;
    if (inside % 8 == 0) return std::nullopt;
    Vec3 sum = Vec3::Zero();
    int count = 0;
    for (int k = 0; k < 8; ++k) {
      for (int axis = 0; axis < 3; ++axis) {
        const float other = values[k | 1 << axis];
        if ((values[k] > 0) == (other > 0)) continue;
        sum += corner(k).cast<double>() + values[k] / (values[k] - other) * Vec3::Unit(axis);
        ++count;
      }
    }
    return cell.cast<double>() + sum / count;
  }

  /// The four cells round an edge come no later than the one at its start.
  void add_face(const Voxel& at, int axis, const std::vector<int>& vertex_of, Mesh& mesh) const {
    const bool leaves = values_[index_of(at)] > 0;
    if (leaves == (values_[index_of(at + Voxel::Unit(axis))] > 0)) return;
    const Voxel u = Voxel::Unit((axis + 1) % 3);
    const Voxel v = Voxel::Unit((axis + 2) % 3);
    std::array quad{vertex_of[index_of(at)], vertex_of[index_of(at - u)], vertex_of[index_of(at - u - v)],
                    vertex_of[index_of(at - v)]};
    if (leaves != (volume_from_voxel_.linear().determinant() > 0)) std::swap(quad[1], quad[3]);
    mesh.triangles.push_back({quad[0], quad[1], quad[2]});
    mesh.triangles.push_back({quad[0], quad[2], quad[3]});
  }

  Size3 size_;
  Affine volume_from_voxel_;
  std::vector<float> values_;
};

bool is_kept(const Survey& survey, const Voxel& voxel) {
  const auto cell = [&](int axis) { return std::min(voxel[axis] / survey.cell[axis], survey.keep_size[axis] - 1); };
  return survey.keep.empty() || survey.keep[voxel_index(survey.keep_size, cell(0), cell(1), cell(2))] != 0;
}

}  // namespace

std::shared_ptr<const Mesh> surface_of(const Volume& volume, const Survey& survey) {
  constexpr double kMostVoxels = 3e6;
  constexpr float kLeastBoneHu = 180;
  if (volume.mesh) return volume.mesh;
  const auto factor = static_cast<int>(std::ceil(std::cbrt(static_cast<double>(volume.voxels.size()) / kMostVoxels)));
  const std::optional<Volume> binned = factor > 1 ? std::optional(bin_voxels(volume, factor)) : std::nullopt;
  const Volume& grid = binned ? *binned : volume;
  const float level = volume.units == Units::hu ? kLeastBoneHu : (volume.material ? 0.5F : 0.15F) * volume.highest;
  const Field field(grid, -level, [&](const Voxel& at) {
    return is_kept(survey, factor * at) ? grid(at.x(), at.y(), at.z()) - level : -level;
  });
  return std::make_shared<Mesh>(field.surface());
}

Mesh outside_of(const Volume& masked) {
  Field field(masked, -1,
              [&](const Voxel& at) { return masked(at.x(), at.y(), at.z()) == masked.empty_value() ? -1.0F : 1.0F; });
  field.smooth();
  Mesh mesh = field.surface();
  // Empty voxels within the bone are no surface of it.
  const Shells shells = shells_of(mesh);
  Mesh outside{mesh.vertices, {}};
  for (std::size_t i = 0; i < mesh.triangles.size(); ++i) {
    if (shells.volumes[shells.of_triangle[i]] > 0) outside.triangles.push_back(mesh.triangles[i]);
  }
  return welded(outside);
}

}  // namespace rayfit
