#include "core/objective/tiled_views.h"

#include <algorithm>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

using Across = Eigen::Matrix<double, 2, 3>;

/// A tile's score to second order, in the motions across its rays at two points that straddle its bone.
struct TileDerivatives {
  std::array<Vec3, 2> points;
  Across across;             ///< takes a motion in mm to the rays' shift along the planes' columns and rows
  Eigen::Vector4d gradient;  ///< by the mean of the two points' shifts, and then by half their difference
  Eigen::Matrix4d hessian;
};

[[gnu::flatten]] std::optional<TileDerivatives> derivatives_of(const ScoreHessian& found, const Shot& shot,
                                                               const Grid& grid) {
  const Eigen::Matrix<double, kRayMotions, kRayMotions> all = hessian_by_motions(found).cast<double>();
  // The Hessian's entries are moments of where, along and across the rays, the bone that matches lies.
  const auto moment = [&](int i, int j) { return all(i, j) + all(4 + i, 4 + j); };
  if (!(moment(3, 3) > 1e-9) || !all.allFinite()) return std::nullopt;
  const Vec3 middle = Vec3(moment(0, 3), moment(1, 3), moment(2, 3)) / moment(3, 3);
  const double spread = std::sqrt(std::max(1.0, moment(2, 2) / moment(3, 3) - middle.z() * middle.z()));
  const Float3 direction = direction_at(shot, middle_of(shot.width), middle_of(shot.height));
  const Vec3 along = Eigen::Vector3f(direction.data()).cast<double>() / direction[2];

  const Size3 order = marching_order(shot.axis);
  TileDerivatives tile;
  for (int end = 0; end < 2; ++end) {
    Vec3 voxel;
    for (int i = 0; i < 3; ++i)
      voxel[order[i]] = middle_of(grid.volume->size()[order[i]]) + middle[i] + (2 * end - 1) * spread * along[i];
    tile.points[end] = grid.volume_from_voxel * voxel;
  }
  Eigen::Matrix<double, kRayMotions, 4> motions = Eigen::Matrix<double, kRayMotions, 4>::Zero();
  for (int i = 0; i < 2; ++i) {
    tile.across.row(i) =
        grid.voxel_from_volume.linear().row(order[i]) - along[i] * grid.voxel_from_volume.linear().row(order[2]);
    motions(4 * i + 3, i) = 1;
    motions(4 * i + 2, 2 + i) = 1 / spread;
    motions(4 * i + 3, 2 + i) = -middle.z() / spread;
  }
  tile.gradient = motions.transpose().lazyProduct(RayMotion(FloatMotion(found.gradient.data()).cast<double>()));
  tile.hessian = motions.transpose().lazyProduct(all.lazyProduct(motions).eval());
  return tile;
}

/// An upper triangular root of a matrix that is positive but for rounding.
Eigen::Matrix4d root_of(Eigen::Matrix4d matrix) {
  const double least = 1e-5 * matrix.trace();
  Eigen::Matrix4d root = Eigen::Matrix4d::Zero();
  for (int i = 0; i < 4; ++i) {
    if (matrix(i, i) <= least) continue;
    root.row(i) = matrix.row(i) / std::sqrt(matrix(i, i));
    matrix -= root.row(i).transpose() * root.row(i);
  }
  return root;
}

/// The affine map that agrees with a deformation at two points of a ray, and to first order across it.
[[gnu::flatten]] Affine affine_between(const Deformation& deformation, const std::array<Vec3, 2>& points) {
  const Vec3 middle = (points[0] + points[1]) / 2;
  const std::array<Vec3, 2> moves{deformation.displacement(points[0]), deformation.displacement(points[1])};
  const Vec3 along = points[1] - points[0];
  Mat3 jacobian = (moves[1] - moves[0]) * along.transpose() / along.squaredNorm();
  const Vec3 at_middle = deformation.displacement(middle);
  for (const Vec3& across : {Vec3(along.unitOrthogonal()), Vec3(along.normalized().cross(along.unitOrthogonal()))})
    jacobian += (deformation.displacement(middle + across) - at_middle) * across.transpose();
  Affine map(Mat3(Mat3::Identity() + jacobian));
  map.translation() = (moves[0] + moves[1]) / 2 - jacobian * middle;
  return map;
}

}  // namespace

