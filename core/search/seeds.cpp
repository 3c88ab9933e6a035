#include "core/search/seeds.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// The angle of turn at which a scan still finds a bone that is `length_mm` across, in radians.
double spacing_for(const Pyramid& pyramid, double length_mm) {
  const Camera& camera = pyramid.camera(kCoarsest, 0);
  const double across = std::min(length_mm / pyramid.pixel_mm(kCoarsest), 0.5 * (camera.width() + camera.height()));
  constexpr double kPixelsApart = 7;  // between neighbours, of one end of the bone as seen from the other
  return std::clamp(kPixelsApart / across, radians(8), radians(25));
}

double scan_spacing(const Pyramid& pyramid) { return spacing_for(pyramid, pyramid.model().shape().lengths[0]); }
int direction_count(const Pyramid& pyramid) { return static_cast<int>(4 * kPi / std::pow(scan_spacing(pyramid), 2)); }
/// A thin bone needs few.
int roll_count(const Pyramid& pyramid) {
  return static_cast<int>(2 * kPi / spacing_for(pyramid, pyramid.model().shape().lengths[1]));
}

/// Directions of the long axis on a Fibonacci spiral, each with its rolls.
std::vector<Mat3> all_orientations(const Pyramid& pyramid, const Mat3& offset, bool is_sparse) {
  const double wider = is_sparse ? 1.35 : 1;
  const int directions = static_cast<int>(direction_count(pyramid) / (wider * wider));
  const int rolls = static_cast<int>(roll_count(pyramid) / wider);
  const Mat3& axes = pyramid.model().shape().axes;
  Mat3 z_from_axis;
  z_from_axis << axes.col(1).transpose(), axes.col(0).cross(axes.col(1)).transpose(), axes.col(0).transpose();
  std::vector<Mat3> rotations(static_cast<std::size_t>(directions) * rolls);
  parallel_for(directions, 16, [&](int i) {
    const Mat3 aim = offset * rotation_from_angles(
                                  {0, degrees(std::acos(1 - (2.0 * i + 1) / directions)), 360 * std::numbers::phi * i});
    for (int k = 0; k < rolls; ++k) {
      rotations[i * rolls + k] =
          aim * rotation_from_vector(2 * kPi * (k + std::numbers::sqrt2 * i) / rolls * Vec3::UnitZ()) * z_from_axis;
    }
  });
  return rotations;
}

/// A body lies along the table for its CT as it does for a slot scanner, so one of the voxels' axes runs nearly the way
/// that the source travels.
std::vector<Mat3> lying_orientations(const Pyramid& pyramid, Random& random) {
  constexpr int kRolls = 45;
  constexpr int kTilts = 7;  // one in the middle, and a ring
  constexpr double kTiltDegrees = 9;
  const Camera& camera = pyramid.views()[0].camera;
  const Vec3 table = rotation_from_vector(radians(2) * random_normal_vector(random)) *
                     camera.pixel_steps(1).col(camera.travel_axis()).normalized();
  std::vector<Mat3> rotations;
  for (int end = 0; end < 6; ++end) {
    const Vec3 axis =
        (end < 3 ? 1 : -1) * pyramid.model().volume().volume_from_voxel.linear().col(end % 3).normalized();
    for (int tilt = 0; tilt < kTilts; ++tilt) {
      const Vec3 about = rotation_from_vector(2 * kPi * tilt / (kTilts - 1) * table) * table.unitOrthogonal();
      const Vec3 aim = rotation_from_vector(radians(tilt == 0 ? 0 : kTiltDegrees) * about) * table;
      const auto frame_of = [](const Vec3& z) {
        return (Mat3() << z.unitOrthogonal(), z.cross(z.unitOrthogonal()), z).finished();
      };
      const double phase = random_between(0, 1, random);
      for (int roll = 0; roll < kRolls; ++roll)
        rotations.emplace_back(rotation_from_vector(2 * kPi * (roll + phase) / kRolls * aim) * frame_of(aim) *
                               frame_of(axis).transpose());
    }
  }
  return rotations;
}

