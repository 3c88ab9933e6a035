#include "core/objective/tiled_problem.h"

#include <algorithm>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

using Across = Eigen::Matrix<double, 2, 3>;

/// A tile's score to second order, in the motions across its rays at two places that straddle its bone.
struct TileSlope {
  std::array<Vec3, 2> places;
  Across across;             ///< takes a motion in mm to the rays' shift along the planes' columns and rows
  Eigen::Vector4d gradient;  ///< by the mean of the two places' shifts, and then by half their difference
  Eigen::Matrix4d hessian;
};

std::optional<TileSlope> slope_of(const ScoreHessian& found, const Shot& shot, const Grid& grid) {
  const Eigen::Matrix<double, kRayMotions, kRayMotions> all = hessian_by_motions(found).cast<double>();
  // The curvature's entries are moments of where, along and across the rays, the bone that matches lies.
  const auto moment = [&](int i, int j) { return all(i, j) + all(4 + i, 4 + j); };
  if (!(moment(3, 3) > 1e-9) || !all.allFinite()) return std::nullopt;
  const Vec3 middle = Vec3(moment(0, 3), moment(1, 3), moment(2, 3)) / moment(3, 3);
  const double spread = std::sqrt(std::max(1.0, moment(2, 2) / moment(3, 3) - middle.z() * middle.z()));
  const Float3 direction = direction_at(shot, middle_of(shot.width), middle_of(shot.height));
  const Vec3 along = Eigen::Vector3f(direction.data()).cast<double>() / direction[2];

  const Size3 order = marching_order(shot.axis);
  TileSlope slope;
  for (int end = 0; end < 2; ++end) {
    Vec3 voxel;
    for (int i = 0; i < 3; ++i)
      voxel[order[i]] = middle_of(grid.volume->size()[order[i]]) + middle[i] + (2 * end - 1) * spread * along[i];
    slope.places[end] = grid.volume_from_voxel * voxel;
  }
  Eigen::Matrix<double, kRayMotions, 4> motions = Eigen::Matrix<double, kRayMotions, 4>::Zero();
  for (int i = 0; i < 2; ++i) {
    slope.across.row(i) =
        grid.voxel_from_volume.linear().row(order[i]) - along[i] * grid.voxel_from_volume.linear().row(order[2]);
    motions(4 * i + 3, i) = 1;
    motions(4 * i + 2, 2 + i) = 1 / spread;
    motions(4 * i + 3, 2 + i) = -middle.z() / spread;
  }
  slope.gradient = motions.transpose().lazyProduct(RayMotion(FloatMotion(found.gradient.data()).cast<double>()));
  slope.hessian = motions.transpose().lazyProduct(all.lazyProduct(motions).eval());
  return slope;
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

/// The affine map that agrees with a bend at two places of a ray, and to first order across it.
Affine affine_between(const Deformation& deformation, const std::array<Vec3, 2>& places) {
  const Vec3 middle = (places[0] + places[1]) / 2;
  const std::array<Vec3, 2> moves{deformation.displacement(places[0]), deformation.displacement(places[1])};
  const Vec3 along = places[1] - places[0];
  Mat3 slopes = (moves[1] - moves[0]) * along.transpose() / along.squaredNorm();
  const Vec3 at_middle = deformation.displacement(middle);
  for (const Vec3& across : {Vec3(along.unitOrthogonal()), Vec3(along.normalized().cross(along.unitOrthogonal()))})
    slopes += (deformation.displacement(middle + across) - at_middle) * across.transpose();
  Affine map(Mat3(Mat3::Identity() + slopes));
  map.translation() = (moves[0] + moves[1]) / 2 - slopes * middle;
  return map;
}

/// A bend as a device takes it; see `DeformationView`.
std::unique_ptr<DeviceImage> upload_deformation(Device& device, const Deformation& deformation, const Grid& grid,
                                                Size3& size) {
  constexpr double kCellsBetweenNodes = 3;
  const Vec3 voxels = Eigen::Vector3i(grid.volume->size().data()).cast<double>();
  const Affine volume_from_share =
      grid.volume_from_voxel * Eigen::Translation3d(-0.5, -0.5, -0.5) * Eigen::Scaling(voxels);
  const Mat3 share_from_volume = volume_from_share.linear().inverse();
  const Eigen::Index last = deformation.nodes.cols() - 1;
  const double cell_mm =
      (deformation.nodes.leftCols(last).colwise() - deformation.nodes.col(last)).colwise().norm().minCoeff() /
      kCellsBetweenNodes;
  for (int axis = 0; axis < 3; ++axis)
    size[axis] =
        1 + static_cast<int>(std::clamp(std::ceil(volume_from_share.linear().col(axis).norm() / cell_mm), 1.0, 48.0));
  auto nodes = std::make_shared<Image>(3 * size[0], size[1] * size[2]);
  parallel_for(nodes->height, 16, [&](int row) {
    for (int x = 0; x < size[0]; ++x) {
      const Vec3 share = Eigen::Array3i(x, row % size[1], row / size[1]).cast<double>() /
                         (Eigen::Array3i(size.data()) - 1).cast<double>();
      Eigen::Vector3f::Map(nodes->row(row) + 3 * x) =
          (share_from_volume * deformation.displacement(volume_from_share * share)).cast<float>();
    }
  });
  return device.upload(std::move(nodes));
}

}  // namespace

