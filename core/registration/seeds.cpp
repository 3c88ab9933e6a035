#include "core/registration/seeds.h"

#include <algorithm>
#include <cmath>

namespace rayfit {
namespace {

/// The angle of turn at which a scan still finds a bone that is `length_mm` across, in radians.
double spacing_for(const Matcher& matcher, double length_mm) {
  const Level& level = matcher.level(Matcher::kCoarsest);
  const Camera& camera = level.views[0].camera;
  const double across = std::min(length_mm / level.pixel_mm, 0.5 * (camera.width() + camera.height()));
  constexpr double kPixelsApart = 7;  // between neighbours, of one end of the bone as seen from the other
  return std::clamp(kPixelsApart / across, radians(8), radians(25));
}

/// Directions of the long axis on a Fibonacci spiral, each with its rolls. A thin bone needs few of those.
std::vector<Mat3> all_orientations(const Matcher& matcher, const Mat3& offset) {
  const int directions = static_cast<int>(4 * kPi / std::pow(scan_spacing(matcher), 2));
  const int rolls = static_cast<int>(2 * kPi / spacing_for(matcher, matcher.shape().lengths[1]));
  const Mat3& axes = matcher.shape().axes;
  Mat3 z_from_axis;
  z_from_axis << axes.col(1).transpose(), axes.col(0).cross(axes.col(1)).transpose(), axes.col(0).transpose();
  std::vector<Mat3> rotations;
  for (int i = 0; i < directions; ++i) {
    const Mat3 aim = offset * rotation_from_angles(
                                  {0, degrees(std::acos(1 - (2.0 * i + 1) / directions)), 360 * std::numbers::phi * i});
    for (int k = 0; k < rolls; ++k) {
      rotations.emplace_back(aim * rotation_from_angles({0, 0, 360 * (k + std::numbers::sqrt2 * i) / rolls}) *
                             z_from_axis);
    }
  }
  return rotations;
}

/// Points of the bone to put in the field: the centroid, or a row of them if one stencil cannot hold the bone.
std::vector<Vec3> anchors_of(const Matcher& matcher) {
  const Shape& shape = matcher.shape();
  const double stencil_mm = kPatch * kMaxStencilPatches * matcher.level(Matcher::kCoarsest).pixel_mm;
  std::vector<Vec3> anchors{shape.centroid};
  for (int axis = 0; axis < 3; ++axis) {
    const int count = std::clamp(static_cast<int>(std::lround(shape.lengths[axis] / (0.6 * stencil_mm))), 1, 6);
    std::vector<Vec3> spread;
    for (const Vec3& anchor : anchors) {
      for (int i = 0; i < count; ++i) {
        spread.emplace_back(anchor + ((i + 0.5) / count - 0.5) * shape.lengths[axis] * shape.axes.col(axis));
      }
    }
    anchors = spread;
  }
  return anchors;
}

/// Swings a pose about the source until its anchor lies on a ray. The shadow moves, but keeps its look.
Rigid swung_onto(const Rigid& pose, const Vec3& anchor, const Camera& camera, const Vec3& direction) {
  const Vec3 from = (pose * anchor - camera.source()).normalized();
  const Vec3 axis = from.cross(direction);
  const Vec3 turn = axis.norm() < 1e-12 ? axis : Vec3(axis.normalized() * std::atan2(axis.norm(), from.dot(direction)));
  return motion_about(camera.source(), rotation_from_vector(turn)) * pose;
}

/// The pose shifted so that its anchor lies nearest to the rays on which the views saw it.
Rigid shifted_onto(const Rigid& pose, const Vec3& anchor, std::span<const View> views,
                   const std::vector<std::vector<Sighting>>& sightings, std::size_t index) {
  constexpr double kStay = 1e-3;  // holds the depth where the rays are all but parallel
  Mat3 normal = kStay * Mat3::Identity();
  Vec3 pull = Vec3::Zero();
  for (std::size_t view = 0; view < views.size(); ++view) {
    const Vec3& direction = sightings[view][index].direction;
    const Mat3 across = Mat3::Identity() - direction * direction.transpose();
    normal += across;
    pull += across * (views[view].camera.source() - pose * anchor);
  }
  return Eigen::Translation3d(normal.inverse() * pull) * pose;
}

/// One view may be misled where another is not. Takes a view's best sightings, and lets the others pick the depth.
Candidates sweep_depths(const Workbench& bench, const Query& query, int view, std::span<const Rigid> poses,
                        const Vec3& anchor, const std::vector<Sighting>& sightings, double reach_mm) {
  Matcher& matcher = bench.matcher;
  const Camera& camera = matcher.views()[view].camera;
  Candidates seen(poses.size());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    seen[i] = {swung_onto(poses[i], anchor, camera, sightings[i].direction), sightings[i].value};
  }
  sort_best_first(seen);
  seen.resize(std::min<std::size_t>(seen.size(), 1 + static_cast<std::size_t>(2 * std::sqrt(seen.size()))));

  const double step = 1.2 * matcher.level(Matcher::kCoarsest).pixel_mm;
  const int steps = static_cast<int>(reach_mm / step);
  std::vector<Rigid> swept;
  for (const Candidate& candidate : seen) {
    const Vec3 ray = (candidate.pose * anchor - camera.source()).normalized();
    for (int k = -steps; k <= steps; ++k) {
      swept.push_back(bench.motion.constrain(Eigen::Translation3d(k * step * ray) * candidate.pose));
    }
  }
  const Candidates scored = score_poses(matcher, query, swept);
  const std::size_t each = 2 * steps + 1;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    seen[i] = std::ranges::max(std::span(scored).subspan(i * each, each), {}, &Candidate::value);
  }
  return seen;
}

