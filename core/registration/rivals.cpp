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

/// One view may be right while another has caught a neighbouring bone. Gives the best few places along each beam.
Candidates along_beams(const Workbench& bench, const Rigid& pose) {
  constexpr int kSteps = 16;
  const Matcher& matcher = bench.matcher;
  if (matcher.view_count() == 1) return {};
  const double step = 1.2 * matcher.level(Matcher::kCoarsest).pixel_mm;
  std::vector<Rigid> poses;
  for (const View& view : matcher.views()) {
    const Vec3 ray = (pose * matcher.shape().centroid - view.camera.source()).normalized();
    for (int k = -kSteps; k <= kSteps; ++k) {
      if (std::abs(k) > 1) poses.push_back(bench.motion.constrain(Eigen::Translation3d(k * step * ray) * pose));
    }
  }
  return best_distinct(score_poses(bench.matcher, {.level = Matcher::kCoarsest}, poses), 4, 2 * step, matcher);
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

bool is_on_same_hill(Matcher& matcher, const Rigid& pose, const Candidate& candidate) {
  const Vec3& centroid = matcher.shape().centroid;
  const Vec6 step = step_between(candidate.pose, pose, centroid);
  std::vector<Rigid> path;
  for (const double part : {0.0, 0.25, 0.5, 0.75})
    path.push_back(motion_about(candidate.pose * centroid, Vec6(part * step)) * candidate.pose);
  return std::ranges::is_sorted(matcher.totals({.level = Matcher::kJudging}, path), {}, &Score::value);
}

Candidates probe_rivals(const Workbench& bench, const Rigid& pose, bool brief) {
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
  const Candidates deeper = along_beams(bench, pose);
  seeds.insert(seeds.end(), deeper.begin(), deeper.end());
  const Funnel whole = bench.matcher.view_count() == 1 ? Funnel{48, 12, 4} : Funnel{32, 6, 2};
  return narrow(bench, brief ? Funnel{6, 2, 1} : whole, std::move(seeds),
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