TiledProblem::TiledProblem(std::vector<Evaluator*> objects, std::vector<Rigid> poses, ParameterBlocks blocks,
                           int tiles_across, Bends is_deformable)
    : Problem(std::move(objects), std::move(poses), std::move(blocks), {}),
      tiles_across_(tiles_across),
      bends_(is_deformable) {}

void TiledProblem::set_level(int level, const Vector& parameters) {
  constexpr double kMargin = 0.06;
  query_.level = level;
  tiles_.clear();
  const Placement here = placement(parameters, false);
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const Term& term = terms_[i];
    const Camera& camera = level_of(term).views[term.view].camera;
    const Eigen::AlignedBox2d footprint = level_of(term).grid->footprint(
        camera, here.world_from_camera_world[term.view].inverse() * here.world_from_volume[term.object]);
    if (footprint.isEmpty()) continue;
    const Window whole = patch_window(
        camera, {footprint.min() - kMargin * footprint.sizes(), footprint.max() + kMargin * footprint.sizes()});
    const int columns = patches_across(whole.width);
    const int rows = patches_across(whole.height);
    const int side = std::max(1, static_cast<int>(std::ceil(std::sqrt(columns * rows) / tiles_across_)));
    for (int top = 0; top < rows; top += side) {
      for (int left = 0; left < columns; left += side)
        tiles_.push_back({i,
                          {whole.left + kPatch * left, whole.top + kPatch * top,
                           pixels_across(std::min(side, columns - left)), pixels_across(std::min(side, rows - top))}});
    }
  }
  if (bends_ == Bends::curved) return;
  const std::vector<Shot> shots = shots_at(here);
  const std::vector<ScoreHessian> found = compare(shots, here);
  unbent_.clear();
  for (std::size_t i = 0; i < tiles_.size(); ++i) {
    const std::optional<TileSlope> slope = slope_of(found[i], shots[i], *level_of(terms_[tiles_[i].term]).grid);
    if (!slope) continue;
    tiles_[i].bone = slope->places;
    unbent_.push_back(found[i]);
  }
  unbent_parameters_ = parameters;
  std::erase_if(tiles_, [](const Tile& tile) { return !tile.bone; });
}

std::vector<TiledProblem::TileMatch> TiledProblem::unbent_matches() const {
  std::vector<TileMatch> matches;
  for (std::size_t i = 0; i < unbent_.size(); ++i) {
    const std::array<Vec3, 2>& bone = tiles_[i].bone.value();
    matches.push_back({terms_[tiles_[i].term].view, (bone[0] + bone[1]) / 2, unbent_[i].score, i});
  }
  return matches;
}

std::vector<TiledProblem::TileMatch> TiledProblem::matches_at(const Vector& parameters) const {
  const Placement here = placement(parameters, true);
  const std::vector<Shot> shots = shots_at(here);
  const std::vector<ScoreHessian> found = compare(shots, here);
  std::vector<TileMatch> matches;
  for (std::size_t i = 0; i < tiles_.size(); ++i) {
    const Term& term = terms_[tiles_[i].term];
    if (const std::optional<TileSlope> slope = slope_of(found[i], shots[i], *level_of(term).grid))
      matches.push_back({term.view, (slope->places[0] + slope->places[1]) / 2, found[i].score, i});
  }
  return matches;
}

std::vector<Shot> TiledProblem::shots_at(const Placement& placement) const {
  std::vector<Shot> shots;
  for (const Tile& tile : tiles_) shots.push_back(shot_of(tile, placement));
  return shots;
}