/// Points of the bone to put in the field: the centroid, or a row of them if one stencil cannot hold the bone.
std::vector<Vec3> anchors_of(const Pyramid& pyramid) {
  const Shape& shape = pyramid.model().shape();
  const double stencil_mm = kPatch * kMaxStencilPatches * pyramid.pixel_mm(kCoarsest);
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

/// Swings a pose about the source until its anchor lies on a ray. The projection moves, but keeps its look.
Rigid swung_onto(const Rigid& pose, const Vec3& anchor, const Camera& camera, const SightLine& line) {
  const Vec3 from = camera.ray_to(pose * anchor);
  const Vec3 source = pose * anchor - from;
  const Vec3 axis = from.normalized().cross(line.direction);
  const Vec3 turn = axis.norm() < 1e-12
                        ? axis
                        : Vec3(axis.normalized() * std::atan2(axis.norm(), from.normalized().dot(line.direction)));
  return motion_about(source, rotation_from_vector(turn), line.source - source) * pose;
}

/// Orientations with what a scan saw of them.
struct Scanned {
  std::span<const Rigid> poses;
  Vec3 anchor;
  std::vector<std::vector<Detection>> detections;  ///< by view, then by pose
};

/// A pose with its anchor on, or nearest to, the rays on which the views saw it. Its value is what it may score there.
Candidate triangulated(const Evaluator& evaluator, const Scanned& scanned, std::size_t index) {
  const std::span<const View> views = evaluator.views();
  const Rigid& pose = scanned.poses[index];
  if (views.size() == 1) {
    const Detection& seen = scanned.detections[0][index];
    return {swung_onto(pose, scanned.anchor, views[0].camera, seen), seen.value};
  }
  constexpr double kStay = 1e-3;  // holds the depth where the rays are all but parallel
  const Vec3 drawn_at = pose * scanned.anchor;
  Mat3 normal = kStay * Mat3::Identity();
  Vec3 pull = Vec3::Zero();
  for (std::size_t view = 0; view < views.size(); ++view) {
    const Vec3& direction = scanned.detections[view][index].direction;
    const Mat3 across = Mat3::Identity() - direction * direction.transpose();
    normal += across;
    pull += across * (scanned.detections[view][index].source - drawn_at);
  }
  const Vec3 shift = normal.inverse() * pull;
  double value = 0;
  for (std::size_t view = 0; view < views.size(); ++view) {
    const Detection& seen = scanned.detections[view][index];
    const double miss = seen.offset_of(drawn_at + shift).norm();
    value += seen.value / (1 + std::pow(miss / evaluator.pixel_mm(kCoarsest), 2));
  }
  return {Eigen::Translation3d(shift) * pose, value};
}

/// Adds the most promising of the poses at their triangulated places.
void add_triangulated(const SearchSpace& space, const Scanned& scanned, std::size_t wanted, std::vector<Rigid>& poses) {
  constexpr std::size_t kScoredForEachWanted = 4;
  std::vector<double> values(scanned.poses.size());
  parallel_for(static_cast<int>(values.size()), 256,
               [&](int i) { values[i] = triangulated(space.evaluator, scanned, i).value; });
  const std::vector<std::size_t> best = highest_first(values, kScoredForEachWanted * wanted);
  const std::size_t first = poses.size();
  poses.resize(first + best.size());
  parallel_for(static_cast<int>(best.size()), 256, [&](int i) {
    poses[first + i] = space.motion.constrain(triangulated(space.evaluator, scanned, best[i]).pose);
  });
}

/// One view may be misled where another is not. Takes a view's best detections, and lets another view pick the depth.
Candidates sweep_depths(const SearchSpace& space, const Scanned& scanned, std::optional<double> reach_mm) {
  Evaluator& evaluator = space.evaluator;
  const double step = 1.2 * evaluator.pixel_mm(kCoarsest);
  std::vector<Probe> swept;
  std::vector<std::size_t> firsts;
  const std::array<int, 2> pair = widest_pair(evaluator.views());
  for (const auto [view, next] : {pair, {pair[1], pair[0]}}) {
    const Camera& other = evaluator.pyramid().camera(kCoarsest, next);
    const double half_field = 0.6 * evaluator.pixel_mm(kCoarsest) * std::max(other.width(), other.height());
    const int steps = static_cast<int>(std::min(reach_mm.value_or(half_field), half_field) / step);
    const std::vector<Detection>& detections = scanned.detections[view];
    std::vector<double> values(detections.size());
    std::ranges::transform(detections, values.begin(), &Detection::value);
    const std::size_t count = 1 + static_cast<std::size_t>(2 * std::sqrt(values.size()));
    swept.reserve(count * (2 * steps + 1) * pair.size());
    for (const std::size_t i : highest_first(values, count)) {
      const Rigid seen = swung_onto(scanned.poses[i], scanned.anchor, evaluator.views()[view].camera, detections[i]);
      firsts.push_back(swept.size());
      for (int k = -steps; k <= steps; ++k) {
        Rigid& pose = swept.emplace_back(Probe{seen, next}).pose;
        pose.translation() += k * step * detections[i].direction;
        pose = space.motion.constrain(pose);
      }
    }
  }
  firsts.push_back(swept.size());
  const std::vector<Score> scores = evaluator.scores(kCoarsest, swept);
  Candidates best;
  for (std::size_t i = 0; i + 1 < firsts.size(); ++i) {
    const auto own = std::span(scores).subspan(firsts[i], firsts[i + 1] - firsts[i]);
    best.push_back({swept[firsts[i] + (std::ranges::max_element(own, {}, &Score::value) - own.begin())].pose});
  }
  return best;
}

Candidates place_poses(const SearchSpace& space, std::span<const Rigid> poses, const Vec3& anchor,
                       std::optional<double> reach_mm, std::size_t wanted) {
  const Scanned scanned{poses, anchor, space.evaluator.scan(poses, anchor, reach_mm)};
  std::vector<Rigid> placed;
  add_triangulated(space, scanned, wanted, placed);
  if (space.evaluator.view_count() > 1) {
    for (const Candidate& swept : sweep_depths(space, scanned, reach_mm)) placed.push_back(swept.pose);
  }
  return score_poses(space.evaluator, kCoarsest, placed);
}

/// Places for the anchor. Where no second view fixes the depth, each is a step in magnification from the last.
std::vector<Vec3> places_to_try(const Pyramid& pyramid, bool is_sparse = false) {
  const std::vector<View>& views = pyramid.views();
  const double magnification_step = is_sparse ? 1.4 : pyramid.seeks_faint_bone() ? 1.15 : 1.2;
  if (const std::optional<Vec3> crossing = where_views_cross(views)) return {*crossing};
  const View& view = views[0];
  const double ratio = view.depth.farthest / view.depth.nearest;
  const int count = std::max(1, static_cast<int>(std::ceil(std::log(ratio) / std::log(magnification_step))));
  std::vector<Vec3> places(count);
  for (int i = 0; i < count; ++i) {
    const double depth = view.depth.nearest * std::pow(ratio, (i + 0.5) / count);
    places[i] = view.camera.point_at(view.camera.middle(), depth);
  }
  return places;
}

}  // namespace