void TiledViews::set_level(int level, const State& state) {
  constexpr double kMargin = 0.06;
  level_ = level;
  tiles_.clear();
  latest_ = {};
  const Placement here = state.nudged(0, 0, false);
  for (const Region& region : whole_regions()) {
    const Camera& camera = level_of(region).views[region.view].camera;
    const Eigen::AlignedBox2d box = level_of(region).grid->footprint(camera, seen_pose(region, here));
    if (box.isEmpty()) continue;
    const Window whole = patch_window(camera, {box.min() - kMargin * box.sizes(), box.max() + kMargin * box.sizes()});
    const int columns = patches_across(whole.width);
    const int rows = patches_across(whole.height);
    const int side = std::max(1, static_cast<int>(std::ceil(std::sqrt(columns * rows) / tiles_across_)));
    for (int top = 0; top < rows; top += side) {
      for (int left = 0; left < columns; left += side)
        tiles_.push_back(
            {{region.object, region.view,
              Window{whole.left + kPatch * left, whole.top + kPatch * top,
                     pixels_across(std::min(side, columns - left)), pixels_across(std::min(side, rows - top))}}});
    }
  }
  if (rays_ == Rays::curved) return;
  const auto [shots, found] = compare(here);
  latest_ = {};
  for (std::size_t i = 0; i < tiles_.size(); ++i) {
    const std::optional<TileDerivatives> tile = derivatives_of(found[i], shots[i], *level_of(tiles_[i]).grid);
    if (!tile) continue;
    tiles_[i].bone = tile->points;
    latest_.shots.push_back(shots[i]);
    latest_.found.push_back(found[i]);
  }
  std::erase_if(tiles_, [](const Tile& tile) { return !tile.bone; });
}

std::vector<TiledViews::TileMatch> TiledViews::matches(const Placement& placement) const {
  const auto [shots, found] = compare(placement);
  std::vector<TileMatch> all;
  for (std::size_t i = 0; i < tiles_.size(); ++i) {
    if (const std::optional<TileDerivatives> tile = derivatives_of(found[i], shots[i], *level_of(tiles_[i]).grid))
      all.push_back({tiles_[i].view, (tile->points[0] + tile->points[1]) / 2, found[i].score, i});
  }
  return all;
}

TiledViews::Compared TiledViews::compare(const Placement& placement) const {
  Compared compared{std::vector<Shot>(tiles_.size())};
  parallel_for(static_cast<int>(tiles_.size()), 32, [&](int i) { compared.shots[i] = shot_of(tiles_[i], placement); });
  if (rays_ == Rays::affine_by_tile && compared.shots == latest_.shots) return latest_;
  first_object().log().spend(1);
  Device& device = first_object().device();
  std::vector<DeviceDeformation> deformations(objects_.size());
  for (const auto& [object, deformation] : placement.deformations) {
    if (rays_ == Rays::curved) deformations[object] = objects_[object]->level(level_).grid->upload(device, deformation);
  }
  std::vector<Ticket<std::vector<ScoreHessian>>> tickets;
  std::size_t next = 0;
  for (const Region& region : whole_regions()) {
    Batch batch{{level_of(region).comparison(region.view)}};
    batch.comparisons[0].deformation = deformations[region.object];
    for (; next < tiles_.size() && tiles_[next].object == region.object && tiles_[next].view == region.view; ++next)
      batch.tasks.push_back({compared.shots[next], 0});
    tickets.push_back(device.hessians(std::move(batch)));
  }
  for (auto& ticket : tickets) std::ranges::copy(ticket.get(), std::back_inserter(compared.found));
  if (rays_ == Rays::affine_by_tile) latest_ = compared;
  return compared;
}

Eigen::Affine2d TiledViews::stored_from_level(const Region& region) const {
  const auto stored = [&](const Vec2& pixel) {
    constexpr double kAnyDepthMm = 1000;
    return first_object().views()[region.view].camera.project(
        level_of(region).views[region.view].camera.point_at(pixel, kAnyDepthMm));
  };
  const Vec2 first = stored({0, 0});
  return Eigen::Translation2d(first) * Eigen::Scaling(Vec2(stored({1, 1}) - first));
}

Vec2 TiledViews::stored_middle(const Tile& tile) const {
  const Window& window = tile.window.value();
  return stored_from_level(tile) * Vec2(window.left + middle_of(window.width), window.top + middle_of(window.height));
}