std::vector<ScoreHessian> TiledProblem::compare(std::span<const Shot> shots, const Placement& placement) const {
  first_object().log().spend(1);
  Device& device = first_object().device();
  std::vector<std::unique_ptr<DeviceImage>> is_deformable(objects_.size());
  std::vector<Size3> deformation_sizes(objects_.size());
  for (const auto& [object, deformation] : placement.is_deformable) {
    if (bends_ == Bends::curved)
      is_deformable[object] = upload_deformation(device, deformation, *objects_[object]->level(query_.level).grid,
                                                 deformation_sizes[object]);
  }

  // Each term is a batch of its own, so that two of them run on two streams.
  std::vector<Batch> batches(terms_.size());
  for (std::size_t i = 0; i < tiles_.size(); ++i) batches[tiles_[i].term].tasks.push_back({shots[i], 0});
  std::vector<Ticket<std::vector<ScoreHessian>>> tickets;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    Comparison& comparison = batches[i].comparisons.emplace_back(level_of(terms_[i]).comparison(terms_[i].view));
    comparison.deformation = is_deformable[terms_[i].object].get();
    comparison.deformation_size = deformation_sizes[terms_[i].object];
    tickets.push_back(device.hessians(std::move(batches[i])));
  }
  std::vector<ScoreHessian> found;
  for (auto& ticket : tickets) std::ranges::copy(ticket.get(), std::back_inserter(found));
  return found;
}

Mat3 TiledProblem::stored_from_level(const Term& term) const {
  return objects_[term.object]->views()[term.view].camera.projection().leftCols<3>() *
         level_of(term).views[term.view].camera.ray_from_pixel();
}

Shot TiledProblem::shot_of(const Tile& tile, const Placement& placement) const {
  const Term& term = terms_[tile.term];
  const Camera& camera = level_of(term).views[term.view].camera;
  PlacedGrid grid = grid_of(term, placement);
  if (const auto deformation = placement.is_deformable.find(term.object);
      tile.bone && deformation != placement.is_deformable.end()) {
    const Grid& own = *level_of(term).grid;
    grid.voxel_from_world = own.voxel_from_volume * affine_between(deformation->second, *tile.bone) *
                            own.volume_from_voxel * grid.voxel_from_world;
  }
  const auto distortion = placement.distortions.find(term.view);
  if (distortion == placement.distortions.end()) return make_shot(camera, grid, tile.window);
  // The affine map that is best over the tile goes through four points at its root-mean-square radius.
  const Mat3 to_stored = stored_from_level(term);
  const Vec2 middle = (to_stored * Vec3(tile.window.left + middle_of(tile.window.width),
                                        tile.window.top + middle_of(tile.window.height), 1))
                          .head<2>();
  const Vec2 reach =
      to_stored.diagonal().head<2>().cwiseProduct(Vec2(tile.window.width, tile.window.height)) / std::sqrt(6.0);
  Eigen::Affine2d corrected_from_stored = Eigen::Affine2d::Identity();
  Vec2 mean = Vec2::Zero();
  for (int axis = 0; axis < 2; ++axis) {
    const Vec2 ahead = distortion->second.corrected(middle + reach[axis] * Vec2::Unit(axis));
    const Vec2 behind = distortion->second.corrected(middle - reach[axis] * Vec2::Unit(axis));
    corrected_from_stored.linear().col(axis) = (ahead - behind) / (2 * reach[axis]);
    mean += (ahead + behind) / 4;
  }
  corrected_from_stored.translation() = mean - corrected_from_stored.linear() * middle;
  if (!(corrected_from_stored.linear().determinant() > 0.1)) return {};
  const Mat3 warp = (corrected_from_stored.matrix() * to_stored).inverse() * to_stored;
  return make_shot(Camera(warp * camera.projection(), camera.width(), camera.height()), grid, tile.window);
}

TiledProblem::Linearisation::Linearisation(const TiledProblem& problem, const Vector& parameters)
    : problem_(problem), placement_(problem.placement(parameters, true)), velocities_(problem.terms_.size()) {
  constexpr double kNudge = 1e-4;
  const auto map_of = [](const Term& term, const Placement& placement) {
    return Affine(placement.world_from_volume[term.object].inverse() * placement.world_from_camera_world[term.view]);
  };
  std::vector<Mat4> inverses;
  for (const Term& term : problem.terms_)
    inverses.push_back(volume_from_camera_world_.emplace_back(map_of(term, placement_)).inverse().matrix());
  int first = 0;
  for (const auto& block : problem.blocks_) {
    for (int k = first; k < first + block->size() && !block->is_local(); ++k) {
      const Placement ahead = problem.placement(parameters + kNudge * Vector::Unit(problem.size(), k), false);
      for (std::size_t i = 0; i < problem.terms_.size(); ++i) {
        const Mat34 change = map_of(problem.terms_[i], ahead).affine() - volume_from_camera_world_[i].affine();
        if (!change.isZero(0)) velocities_[i].emplace_back(k, change * inverses[i] / kNudge);
      }
    }
    first += block->size();
  }
}

