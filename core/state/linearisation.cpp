#include "core/state/linearisation.h"

namespace rayfit {

Linearisation::Linearisation(const State& state, std::span<const View> views)
    : state_(state),
      views_(views),
      placement_(state.placement()),
      velocities_(placement_.world_from_volume.size() * (views.size() + 1)) {
  // The map from parameters to rays is a few small matrices in double precision, so a central difference of it is
  // exact to far more digits than the device's floats hold, and a block needs no derivatives of its own.
  constexpr double kNudge = 1e-4;
  const auto map_of = [&](const Placement& placement, std::size_t pair) {
    return volume_from_camera_world(placement, pair / (views.size() + 1), pair % (views.size() + 1));
  };
  std::vector<Mat4> inverses;
  for (std::size_t pair = 0; pair < velocities_.size(); ++pair)
    inverses.push_back(map_of(placement_, pair).inverse().matrix());
  for (std::size_t i = 0; i < state.blocks.size(); ++i) {
    if (state.blocks[i].kind->effect() != Parameterisation::Effect::affine) continue;
    for (int k = state.offset_of(i); k < state.offset_of(i + 1); ++k) {
      const Placement ahead = state.nudged(k, kNudge, false);
      const Placement behind = state.nudged(k, -kNudge, false);
      for (std::size_t pair = 0; pair < velocities_.size(); ++pair) {
        const Mat34 change = map_of(ahead, pair).affine() - map_of(behind, pair).affine();
        if (!change.isZero(0)) velocities_[pair].emplace_back(k, change * inverses[pair] / (2 * kNudge));
      }
    }
  }
}

Affine Linearisation::volume_from_camera_world(const Placement& placement, std::size_t object, std::size_t view) const {
  const Affine volume_from_world = placement.world_from_volume[object].inverse();
  return view < views_.size() ? volume_from_world * placement.world_from_camera_world[view] : volume_from_world;
}

Eigen::Matrix3Xd Linearisation::of_ray(std::size_t object, std::size_t view, const Vec3& point,
                                       std::optional<Vec2> stored_pixel) const {
  Eigen::Matrix3Xd motions = Eigen::Matrix3Xd::Zero(3, state_.size());
  for (const auto& [k, velocity] : velocities(object, view)) motions.col(k) = velocity * point.homogeneous();
  RayPoint ray{point};
  if (const auto distortion = placement_.distortions.find(view); distortion != placement_.distortions.end()) {
    const Camera& camera = views_[view].camera;
    const Affine to_volume = volume_from_camera_world(placement_, object, view);
    const Vec3 seen = to_volume.inverse() * point;
    const Vec2 corrected = camera.project(seen).cwiseMax(0).cwiseMin(2 * camera.middle());
    ray.stored_pixel = stored_pixel ? *stored_pixel : Vec2(2 * corrected - distortion->second.corrected(corrected));
    ray.per_pixel = to_volume.linear() * camera.pixel_steps(camera.depth(seen));
  }
  for (std::size_t i = 0; i < state_.blocks.size(); ++i) {
    const ParameterBlock& block = state_.blocks[i];
    const bool is_of_view = block.kind->effect() == Parameterisation::Effect::within_view;
    if (!block.is_held && block.owner == (is_of_view ? view : object))
      block.kind->write_motions(ray, motions.middleCols(state_.offset_of(i), block.free_size()));
  }
  return motions;
}

Matrix Linearisation::of_pose(std::size_t object, std::span<const Vec3> points, const Vec3& centre) const {
  const Rigid& world_from_volume = placement_.world_from_volume[object];
  Mat6 normal = 1e-9 * Mat6::Identity();
  Matrix sums = Matrix::Zero(6, state_.size());
  for (const Vec3& point : points) {
    const Eigen::Matrix<double, 3, 6> velocity =
        world_from_volume.linear().transpose() * velocity_of(world_from_volume * point - centre);
    normal += velocity.transpose() * velocity;
    sums -= velocity.transpose().lazyProduct(of_point(object, point));
  }
  return product(inverse_of_positive(normal), sums);
}

}  // namespace rayfit