Shot TiledViews::shot_of(const Tile& tile, const Placement& placement) const {
  const Window& window = tile.window.value();
  const Camera& camera = level_of(tile).views[tile.view].camera;
  Affine volume_from_world = seen_pose(tile, placement).inverse();
  if (tile.bone && placement.deformations.contains(tile.object))
    volume_from_world = affine_between(placement.deformations.at(tile.object), *tile.bone) * volume_from_world;
  const PlacedGrid grid = level_of(tile).grid->placed(volume_from_world);
  const auto distortion = placement.distortions.find(tile.view);
  if (distortion == placement.distortions.end()) return make_shot(camera, grid, window);

  // The affine map that is best over the tile goes through four points at its root-mean-square radius.
  const Eigen::Affine2d to_stored = stored_from_level(tile);
  const Vec2 middle = stored_middle(tile);
  const Vec2 radii = to_stored.linear().diagonal().cwiseProduct(Vec2(window.width, window.height)) / std::sqrt(6.0);
  Eigen::Affine2d corrected_from_stored = Eigen::Affine2d::Identity();
  Vec2 mean = Vec2::Zero();
  for (int axis = 0; axis < 2; ++axis) {
    const Vec2 ahead = distortion->second.corrected(middle + radii[axis] * Vec2::Unit(axis));
    const Vec2 behind = distortion->second.corrected(middle - radii[axis] * Vec2::Unit(axis));
    corrected_from_stored.linear().col(axis) = (ahead - behind) / (2 * radii[axis]);
    mean += (ahead + behind) / 4;
  }
  corrected_from_stored.translation() = mean - corrected_from_stored.linear() * middle;
  if (!(corrected_from_stored.linear().determinant() > 0.1)) return {};
  const Eigen::Affine2d warp = (corrected_from_stored * to_stored).inverse() * to_stored;
  return make_shot(camera.warped(warp, camera.width(), camera.height()), grid, window);
}

Evaluation TiledViews::evaluate(const State& state, Order /*order*/) const {
  const std::span<const View> views = first_object().views();
  const Linearisation near(state, views);
  const Compared compared = compare(near.placement());
  const int size = state.size();
  Evaluation total{{}, std::vector<Score>(views.size()), Vector::Zero(size), Matrix::Zero(size, size)};
  std::vector<Score> sums(views.size());
  for (std::size_t i = 0; i < tiles_.size(); ++i) add_score(sums[tiles_[i].view], compared.found[i].score, 1);
  std::vector<float> signs;
  for (std::size_t view = 0; view < views.size(); ++view) {
    add_score(total.score, sums[view], signs.emplace_back(sign_of(sums[view], views[view])));
    add_score(total.by_view[view], sums[view], signs.back());
  }

  // The shares never depend on the machine, so neither does rounding.
  const int shares = std::clamp(static_cast<int>(tiles_.size()) * size / 600, 1, 16);
  std::vector<Evaluation> parts(shares, total);
  parallel_for(shares, 1, [&](int first) {
    Evaluation& part = parts[first];
    Matrix rows(4 * (tiles_.size() / shares + 1), size);
    int used = 0;
    for (std::size_t i = first; i < tiles_.size(); i += shares) {
      const Tile& tile = tiles_[i];
      const std::optional<TileDerivatives> own =
          derivatives_of(compared.found[i], compared.shots[i], *level_of(tile).grid);
      if (!own) continue;
      const Vec2 pixel = stored_middle(tile);
      const Eigen::Matrix3Xd before = near.of_ray(tile.object, tile.view, own->points[0], pixel);
      const Eigen::Matrix3Xd behind = near.of_ray(tile.object, tile.view, own->points[1], pixel);
      Eigen::Matrix4Xd motions(4, size);
      motions << own->across.lazyProduct(behind + before) / 2, own->across.lazyProduct(behind - before) / 2;
      part.gradient += signs[tile.view] * motions.transpose().lazyProduct(own->gradient);
      rows.middleRows<4>(4 * used++) = root_of(own->hessian).lazyProduct(motions);
      part.shift_hessian += (own->across.transpose() * own->hessian.topLeftCorner<2, 2>() * own->across).trace() / 2;
      part.shift_scatter += (own->across.transpose() * own->gradient.head<2>()).squaredNorm() / 2;
    }
    if (used > 0) part.hessian = gram_of(rows.topRows(4 * used));
  });
  for (const Evaluation& part : parts) {
    total.gradient += part.gradient;
    total.hessian += part.hessian;
    total.shift_hessian += part.shift_hessian;
    total.shift_scatter += part.shift_scatter;
  }
  return total;
}

Information TiledViews::information(const State& /*state*/, const Evaluation& found) const {
  constexpr double kAlike = 2;  // neighbouring tiles err alike
  const Matrix hessian = kNatsPerScore * kTrueHessian * found.hessian;
  const double per_hessian = std::max(kAlike * found.shift_scatter, 1e-12) / (kTrueHessian * found.shift_hessian);
  return {hessian, kNatsPerScore * per_hessian * hessian};
}

}  // namespace rayfit
