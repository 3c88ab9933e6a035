#include "core/markers/marker_term.h"

#include <set>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// Returns whether any had not been fitted yet.
bool fit_spots_of(std::span<const Assignment> assignments, std::span<MarkerView> views) {
  constexpr double kInContention = 9;
  std::set<std::pair<int, int>> wanted;
  for (const Assignment& one : assignments) {
    for (const MarkerDetection& seen : one.detections) {
      if (one.log_odds > assignments[0].log_odds - kInContention && !views[seen.view].spots()[seen.spot].is_fitted &&
          wanted.size() < 2 * assignments[0].strays_mm.size() * views.size())
        wanted.emplace(seen.view, seen.spot);
    }
  }
  const std::vector<std::pair<int, int>> spots(wanted.begin(), wanted.end());
  std::vector<MarkerSpot> fitted(spots.size());
  parallel_for(static_cast<int>(spots.size()), 1,
               [&](int i) { fitted[i] = views[spots[i].first].fitted(spots[i].second); });
  for (std::size_t i = 0; i < spots.size(); ++i) views[spots[i].first].replace(spots[i].second, fitted[i]);
  return !spots.empty();
}

/// Returns whether there were any.
bool split_shared_spots(const Markers& markers, const Assignment& assignment, std::span<MarkerView> views) {
  std::map<std::pair<int, int>, std::vector<Vec3>> takers;
  for (const MarkerDetection& seen : assignment.detections)
    takers[{seen.view, seen.spot}].push_back(assignment.world_from_volume * markers.all[seen.marker].place);
  std::erase_if(takers, [](const auto& own) { return own.second.size() < 2; });
  for (const auto& [spot, places] : takers) views[spot.first].split(spot.second, places);
  return !takers.empty();
}

}  // namespace

std::vector<Assignment> match_markers(const Markers& markers, std::span<MarkerView> views, const PoseBelief& belief) {
  std::vector<Assignment> found = assign_spots(markers, views, belief, belief.world_from_volume);
  const auto again = [&] { found = assign_spots(markers, views, belief, Rigid(found[0].world_from_volume)); };
  for (int round = 0; round < 2 && fit_spots_of(found, views); ++round) again();
  if (split_shared_spots(markers, found[0], views)) again();
  return found;
}

Prior marker_term(const Markers& markers, std::span<const MarkerView> views, const Assignment& assignment,
                  std::size_t object) {
  constexpr double kCameraMm = 0.08;  // even an exact one's
  struct Sight {
    Vec3 place;
    Vec3 source;
    Eigen::Matrix<double, 2, 3> axes;
  };
  const std::vector<MarkerDetection>& detections = assignment.detections;
  const auto count = std::ssize(detections);
  std::vector<Sight> rays;
  for (const MarkerDetection& seen : detections) {
    const SightLine line = views[seen.view].line_of(views[seen.view].spots()[seen.spot]);
    rays.push_back({markers.all[seen.marker].place, line.source, axes_across(line, views[seen.view].camera())});
  }
  // A marker's stray shows in all of its rays.
  Matrix covariance = Matrix::Zero(2 * count, 2 * count);
  for (int i = 0; i < count; ++i) {
    for (int k = 0; k < count; ++k) {
      auto block = covariance.block<2, 2>(2 * i, 2 * k);
      if (detections[i].marker == detections[k].marker)
        block = std::pow(assignment.strays_mm[detections[i].marker], 2) * rays[i].axes * rays[k].axes.transpose();
      if (detections[i].view == detections[k].view) block.diagonal().array() += kCameraMm * kCameraMm;
      if (i == k) block.diagonal().array() += std::pow(detections[i].error_mm, 2);
    }
  }
  return [rays, object, whitening = Matrix(Cholesky(covariance).whitening().transpose())](const Placement& placement) {
    Vector misses(whitening.cols());
    for (int i = 0; i < std::ssize(rays); ++i)
      misses.segment<2>(2 * i) = rays[i].axes * (placement.world_from_volume[object] * rays[i].place - rays[i].source);
    return Vector(whitening.lazyProduct(misses));
  };
}

double common_epipolar_mm(std::span<const MarkerView> views, const Assignment& assignment) {
  // For each two views, the weighted misses and the weights.
  std::map<std::pair<int, int>, Vec2> sums;
  for (const MarkerDetection& one : assignment.detections) {
    for (const MarkerDetection& other : assignment.detections) {
      if (one.marker != other.marker || one.view >= other.view) continue;
      const SightLine a = views[one.view].line_of(views[one.view].spots()[one.spot]);
      const SightLine b = views[other.view].line_of(views[other.view].spots()[other.spot]);
      const Vec3 normal = a.direction.cross(b.direction);
      if (normal.norm() < kLeastParallaxSine) continue;
      sums.try_emplace({one.view, other.view}, 0, 0).first->second +=
          Vec2(normal.normalized().dot(a.source - b.source), 1) /
          (std::pow(one.error_mm, 2) + std::pow(other.error_mm, 2));
    }
  }
  double most = 0;
  for (const auto& [pair, sum] : sums) most = std::max(most, std::pow(sum.x() / sum.y(), 2) - 4 / sum.y());
  return std::sqrt(most);
}

}  // namespace rayfit