Candidates place_poses(const Workbench& bench, std::span<const Rigid> poses, const Vec3& anchor,
                       std::optional<double> reach_mm) {
  Matcher& matcher = bench.matcher;
  const Query query{.level = Matcher::kCoarsest};
  std::vector<std::vector<Sighting>> sightings(matcher.view_count());
  for (int view = 0; view < matcher.view_count(); ++view) {
    sightings[view] = matcher.scan(view, poses, anchor, reach_mm);
  }
  std::vector<Rigid> placed(poses.size());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    placed[i] = bench.motion.constrain(
        matcher.view_count() == 1 ? swung_onto(poses[i], anchor, matcher.views()[0].camera, sightings[0][i].direction)
                                  : shifted_onto(poses[i], anchor, matcher.views(), sightings, i));
  }
  Candidates seeds = score_poses(matcher, query, placed);
  if (matcher.view_count() == 1) return seeds;

  const Level& level = matcher.level(Matcher::kCoarsest);
  for (int view = 0; view < matcher.view_count(); ++view) {
    const Camera& other = level.views[(view + 1) % matcher.view_count()].camera;
    const double half_field = 0.6 * level.pixel_mm * std::max(other.width(), other.height());
    const Candidates swept = sweep_depths(bench, query, view, poses, anchor, sightings[view],
                                          std::min(reach_mm.value_or(half_field), half_field));
    seeds.insert(seeds.end(), swept.begin(), swept.end());
  }
  return seeds;
}

std::optional<Vec3> crossing_of(std::span<const View> views) {
  std::vector<Camera> cameras;
  for (const View& view : views) cameras.push_back(view.camera);
  return where_views_cross(cameras);
}

/// Places for the anchor. Where no second view fixes the depth, each is a step in magnification from the last.
std::vector<Vec3> places_to_try(const Matcher& matcher) {
  const std::vector<View>& views = matcher.views();
  const double magnification_step = matcher.seeks_faint_bone() ? 1.15 : 1.2;
  if (const std::optional<Vec3> crossing = crossing_of(views)) return {*crossing};
  const View& view = views[0];
  const double ratio = view.depth.farthest / view.depth.nearest;
  const int count = std::max(1, static_cast<int>(std::ceil(std::log(ratio) / std::log(magnification_step))));
  std::vector<Vec3> places(count);
  for (int i = 0; i < count; ++i) {
    const double depth = view.depth.nearest * std::pow(ratio, (i + 0.5) / count);
    places[i] = view.camera.source() + depth * view.camera.ray(view.camera.middle());
  }
  return places;
}

}  // namespace

double scan_spacing(const Matcher& matcher) { return spacing_for(matcher, matcher.shape().lengths[0]); }

double patches_to_scan_everywhere(const Matcher& matcher) {
  const Level& level = matcher.level(Matcher::kCoarsest);
  const Vec3 patches = (matcher.shape().lengths / (kPatch * level.pixel_mm)).array() + 1;
  double shifts = 0;
  for (const LevelView& view : level.views) shifts += view.camera.width() * view.camera.height();
  const std::size_t poses =
      all_orientations(matcher, Mat3::Identity()).size() * anchors_of(matcher).size() * places_to_try(matcher).size();
  return static_cast<double>(poses) * shifts * patches[0] * patches[1];
}

std::vector<Rigid> turned_poses(const Workbench& bench, const Rigid& pose, double reach, double spacing) {
  std::vector<Rigid> poses{pose};
  if (!bench.motion.turns()) return poses;
  // A body-centred cubic lattice covers space with the fewest points. Its cell holds two.
  const double half_cell = spacing * std::cbrt(2.0) / 2;
  const int most = static_cast<int>(reach / half_cell);
  const Mat3 axes = random_rotation(bench.random);
  const Vec3 centre = pose * bench.matcher.shape().centroid;
  for (int z = -most; z <= most; ++z) {
    for (int y = -most; y <= most; ++y) {
      for (int x = -most; x <= most; ++x) {
        const Vec3 turn = half_cell * Vec3(x, y, z);
        if ((x - y) % 2 != 0 || (x - z) % 2 != 0 || turn.norm() > reach || turn.isZero()) continue;
        poses.push_back(bench.motion.constrain(motion_about(centre, rotation_from_vector(axes * turn)) * pose));
      }
    }
  }
  return poses;
}

Candidates seeds_near(const Workbench& bench, std::span<const Rigid> poses, double reach_mm) {
  const Vec3 anchor = bench.motion.chart(poses[0], bench.matcher.views()).pivot;
  return place_poses(bench, poses, anchor, reach_mm);
}

Candidates seeds_everywhere(const Workbench& bench) {
  const std::vector<Mat3> rotations = all_orientations(bench.matcher, random_rotation(bench.random));
  Candidates seeds;
  std::vector<Rigid> poses(rotations.size());
  for (const Vec3& anchor : anchors_of(bench.matcher)) {
    for (const Vec3& place : places_to_try(bench.matcher)) {
      for (std::size_t i = 0; i < poses.size(); ++i) {
        poses[i] = bench.motion.constrain(motion_about(anchor, rotations[i], place - anchor));
      }
      const Candidates placed = place_poses(bench, poses, anchor, std::nullopt);
      seeds.insert(seeds.end(), placed.begin(), placed.end());
    }
  }
  return seeds;
}

Vec3 expected_place(std::span<const View> views) {
  const View& view = views[0];
  const double depth = std::sqrt(view.depth.nearest * view.depth.farthest);
  return crossing_of(views).value_or(view.camera.source() + depth * view.camera.ray(view.camera.middle()));
}

}  // namespace rayfit
