#include "core/registration/rivals.h"

#include "core/registration/search.h"
#include "core/registration/seeds.h"

namespace rayfit {
namespace {

constexpr double kReachPixels = 5;

Rigid reflection(const Vec3& centre, const Vec3& normal) {
  return motion_about(centre, Mat3(Mat3::Identity() - 2 * normal * normal.transpose()));
}

/// Planes in the volume that a bone may be nearly symmetric about: left to right, end to end, and along its length.
std::vector<Rigid> mirrors_of(const Shape& shape) {
  std::vector<Rigid> mirrors{reflection(shape.centroid, Vec3::UnitX()), reflection(shape.centroid, shape.axes.col(0))};
  for (int angle = 0; angle < 180; angle += 30) {
    mirrors.push_back(
        reflection(shape.centroid, rotation_from_vector(radians(angle) * shape.axes.col(0)) * shape.axes.col(1)));
  }
  return mirrors;
}

/// The mirror image that casts nearly the same shadow in the first view.
Rigid front_for_back(const Matcher& matcher, const Rigid& pose) {
  const Vec3 centre = pose * matcher.shape().centroid;
  return reflection(centre, (centre - matcher.views()[0].camera.source()).normalized()) * pose;
}

Candidates placed(const Workbench& bench, const std::vector<Rigid>& poses) {
  Candidates seeds = seeds_near(bench, poses, kReachPixels * bench.matcher.level(Matcher::kCoarsest).pixel_mm);
  const Candidates unmoved = score_poses(bench.matcher, {.level = Matcher::kCoarsest}, poses);
  seeds.insert(seeds.end(), unmoved.begin(), unmoved.end());
  return seeds;
}

}  // namespace

bool is_distinct(const Matcher& matcher, const Rigid& a, const Rigid& b) {
  constexpr double kMm = 2;
  constexpr double kDegrees = 4;
  return degrees_between(a, b) > kDegrees || shadow_distance(a, b, matcher.shape(), matcher.views()) >
                                                 std::max(kMm, matcher.level(Matcher::kJudging).pixel_mm);
}

Candidates probe_rivals(const Workbench& bench, const Rigid& pose) {
  const Run::Stage stage(bench.matcher.run(), "rivals");
  const Shape& shape = bench.matcher.shape();
  const auto turned = [&](int axis, double angle) {
    return pose * motion_about(shape.centroid, rotation_from_vector(radians(angle) * shape.axes.col(axis)));
  };
  std::vector<Rigid> poses{turned(1, 180), turned(2, 180), turned(0, 15), turned(0, -15)};
  for (int angle = 30; angle < 360; angle += 30) poses.push_back(turned(0, angle));
  if (bench.matcher.view_count() == 1) {
    for (const Rigid& mirror : mirrors_of(shape)) poses.push_back(front_for_back(bench.matcher, pose) * mirror);
  }
  for (Rigid& rival : poses) rival = bench.motion.constrain(rival);
  Candidates seeds = placed(bench, poses);

  // A scan would slide these straight back.
  poses.clear();
  for (const Vec3& direction : {Vec3(shape.axes.col(0)), Vec3(Vec3::UnitZ())}) {
    for (const double pixels : {-4.5, -2.5, 2.5, 4.5}) {
      const Vec3 shift = pixels * bench.matcher.level(Matcher::kCoarsest).pixel_mm * direction;
      poses.push_back(bench.motion.constrain(pose * Eigen::Translation3d(shift)));
    }
  }
  const Candidates shifted = score_poses(bench.matcher, {.level = Matcher::kCoarsest}, poses);
  seeds.insert(seeds.end(), shifted.begin(), shifted.end());
  return narrow(bench, {32, 6, 2}, std::move(seeds),
                [&](const Candidate& rival) { return is_distinct(bench.matcher, pose, rival.pose); });
}

double probe_mirror_image(const Workbench& bench, const Rigid& pose) {
  const Run::Stage stage(bench.matcher.run(), "rivals");
  std::vector<Rigid> poses;
  for (const Rigid& mirror : mirrors_of(bench.matcher.shape())) poses.push_back(pose * mirror);
  if (bench.matcher.view_count() == 1) poses.push_back(front_for_back(bench.matcher, pose));
  const Candidates best = narrow(bench, {12, 3, 1}, placed(bench, poses), [](const Candidate&) { return true; });
  return best.empty() ? 0 : best[0].value;
}

}  // namespace rayfit