Vec3 TiledProblem::Linearisation::source(std::size_t object, int view) const {
  return volume_from_camera_world_[view * problem_.objects_.size() + object] *
         problem_.objects_[object]->views()[view].camera.source();
}

Eigen::Matrix3Xd TiledProblem::Linearisation::motions(std::size_t object, int view, const Vec3& place,
                                                      std::optional<Vec2> stored_pixel) const {
  const std::size_t term = view * problem_.objects_.size() + object;
  Eigen::Matrix3Xd motions = Eigen::Matrix3Xd::Zero(3, problem_.size());
  for (const auto& [k, velocity] : velocities_[term]) motions.col(k) = velocity * place.homogeneous();

  const Camera& camera = problem_.objects_[object]->views()[view].camera;
  const Vec3 in_camera_world = volume_from_camera_world_[term].inverse() * place;
  if (!stored_pixel) {
    stored_pixel = camera.project(in_camera_world).cwiseMax(0).cwiseMin(2 * camera.middle());
    if (placement_.distortions.contains(view))
      *stored_pixel -= placement_.distortions.at(view).corrected(*stored_pixel) - *stored_pixel;
  }
  const RayPoint point{
      object, view, place, *stored_pixel,
      camera.depth(in_camera_world) * volume_from_camera_world_[term].linear() * camera.ray_from_pixel().leftCols<2>()};
  int first = 0;
  for (const auto& block : problem_.blocks_) {
    block->write_motions(point, motions.middleCols(first, block->size()));
    first += block->size();
  }
  return motions;
}

TiledProblem::Detail TiledProblem::detail(const Vector& parameters) const {
  const Linearisation near(*this, parameters);
  const std::vector<Shot> shots = shots_at(near.placement());
  const bool is_known = !unbent_.empty() && near.placement().is_deformable.empty() && parameters == unbent_parameters_;
  const std::vector<ScoreHessian> found = is_known ? unbent_ : compare(shots, near.placement());

  Detail total{{{}, Vector::Zero(size()), Matrix::Zero(size(), size())},
               std::vector<Score>(first_object().view_count())};
  std::vector<float> signs;
  for (std::size_t i = 0, tile = 0; i < terms_.size(); ++i) {
    Score sum;
    for (; tile < tiles_.size() && tiles_[tile].term == i; ++tile) add_score(sum, found[tile].score, 1);
    add_score(total.score, sum, signs.emplace_back(sign_of(sum, first_object().views()[terms_[i].view])));
    add_score(total.by_view[terms_[i].view], sum, signs.back());
  }

  // The pieces never depend on the machine, so neither does rounding.
  const int pieces = std::clamp(static_cast<int>(tiles_.size()) * size() / 1500, 1, 16);
  std::vector<Detail> parts(pieces, total);
  parallel_for(pieces, 1, [&](int piece) {
    Detail& part = parts[piece];
    Matrix rows(4 * (tiles_.size() / pieces + 1), size());
    int used = 0;
    for (std::size_t i = piece; i < tiles_.size(); i += pieces) {
      const Term& term = terms_[tiles_[i].term];
      const std::optional<TileSlope> slope = slope_of(found[i], shots[i], *level_of(term).grid);
      if (!slope) continue;
      const Window& window = tiles_[i].window;
      const Vec2 pixel = (stored_from_level(term) *
                          Vec3(window.left + middle_of(window.width), window.top + middle_of(window.height), 1))
                             .head<2>();
      const Eigen::Matrix3Xd before = near.motions(term.object, term.view, slope->places[0], pixel);
      const Eigen::Matrix3Xd behind = near.motions(term.object, term.view, slope->places[1], pixel);
      Eigen::Matrix4Xd motions(4, size());
      motions << slope->across.lazyProduct(behind + before) / 2, slope->across.lazyProduct(behind - before) / 2;
      part.gradient += signs[tiles_[i].term] * motions.transpose().lazyProduct(slope->gradient);
      rows.middleRows<4>(4 * used++) = root_of(slope->hessian).lazyProduct(motions);
      part.firmness += (slope->across.transpose() * slope->hessian.topLeftCorner<2, 2>() * slope->across).trace() / 2;
      part.scatter += (slope->across.transpose() * slope->gradient.head<2>()).squaredNorm() / 2;
    }
    if (used > 0) part.hessian = gram_of(rows.topRows(4 * used));
  });
  for (const Detail& part : parts) {
    total.gradient += part.gradient;
    total.hessian += part.hessian;
    total.firmness += part.firmness;
    total.scatter += part.scatter;
  }
  return total;
}

}  // namespace rayfit
