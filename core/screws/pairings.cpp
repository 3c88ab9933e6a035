#include "core/screws/pairings.h"

#include "core/geometry/triangulation.h"

namespace rayfit {
namespace {

/// Where `own` would be if one view showed it at `other`. None if the rays then miss each other, or meet far away.
std::optional<Vec3> seen_as(const Vec3& own, const Vec3& other, std::size_t view, std::span<const Camera> cameras) {
  constexpr double kMostMissMm = 1.5;
  constexpr double kFarMm = 25;
  std::vector<SightLine> lines;
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    const Vec3& point = i == view ? other : own;
    const Vec3 ray = cameras[i].ray_to(point);
    lines.push_back({point - ray, ray.normalized()});
  }
  const std::optional<Crossing> crossing = triangulate(lines, std::vector(lines.size(), 1.0));
  if (!crossing || (crossing->place - own).norm() > kFarMm) return std::nullopt;
  const auto misses = [&](const SightLine& line) { return line.offset_of(crossing->place).norm() > kMostMissMm; };
  return std::ranges::any_of(lines, misses) ? std::nullopt : std::optional(crossing->place);
}

/// Where a tip would be if this view showed it at the other's, and the other views had only guessed at it: they see it
/// from its end, where it lies within its head or may have followed a rod.
std::optional<Vec3> guessed_as(const Segment& own, const Vec3& other, std::size_t view,
                               std::span<const Camera> cameras) {
  constexpr double kNearMm = 10;
  constexpr double kEndOnSine = 0.5;
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    if (i != view && cameras[i].ray_to(own.tip).normalized().cross(own.direction()).norm() > kEndOnSine)
      return std::nullopt;
  }
  const Vec3 beam = cameras[view].ray_to(other).normalized();
  const Vec3 place = other + beam.dot(own.tip - other) * beam;
  return (place - own.tip).norm() < kNearMm ? std::optional(place) : std::nullopt;
}

double off_paths_mm(const ScrewBody& first, const ScrewBody& second) {
  return std::hypot(first.off_path_mm(), second.off_path_mm());
}

void add_pairings(const std::array<int, 2>& pair, const std::array<ScrewBody, 2>& bodies, std::size_t view,
                  std::span<const Camera> cameras, std::vector<Alternative>& all) {
  std::vector<std::array<Segment, 2>> axes{{bodies[0].axis(), bodies[1].axis()}};
  for (Vec3 Segment::*end : {&Segment::tip, &Segment::entry}) {
    const auto as_other = [&](int own) {
      const Vec3& other = axes[0][1 - own].*end;
      const std::optional<Vec3> seen = seen_as(axes[0][own].*end, other, view, cameras);
      return seen || end != &Segment::tip ? seen : guessed_as(axes[0][own], other, view, cameras);
    };
    const std::optional<Vec3> first = as_other(0);
    const std::optional<Vec3> second = as_other(1);
    for (std::size_t k = 0, count = axes.size(); first && second && k < count; ++k) {
      std::array<Segment, 2> exchanged = axes[k];
      exchanged[0].*end = *first;
      exchanged[1].*end = *second;
      axes.push_back(exchanged);
    }
  }
  const auto along = [&](const Segment& first, const Segment& second) {
    const auto moved = [](const ScrewBody& body, const Segment& axis) {
      return axis.entry == body.axis().entry ? body.with_tip(axis.tip) : body.with_axis(axis);
    };
    ScrewBodies both{moved(bodies[0], first), moved(bodies[1], second)};
    take_own_paths(both[0], both[1]);
    return Alternative{{pair[0], pair[1]}, both};
  };
  constexpr double kMeetingMm = 14;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const auto& [first, second] = axes[k];
    if (k > 0) all.push_back(along(first, second));
    const Alternative crossed = along({first.entry, second.tip}, {second.entry, first.tip});
    const bool do_meet = k == 0 && (first.tip - second.tip).norm() < kMeetingMm;
    if (do_meet || off_paths_mm(crossed.bodies[0], crossed.bodies[1]) < off_paths_mm(bodies[0], bodies[1]))
      all.push_back(crossed);
  }
}

}  // namespace

bool take_own_paths(ScrewBody& first, ScrewBody& second) {
  if (!first.is_expected() || !second.is_expected()) return false;
  const std::array both{first.in_place_of(second), second.in_place_of(first)};
  if (off_paths_mm(both[0], both[1]) >= off_paths_mm(first, second)) return false;
  std::tie(first, second) = std::tie(both[0], both[1]);
  return true;
}

std::vector<Alternative> other_pairings(std::span<const std::optional<ScrewBody>> bodies,
                                        std::span<const Camera> cameras) {
  std::vector<Alternative> all;
  for (int i = 0; i < std::ssize(bodies); ++i) {
    for (int k = 0; k < i && bodies[i]; ++k) {
      if (!bodies[k]) continue;
      // Exchanging them in all the other views gives the same two screws, under each other's names.
      const auto apart_in = [&](const Camera& camera) {
        const Vec3 middle = bodies[i]->axis().middle();
        return camera.ray_to(middle).normalized().cross(bodies[k]->axis().middle() - middle).norm();
      };
      const auto closest = std::ranges::min_element(cameras, {}, apart_in);
      add_pairings({i, k}, {*bodies[i], *bodies[k]}, closest - cameras.begin(), cameras, all);
    }
  }
  return all;
}

}  // namespace rayfit
