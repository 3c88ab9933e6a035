#include "core/registration/metal.h"

#include <algorithm>

namespace rayfit {

bool fit_opacity(Evaluator& evaluator, int level, const Rigid& pose) {
  constexpr float kLeast = 0.02F;
  constexpr float kMost = 2;
  if (evaluator.pyramid().model().volume().material != Material::metal) return false;
  const float before = evaluator.level(level).opacity;
  const auto score_at = [&](float opacity) {
    evaluator.pyramid().set_opacity(level, opacity);
    return evaluator.scores(level, std::array{pose})[0].value;
  };
  float best = before;
  float highest = score_at(best);
  for (const float factor : {2.0F, 0.5F}) {
    for (float opacity = factor * best; opacity >= kLeast && opacity <= kMost; opacity *= factor) {
      const float score = score_at(opacity);
      if (!(score > highest)) break;
      best = opacity;
      highest = score;
    }
  }
  evaluator.pyramid().set_opacity(level, best);
  return best != before;
}

bool maps_onto_itself(const Model& model, const Rigid& motion) {
  constexpr double kNearlyAll = 0.99;
  const Volume& volume = model.volume();
  const Affine voxel_from_point = volume.volume_from_voxel.inverse() * motion;
  const Eigen::AlignedBox3i inner(Eigen::Vector3i::Ones(), Eigen::Vector3i(volume.size.data()).array() - 2);
  // The motion comes from a fit, and so is good to a voxel or so.
  const auto stays_inside = [&](const Vec3& point) {
    const Eigen::Vector3i at = (voxel_from_point * point).array().round().cast<int>();
    for (int k = 0; k < 27 && inner.contains(at); ++k) {
      if (volume(at.x() + k % 3 - 1, at.y() + k / 3 % 3 - 1, at.z() + k / 9 - 1) > 0) return true;
    }
    return false;
  };
  const std::vector<Vec3>& points = model.shape().many_points;
  return static_cast<double>(std::ranges::count_if(points, stays_inside)) >=
         kNearlyAll * static_cast<double>(points.size());
}

}  // namespace rayfit
