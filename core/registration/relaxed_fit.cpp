#include "core/registration/relaxed_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/state/camera_blocks.h"
#include "core/state/deformation_block.h"

namespace rayfit {
namespace {

constexpr int kTilesAcross = 10;

/// Along the epipolar planes a camera's shift only moves the bone, so it is left out.
void free_cameras_across_planes(std::span<const View> views, const Vec3& centre, State& state) {
  const auto ray_of = [&](std::size_t view) { return views[view].camera.ray_to(centre).normalized(); };
  const auto [first, second] = widest_pair(views);
  for (int view = 0; view < std::ssize(views); ++view) {
    if (view == first) continue;
    const Vec3 normal = ray_of(view).cross(ray_of(first));
    const Vec3 direction =
        (normal.norm() > kLeastParallaxSine ? normal : ray_of(view).cross(ray_of(second))).normalized();
    state.add(std::make_shared<CameraShiftBlock>(direction), view);
  }
}

/// Whether the parts or the views pull the pose by more than the finest level can follow.
bool may_lie_beyond_finest(const Evidence& evidence) {
  constexpr double kRigidGain = 0.05;
  const auto pulls = [&](const ViewEvidence& view) {
    return view.residual_gain > kRigidGain && view.residual_mm > evidence.pixel_mm / 3;
  };
  return !evidence.non_rigid || evidence.non_rigid->gain > kRigidGain || std::ranges::any_of(evidence.views, pulls);
}

/// A slot camera exposes each line while its source moves on by a pixel, so the line's place is unsure by half of one.
double travel_error_mm(const Camera& camera, const Vec3& direction) {
  return camera.is_slot() ? camera.pixel_steps(1).col(camera.travel_axis()).dot(direction) / 2 : 0;
}

Mat3 coarseness_of(const Volume& volume, const Rigid& world_from_volume) {
  const Vec3 excess = volume.spacing().array() - volume.spacing().minCoeff();
  return excess.asDiagonal() *
         (world_from_volume.linear() * volume.volume_from_voxel.linear()).colwise().normalized().transpose();
}

}  // namespace

RelaxedFit::RelaxedFit(Evaluator& evaluator, const ObjectOutcome& found, std::span<const Vec3> bone)
    : views_(evaluator.views()),
      world_from_volume_(found.world_from_volume),
      found_(found.deformation),
      coarseness_(coarseness_of(evaluator.pyramid().model().volume(), world_from_volume_)),
      images_({&evaluator}, kTilesAcross, TiledViews::Rays::affine_by_tile) {
  constexpr int kNodes = 16;

  State state = found.deformed_state.value_or(State({found.world_from_volume}, views_.size()));
  if (!found.deformed_state) state.add(std::make_shared<DeformationBlock>(bone, kNodes), 0);
  Vec3 centre = Vec3::Zero();
  for (const Vec3& point : bone) centre += world_from_volume_ * point / static_cast<double>(bone.size());
  if (evaluator.pyramid().has_parallax()) free_cameras_across_planes(views_, centre, state);

  if (may_lie_beyond_finest(found.evidence)) {
    // The middle level reaches further, but can lead astray.
    const std::vector<Summary> ends = solve_each(evaluator, 2, [&](Evaluator& own, int from_afar) {
      TiledViews images({&own}, kTilesAcross, TiledViews::Rays::affine_by_tile);
      return solve(images, state, from_afar == 1 ? SolverOptions{kMiddle, kJudging, 3} : SolverOptions{.steps = 2});
    });
    state = std::ranges::max_element(ends, {}, &Summary::nats)->state;
  }
  solution_ = solve(images_, state, {kFinest, kFinest, 3});
  covariance_ = covariance_of(images_, solution_);
  near_.emplace(solution_.state, views_);
}

Vec3 RelaxedFit::move_of(const Vec3& point) const {
  const Placement& fitted = near_.value().placement();
  const Vec3 deformed = fitted.deformations.contains(0) ? fitted.deformations.at(0).in_deformed(point) : point;
  return world_from_volume_.inverse() * fitted.world_from_volume[0] * deformed - found_.in_deformed(point);
}

Mat3 RelaxedFit::covariance_at(const Vec3& point) const {
  return congruent(near_.value().of_point(0, point), covariance_);
}

double RelaxedFit::epipolar_mm() const {
  constexpr double kDeviations = 1.5;
  constexpr double kSliceShare = 0.15;  // by which the views place a thick slice's edges differently
  double most = 0;
  for (std::size_t block = 1; block < solution_.state.blocks.size(); ++block) {
    const int i = solution_.state.offset_of(block);
    const Vec3 shift =
        near_.value().placement().world_from_camera_world[solution_.state.blocks[block].owner].translation();
    const double of_slices = (kSliceShare * coarseness_ * shift.normalized()).squaredNorm();
    most = std::max(
        most, shift.squaredNorm() - kDeviations * kDeviations * covariance_(i, i) - of_slices -
                  std::pow(travel_error_mm(views_[solution_.state.blocks[block].owner].camera, shift.normalized()), 2));
  }
  return std::sqrt(most);
}

std::optional<Vec3> RelaxedFit::worst_of(std::span<const Vec3> points, double within_mm) const {
  constexpr double kClearlyLess = 0.8;
  constexpr double kFewPatches = 10;     // bone that hardly shows is taken to fit
  constexpr double kDepthWeight = 0.15;  // a tile knows the depth of its bone only roughly
  std::vector<Score> wholes(views_.size());
  const std::vector<TiledViews::TileMatch> tiles = images_.matches(near_.value().placement());
  for (const TiledViews::TileMatch& tile : tiles) add_score(wholes[tile.view], tile.score, 1);
  std::vector<double> shortfalls(points.size());
  parallel_for(static_cast<int>(points.size()), 16, [&](int i) {
    std::vector<double> found(views_.size(), kFewPatches);
    std::vector<double> expected = found;
    std::vector<Vec3> rays;
    for (const View& view : views_) rays.push_back(view.camera.ray_in(world_from_volume_, points[i]).normalized());
    for (const TiledViews::TileMatch& tile : tiles) {
      const Vec3 apart = (tile.point - points[i]) / within_mm;
      const double weight =
          std::exp(((1 - kDepthWeight) * std::pow(apart.dot(rays[tile.view]), 2) - apart.squaredNorm()) / 2);
      found[tile.view] += weight * tile.score.value / std::max(share(wholes[tile.view]), 1e-3);
      expected[tile.view] += weight * tile.score.support;
    }
    // A move along one view's beam shows only in the others.
    std::ranges::transform(found, expected, found.begin(), std::divides{});
    const double own =
        (std::ranges::min(found) + std::reduce(found.begin(), found.end()) / static_cast<double>(found.size())) / 2;
    shortfalls[i] = own < kClearlyLess ? kClearlyLess - own : 0;
  });
  const auto most = std::ranges::max_element(shortfalls);
  if (most == shortfalls.end() || *most == 0) return std::nullopt;
  // The worst point itself tends to lie at a piece's edge.
  const Vec3& worst = points[most - shortfalls.begin()];
  Vec3 sum = Vec3::Zero();
  double total = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if ((points[i] - worst).norm() > 3 * within_mm) continue;
    sum += shortfalls[i] * points[i];
    total += shortfalls[i];
  }
  return sum / total;
}

}  // namespace rayfit