double patches_to_scan_everywhere(const Pyramid& pyramid) {
  const Vec3 patches = (pyramid.model().shape().lengths / (kPatch * pyramid.pixel_mm(kCoarsest))).array() + 1;
  double shifts = 0;
  for (int view = 0; view < std::ssize(pyramid.views()); ++view)
    shifts += pyramid.camera(kCoarsest, view).width() * pyramid.camera(kCoarsest, view).height();
  const std::size_t places = anchors_of(pyramid).size() * places_to_try(pyramid).size();
  return static_cast<double>(places) * direction_count(pyramid) * roll_count(pyramid) * shifts * patches[0] *
         patches[1];
}

std::vector<Rigid> turned_poses(const SearchSpace& space, const Rigid& pose, const Neighbourhood& neighbourhood) {
  std::vector<Rigid> poses{pose};
  if (!space.motion.turns()) return poses;
  const double reach = radians(neighbourhood.turn_degrees);
  const double spacing = neighbourhood.spacing_degrees ? radians(*neighbourhood.spacing_degrees)
                                                       : 0.8 * scan_spacing(space.evaluator.pyramid());
  // A body-centred cubic lattice covers space with the fewest points. Its cell holds two.
  const double half_cell = spacing * std::cbrt(2.0) / 2;
  const int most = static_cast<int>(reach / half_cell);
  const Mat3 axes = random_rotation(space.random);
  const Vec3 centre = pose * space.evaluator.shape().centroid;
  for (int z = -most; z <= most; ++z) {
    for (int y = -most; y <= most; ++y) {
      for (int x = -most; x <= most; ++x) {
        const Vec3 turn = half_cell * Vec3(x, y, z);
        if ((x - y) % 2 != 0 || (x - z) % 2 != 0 || turn.norm() > reach || turn.isZero()) continue;
        poses.push_back(space.motion.constrain(motion_about(centre, rotation_from_vector(axes * turn)) * pose));
      }
    }
  }
  return poses;
}

Candidates seeds_near(const SearchSpace& space, std::span<const Rigid> poses, double reach_mm, std::size_t wanted) {
  return place_poses(space, poses, space.motion.chart(poses[0], space.evaluator.views()).pivot, reach_mm, wanted);
}

Candidates seeds_everywhere(const SearchSpace& space, std::size_t wanted, const SearchStage& stage) {
  const Pyramid& pyramid = space.evaluator.pyramid();
  std::vector<Mat3> rotations = stage.lies_along_travel
                                    ? lying_orientations(pyramid, space.random)
                                    : all_orientations(pyramid, random_rotation(space.random), stage.is_sparse);
  if (stage.tries_mirror_images)
    std::ranges::copy(all_orientations(pyramid, -random_rotation(space.random), stage.is_sparse),
                      std::back_inserter(rotations));
  const std::vector<Vec3> anchors = anchors_of(pyramid);
  const std::vector<Vec3> places = places_to_try(pyramid, stage.is_sparse);
  const std::size_t wanted_of_each = std::max(wanted / 3, wanted / (anchors.size() * places.size()));
  Candidates seeds;
  std::vector<Rigid> poses(rotations.size());
  for (const Vec3& anchor : anchors) {
    for (const Vec3& place : places) {
      parallel_for(static_cast<int>(poses.size()), 1024, [&](int i) {
        poses[i] = space.motion.constrain(motion_about(anchor, rotations[i], place - anchor));
      });
      const Candidates placed = place_poses(space, poses, anchor, std::nullopt, wanted_of_each);
      seeds.insert(seeds.end(), placed.begin(), placed.end());
    }
  }
  return seeds;
}

}  // namespace rayfit
