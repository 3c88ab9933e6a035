#include "core/search/rivals.h"

#include "core/search/match.h"
#include "core/search/search.h"
#include "core/search/seeds.h"

namespace rayfit {
namespace {

constexpr double kReachPixels = 5;
constexpr Survivors kRivalSurvivors{.coarsest = 32, .middle = 6, .judging = 2};
constexpr Survivors kOneViewRivalSurvivors{.coarsest = 48, .middle = 12, .judging = 4};
constexpr Survivors kMirrorSurvivors{.coarsest = 12, .middle = 3, .judging = 1};

bool sees_depth(const Evaluator& evaluator) { return evaluator.pyramid().has_parallax(); }

/// Planes in the volume that a bone may be nearly symmetric about: left to right, end to end, and along its length.
std::vector<Rigid> mirrors_of(const Shape& shape) {
  std::vector<Rigid> mirrors{reflection(shape.centroid, Vec3::UnitX()), reflection(shape.centroid, shape.axes.col(0))};
  for (int angle = 0; angle < 180; angle += 30) {
    mirrors.push_back(
        reflection(shape.centroid, rotation_from_vector(radians(angle) * shape.axes.col(0)) * shape.axes.col(1)));
  }
  return mirrors;
}

/// The mirror image that has nearly the same projection in the first view.
Rigid front_for_back(const Evaluator& evaluator, const Rigid& pose) {
  const Vec3 centre = pose * evaluator.shape().centroid;
  return reflection(centre, evaluator.views()[0].camera.ray_to(centre).normalized()) * pose;
}

/// Whether the other pose is this one seen front for back, and then mirrored in a plane of the object.
bool is_twin(const Evaluator& evaluator, const Rigid& pose, const Rigid& other) {
  constexpr double kWithinDegrees = 15;
  return (front_for_back(evaluator, pose).linear().transpose() * other.linear()).trace() >
         2 * std::cos(radians(kWithinDegrees)) - 1;
}

/// An implant's twins start all but at their optima, from which the coarser levels would lead them away.
Candidates twins_of(const SearchSpace& space, const Rigid& pose) {
  const Shape& shape = space.evaluator.shape();
  Population twins(space, {});
  for (int axis = 0; axis < (shape.mirror ? 1 : 3); ++axis) {
    twins.add({space.motion.constrain(front_for_back(space.evaluator, pose) *
                                      shape.mirror.value_or(reflection(shape.centroid, shape.axes.col(axis))))});
  }
  twins.optimise(kJudging, kStepsToConverge);
  return twins.candidates();
}

/// One view may be right while another has caught a neighbouring bone. Gives the best few places along each beam.
Candidates along_beams(const SearchSpace& space, const Rigid& pose) {
  constexpr int kSteps = 16;
  const Evaluator& evaluator = space.evaluator;
  if (!sees_depth(evaluator)) return {};
  const double step = 1.2 * evaluator.pixel_mm(kCoarsest);
  std::vector<Rigid> poses;
  for (const int view : widest_pair(evaluator.views())) {
    const Vec3 ray = evaluator.views()[view].camera.ray_to(pose * evaluator.shape().centroid).normalized();
    for (int k = -kSteps; k <= kSteps; ++k) {
      if (std::abs(k) > 1) poses.push_back(space.motion.constrain(Eigen::Translation3d(k * step * ray) * pose));
    }
  }
  const Candidates scored = score_poses(space.evaluator, kCoarsest, poses);
  Candidates best;
  for (const std::size_t index : best_distinct(scored, 4, 2 * step, evaluator.shape(), evaluator.views()))
    best.push_back(scored[index]);
  return best;
}

/// Each of `poses` where it is and where a scan puts it, and each of `unscanned` where it is.
Candidates seeds_of(const SearchSpace& space, std::vector<Rigid> poses, std::span<const Rigid> unscanned = {}) {
  Candidates seeds = seeds_near(space, poses, kReachPixels * space.evaluator.pixel_mm(kCoarsest), poses.size());
  poses.insert(poses.end(), unscanned.begin(), unscanned.end());
  std::ranges::copy(score_poses(space.evaluator, kCoarsest, poses), std::back_inserter(seeds));
  return seeds;
}

/// Whether the score rises all the way from a candidate on the judging level to the pose. It is then no rival, only an
/// optimisation that stopped short.
bool is_in_same_basin(Evaluator& evaluator, const Rigid& pose, const Candidate& candidate) {
  const Vec3& centroid = evaluator.shape().centroid;
  const Vec6 step = step_between(candidate.pose, evaluator.shape().alike(pose, candidate.pose), centroid);
  std::vector<Rigid> path;
  for (const double part : {0.0, 0.25, 0.5, 0.75})
    path.push_back(motion_about(candidate.pose * centroid, Vec6(part * step)) * candidate.pose);
  return std::ranges::is_sorted(evaluator.scores(kJudging, path), {}, &Score::value);
}

/// A rival on the same bone is often a ripple of the judging level, which the finest does not have. Returns its score
/// there over the pose's, or 0 if it ends at the pose.
double ratio_on_finest(const SearchSpace& space, const Rigid& pose, const Rigid& rival) {
  Population pair(space, {{pose}, {rival}});
  pair.optimise(kFinest, kStepsToConverge);
  const Candidates& ends = pair.candidates();
  return is_distinct(space.evaluator, pose, ends[1].pose) ? ends[1].value / std::max(ends[0].value, 1e-9) : 0;
}

}  // namespace

double distinct_mm(const Evaluator& evaluator) {
  constexpr double kMm = 2;
  return scaled_mm(kMm, evaluator.pixel_mm(kJudging));
}

bool is_distinct(const Evaluator& evaluator, const Rigid& a, const Rigid& b) {
  constexpr double kDegrees = 4;
  return degrees_between(a, evaluator.shape().alike(b, a)) > kDegrees ||
         projection_distance(a, b, evaluator.shape(), evaluator.views()) >
             std::max(distinct_mm(evaluator), evaluator.pixel_mm(kJudging));
}

Candidates probe_rivals(const SearchSpace& space, const Rigid& pose) {
  const ObjectLog::Stage stage(space.evaluator.log(), "rivals");
  const Shape& shape = space.evaluator.shape();
  const auto turned = [&](int axis, double angle) {
    return pose * motion_about(shape.centroid, rotation_from_vector(radians(angle) * shape.axes.col(axis)));
  };
  std::vector<Rigid> poses{turned(1, 180), turned(2, 180), turned(0, 15), turned(0, -15)};
  for (int angle = 30; angle < 360; angle += 30) poses.push_back(turned(0, angle));
  if (!sees_depth(space.evaluator)) {
    for (const Rigid& mirror : mirrors_of(shape)) poses.push_back(front_for_back(space.evaluator, pose) * mirror);
  }
  for (Rigid& rival : poses) rival = space.motion.constrain(rival);

  // A scan would slide these straight back.
  std::vector<Rigid> shifted;
  for (const Vec3& direction : {Vec3(shape.axes.col(0)), Vec3(Vec3::UnitZ())}) {
    for (const double pixels : {-4.5, -2.5, 2.5, 4.5}) {
      const Vec3 shift = pixels * space.evaluator.pixel_mm(kCoarsest) * direction;
      shifted.push_back(space.motion.constrain(pose * Eigen::Translation3d(shift)));
    }
  }
  Candidates seeds = seeds_of(space, poses, shifted);
  std::ranges::copy(along_beams(space, pose), std::back_inserter(seeds));
  const auto is_rival = [&](const Candidate& rival) { return is_distinct(space.evaluator, pose, rival.pose); };
  Candidates rivals =
      narrow(space, !sees_depth(space.evaluator) ? kOneViewRivalSurvivors : kRivalSurvivors, seeds, is_rival);
  if (sees_depth(space.evaluator) || space.evaluator.pyramid().model().volume().material != Material::metal)
    return rivals;
  std::ranges::copy_if(twins_of(space, pose), std::back_inserter(rivals), is_rival);
  sort_best_first(rivals);
  return rivals;
}

Candidate probe_mirror_image(const SearchSpace& space, const Rigid& pose) {
  const ObjectLog::Stage stage(space.evaluator.log(), "rivals");
  std::vector<Rigid> poses;
  for (const Rigid& mirror : mirrors_of(space.evaluator.shape())) poses.push_back(pose * mirror);
  if (sees_depth(space.evaluator)) return narrow(space, kMirrorSurvivors, seeds_of(space, poses))[0];
  // This one starts all but at its optimum, from which the coarser levels would lead it away.
  Population finalists(space, narrow(space, kMirrorSurvivors, seeds_of(space, poses)));
  finalists.add({front_for_back(space.evaluator, pose)});
  finalists.optimise(kJudging, kStepsToConverge);
  return std::ranges::max(finalists.candidates(), {}, &Candidate::value);
}

Rival as_rival(const Candidate& candidate, const Rigid& pose, const Evidence& evidence, const Shape& shape) {
  const Rigid other = shape.alike(candidate.pose, pose);
  return {other, candidate.value / std::max(evidence.value(), 1e-9), mean_distance(pose, other, shape.points),
          degrees_between(pose, other)};
}

void weigh_rivals(const SearchSpace& space, const Rigid& pose, Candidates contenders, Evidence& evidence) {
  constexpr double kNearbyPixels = 12;  // of the finest level, which reaches twice as far beyond the pose
  constexpr double kWorthReporting = 0.6;
  constexpr double kNearlyFlat = 0.93;
  constexpr std::size_t kMostReported = 5;
  Evaluator& evaluator = space.evaluator;
  const ObjectLog::Stage stage(evaluator.log(), "rivals");
  sort_best_first(contenders);
  evidence.rivals.clear();
  evidence.rival_ratio = 0;
  for (const Candidate& contender : contenders) {
    const auto is_new = [&](const Rival& known) {
      return is_distinct(evaluator, known.world_from_volume, contender.pose);
    };
    if (!is_distinct(evaluator, pose, contender.pose) || !std::ranges::all_of(evidence.rivals, is_new)) continue;
    Rival rival = as_rival(contender, pose, evidence, evaluator.shape());
    rival.is_twin = evidence.is_metal && !evidence.has_parallax && is_twin(evaluator, pose, contender.pose);
    const double ratio = rival.relative_score;
    if (ratio > kWorthReporting && ratio < kNearlyFlat && is_in_same_basin(evaluator, pose, contender)) continue;
    if (is_in_contention(ratio) && is_promising(evidence) && !evidence.is_metal &&
        projection_distance(pose, contender.pose, evaluator.shape(), evaluator.views()) <
            kNearbyPixels * evaluator.pixel_mm(kFinest))
      rival.relative_score = ratio_on_finest(space, pose, contender.pose);
    rival.is_ruled_out = space.prior != nullptr && space.prior->rules_out(pose, contender.pose, ratio);
    if (!rival.is_ruled_out) evidence.rival_ratio = std::max(evidence.rival_ratio, rival.relative_score);
    const bool is_full = evidence.rivals.size() == kMostReported;
    if (!rival.is_ruled_out && (ratio < kWorthReporting || is_full)) break;
    if (rival.relative_score >= kWorthReporting && !is_full) evidence.rivals.push_back(rival);
  }
  std::ranges::stable_sort(evidence.rivals, std::greater{}, &Rival::relative_score);
}

}  // namespace rayfit
