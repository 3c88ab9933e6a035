#include "core/registration/bending.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/objective/bend_block.h"
#include "core/registration/inspection.h"
#include "core/registration/points.h"
#include "core/search/climb.h"
#include "core/verdict/verdict.h"

namespace rayfit {
namespace {

constexpr std::size_t kLeastBone = 24;
constexpr int kParts = 16;

std::vector<Vec3> bone_in_view(const Evaluator& evaluator, const Rigid& pose, bool in_all) {
  const auto is_shown = [&](const Vec3& point) {
    const auto shown =
        std::ranges::count_if(evaluator.views(), [&](const View& view) { return view.camera.sees(pose * point); });
    return shown >= (in_all ? std::min(2, evaluator.view_count()) : 1);
  };
  const Shape& shape = evaluator.shape();
  std::vector<Vec3> bone;
  std::ranges::copy_if(shape.points, std::back_inserter(bone), is_shown);
  if (bone.size() >= 2 * kLeastBone) return bone;
  bone.clear();
  std::ranges::copy_if(shape.many_points, std::back_inserter(bone), is_shown);
  bone.resize(std::min(bone.size(), shape.points.size()));
  return bone;
}

/// A problem of one bend, and that block.
struct Bending {
  Bending(Evaluator& evaluator, const Rigid& pose, std::span<const Vec3> bone, int nodes, int tiles_across,
          TiledProblem::Bends is_deformable = TiledProblem::Bends::curved)
      : problem({&evaluator}, {pose}, blocks_of(bone, nodes, block), tiles_across, is_deformable) {}

  static ParameterBlocks blocks_of(std::span<const Vec3> bone, int nodes, DeformationBlock*& block) {
    auto made = std::make_unique<DeformationBlock>(0, bone, nodes);
    block = made.get();
    ParameterBlocks blocks;
    blocks.push_back(std::move(made));
    return blocks;
  }

  [[nodiscard]] Deformation bend_at(const Vector& parameters) const {
    return problem.placement(parameters).is_deformable[0];
  }

  void set_stiffness(double stiffness) {
    block->set_stiffness(stiffness);
    problem.gather_priors();
  }

  DeformationBlock* block;
  TiledProblem problem;
};

/// Each part is the bone nearest to one node. A view that shows little of a part has no say on it.
std::vector<PartMatch> match_by_part(std::span<const TiledProblem::TileMatch> tiles, const Eigen::Matrix3Xd& nodes,
                                     int views) {
  constexpr double kLeastPatches = 10;
  std::vector<Score> wholes(views);
  std::vector<std::vector<Score>> parts(nodes.cols(), wholes);
  for (const TiledProblem::TileMatch& tile : tiles) {
    Eigen::Index nearest = 0;
    (nodes.colwise() - tile.place).colwise().squaredNorm().minCoeff(&nearest);
    add_score(parts[nearest][tile.view], tile.score, 1);
    add_score(wholes[tile.view], tile.score, 1);
  }
  std::vector<PartMatch> matches;
  for (int k = 0; k < nodes.cols(); ++k) {
    PartMatch match{nodes.col(k), -HUGE_VAL};
    for (int view = 0; view < views; ++view) {
      if (parts[k][view].support < kLeastPatches) continue;
      match.relative_match = std::max<double>(match.relative_match, share(parts[k][view]) / share(wholes[view]));
      match.expected_significance =
          std::hypot(match.expected_significance,
                     significance_of(wholes[view]) * std::sqrt(parts[k][view].support / wholes[view].support));
    }
    if (match.expected_significance > 0) matches.push_back(match);
  }

  return matches;
}

/// How a bend moves a point of the volume, leaving out what the views cannot see.
Vec3 seen_move(const Deformation& deformation, const Evaluator& evaluator, const Rigid& pose, const Vec3& point) {
  Vec3 move = -deformation.displacement(point);
  if (where_views_cross(evaluator.views())) return move;
  const Vec3 unseen = (point - pose.inverse() * evaluator.views()[0].camera.source()).normalized();
  return move - move.dot(unseen) * unseen;
}

bool is_missing(const PartMatch& part) { return is_unmatched(part.relative_match, part.expected_significance); }

const PartMatch& part_at(const NonRigidResidual& non_rigid, const Vec3& place) {
  return *std::ranges::min_element(non_rigid.parts, {},
                                   [&](const PartMatch& part) { return (part.place - place).norm(); });
}

void add_parts(std::vector<PartMatch> parts, std::span<const Vec3> targets, NonRigidResidual& non_rigid) {
  non_rigid.parts = std::move(parts);
  for (const PartMatch& part : non_rigid.parts) {
    if (is_missing(part)) non_rigid.unmatched = part.place;
  }
  for (const Vec3& target : targets) {
    if (!is_unmatched_at(non_rigid, target)) continue;
    non_rigid.unmatched = part_at(non_rigid, target).place;
    non_rigid.is_unmatched_at_targets = true;
  }
}

/// A bend that is not fitted any further.
class FixedBend final : public ParameterBlock {
 public:
  explicit FixedBend(Deformation deformation) : bend_(std::move(deformation)) {}

  [[nodiscard]] int size() const override { return 0; }
  void apply(std::span<const double> /*parameters*/, Placement& placement) const override {
    placement.is_deformable[0] = bend_;
  }
  [[nodiscard]] bool is_local() const override { return true; }

 private:
  Deformation bend_;
};

/// Adds how far each of several views alone would move the bent body.
void measure_bent_pulls(Evaluator& evaluator, const Rigid& pose, const Deformation& deformation, const Vec3& centre,
                        Evidence& match) {
  constexpr int kTilesAcross = 6;
  constexpr int kSteps = 4;
  if (evaluator.view_count() < 2) return;
  const Vec6 loosely = (Vec6() << Vec3::Constant(20), Vec3::Constant(radians(10))).finished();
  ParameterBlocks blocks;
  for (int view = 0; view < evaluator.view_count(); ++view)
    blocks.push_back(
        std::make_unique<CameraBlock>(view, centre, evaluator.shape().lengths.norm() / 4, Vec6::Zero(), loosely));
  blocks.push_back(std::make_unique<FixedBend>(deformation));
  TiledProblem alone({&evaluator}, {pose}, std::move(blocks), kTilesAcross);
  const Foothold top =
      optimise(alone, kJudging, optimise(alone, kMiddle, Vector::Zero(alone.size()), kSteps).parameters, kSteps);
  const Placement placement = alone.placement(top.parameters);
  for (int view = 0; view < evaluator.view_count(); ++view) {
    ViewEvidence& own = match.views[view];
    const Rigid pulled((placement.world_from_camera_world[view].inverse() * pose).matrix());
    const double value = top.detail.by_view[view].value;
    own.residual_mm = projection_distance(pose, pulled, evaluator.shape(), evaluator.views(view));
    own.residual_gain = value > 0 ? 1 - std::max(0.0, own.match * own.coverage) / value : 0;
  }
}

/// A part that the rigid pose misses by far may catch on the wrong edges. A body that is stiff at first drags it along
/// with the rest, and a supple one lets it find its own way, so both are tried. Returns the best one's parameters.
Vector best_opening(Evaluator& evaluator, const Rigid& pose, std::span<const Vec3> bone, int nodes) {
  struct Opening {
    int first_level;
    double stiffness;
  };
  static constexpr std::array kOpenings{Opening{kCoarsest, 1}, Opening{kMiddle, 0.15}, Opening{kMiddle, 6},
                                        Opening{kMiddle, 40}};
  constexpr int kTilesAcross = 14;
  constexpr int kSteps = 6;
  std::array<Vector, kOpenings.size()> ends;
  std::array<double, kOpenings.size()> values{};
  evaluator.level(kJudging);
  parallel_for(kOpenings.size(), 1, [&](int i) {
    ObjectLog log = evaluator.log().aside();
    Evaluator own(log, evaluator);
    Bending bending(own, pose, bone, nodes, kTilesAcross, TiledProblem::Bends::affine_by_tile);
    bending.set_stiffness(kOpenings[i].stiffness);
    Foothold top{Vector::Zero(bending.problem.size()), {}};
    for (int level = kOpenings[i].first_level; level <= kJudging; ++level)
      top = optimise(bending.problem, level, top.parameters, kSteps);
    bending.set_stiffness(1);
    top = optimise(bending.problem, kJudging, top.parameters, kSteps);
    values[i] = kNatsPerScore * top.detail.score.value - bending.problem.penalty(top.parameters).value;
    ends[i] = top.parameters;
  });
  return ends[std::ranges::max_element(values) - values.begin()];
}

/// The stiffness, near the usual one, under which the pictures are likeliest.
double likeliest_stiffness(Bending& bending, const Foothold& top) {
  constexpr double kFactor = 4;
  std::array<double, 3> evidence{};
  for (int i = 0; i < 3; ++i) {
    bending.set_stiffness(std::pow(kFactor, i - 1));
    evidence[i] = log_evidence(bending.problem, top);
  }
  const double fall = 2 * evidence[1] - evidence[0] - evidence[2];
  const double steps = (evidence[2] - evidence[0]) / (2 * std::max(fall, 1e-9));
  return std::isfinite(steps) ? std::pow(kFactor, std::clamp(steps, -1.5, 1.5)) : 1;
}

/// The covariance of the step about `centre`, in the volume, of the rigid motion that is nearest to the bend.
Mat6 rigid_covariance(const DeformationBlock& block, const Matrix& covariance, std::span<const Vec3> bone,
                      const Vec3& centre) {
  Mat6 normal = 1e-9 * Mat6::Identity();
  Matrix pulls = Matrix::Zero(6, block.size());
  for (const Vec3& point : bone) {
    const Eigen::Matrix<double, 3, 6> velocity = velocity_of(point - centre);
    normal += velocity.transpose() * velocity;
    const Vector modes = block.modes_at(point);
    for (int m = 0; m < modes.size(); ++m) pulls.middleCols<3>(3 * m) += modes[m] * velocity.transpose();
  }
  const Matrix steps = product(inverse_of_positive(normal), pulls);
  return product(product(steps, covariance), steps.transpose());
}

}  // namespace

std::optional<TrialBend> try_bending(Evaluator& evaluator, const Rigid& pose) {
  const ObjectLog::Stage stage(evaluator.log(), "misfit");
  constexpr int kTilesAcross = 8;
  constexpr int kSteps = 4;
  const std::vector<Vec3> shown = bone_in_view(evaluator, pose, false);
  if (shown.size() < kLeastBone) return std::nullopt;
  Bending bending(evaluator, pose, shown, kParts, kTilesAcross, TiledProblem::Bends::affine_by_tile);

  const Vector none = Vector::Zero(bending.problem.size());
  bending.problem.set_level(kJudging, none);

  const Foothold rigid{none, bending.problem.detail(none)};

  const auto [promised, value] = promised_top(bending.problem, rigid);
  const auto gain_of = [&](double bent) { return bent / std::max(rigid.detail.score.value, 1e-9F) - 1; };
  TrialBend trial{pose, bending.bend_at(promised), gain_of(value),
                  match_by_part(bending.problem.unbent_matches(), bending.block->nodes(), evaluator.view_count())};
  double longest_mm = 0;
  for (const auto& node : bending.block->nodes().colwise())
    longest_mm = std::max(longest_mm, trial.deformation.displacement(node).norm());
  const auto is_poor = [](const PartMatch& part) {
    return fits_poorly(part.relative_match, part.expected_significance);
  };

  if (!may_hide_misfit(trial.gain, longest_mm, evaluator.pixel_mm(kJudging)) &&
      std::ranges::none_of(trial.parts, is_poor))
    return trial;

  const Foothold top =
      optimise(bending.problem, kJudging, optimise(bending.problem, kMiddle, none, kSteps - 1).parameters, kSteps);
  if (top.detail.score.value < value) return trial;
  trial.deformation = bending.bend_at(top.parameters);
  trial.gain = gain_of(top.detail.score.value);
  return trial;
}

NonRigidResidual misfit_of(const TrialBend& trial, const Evaluator& evaluator, const Rigid& pose,
                           std::span<const Vec3> targets) {
  NonRigidResidual non_rigid{.gain = trial.gain, .deformation = trial.deformation.moved(pose.inverse() * trial.pose)};

  const auto move_of = [&](const Vec3& point) { return seen_move(non_rigid.deformation, evaluator, pose, point); };
  std::vector<Vec3> bone = bone_in_view(evaluator, pose, true);
  if (bone.size() < kLeastBone) bone = bone_in_view(evaluator, trial.pose, false);
  std::vector<double> lengths;
  for (const Vec3& point : bone)
    non_rigid.mean_mm += lengths.emplace_back(move_of(point).norm()) / static_cast<double>(bone.size());
  const std::vector<std::size_t> most = highest_first(lengths, bone.size() / 10);
  for (const std::size_t index : most) non_rigid.most_mm += lengths[index] / static_cast<double>(most.size());
  non_rigid.place = bone[most[0]];
  non_rigid.move = move_of(non_rigid.place);
  for (const Vec3& target : targets)
    non_rigid.at_targets_mm = std::max(non_rigid.at_targets_mm.value_or(0), move_of(target).norm());

  add_parts(trial.parts, targets, non_rigid);
  return non_rigid;
}

FineLook look_finely(const NonRigidResidual& non_rigid, Evaluator& evaluator, const Rigid& pose) {
  const ObjectLog::Stage stage(evaluator.log(), "misfit");
  constexpr int kTilesAcross = 12;
  const auto matches_of = [&](std::optional<Deformation> deformation) {
    ParameterBlocks blocks;
    if (deformation) blocks.push_back(std::make_unique<FixedBend>(std::move(*deformation)));
    TiledProblem problem({&evaluator}, {pose}, std::move(blocks), kTilesAcross);
    problem.set_level(kFinest, Vector());
    return problem.matches_at(Vector());
  };
  const std::vector<TiledProblem::TileMatch> bent = matches_of(non_rigid.deformation);
  Score as_it_is;
  double moved = 0;
  for (const TiledProblem::TileMatch& tile : matches_of(std::nullopt)) {
    if (seen_move(non_rigid.deformation, evaluator, pose, tile.place).norm() < non_rigid.most_mm / 2) continue;
    add_score(as_it_is, tile.score, 1);
    const auto same = std::ranges::find(bent, tile.index, &TiledProblem::TileMatch::index);
    if (same != bent.end()) moved += same->score.value;
  }
  return {significance_of(as_it_is), (moved - as_it_is.value) / std::max(as_it_is.value, 1.0F)};
}

bool is_unmatched_at(const NonRigidResidual& non_rigid, const Vec3& place) {
  return !non_rigid.parts.empty() && is_missing(part_at(non_rigid, place));
}

std::optional<BendFit> fit_bend(Evaluator& evaluator, const Rigid& pose, std::span<const Vec3> targets,
                                std::span<const Vec3> probes) {
  const ObjectLog::Stage stage(evaluator.log(), "bending");
  constexpr int kNodes = 32;
  constexpr int kTilesAcross = 20;
  constexpr int kSteps = 8;
  const std::vector<Vec3> bone = bone_in_view(evaluator, pose, false);
  if (bone.size() < kLeastBone) return std::nullopt;
  Bending bending(evaluator, pose, bone, kNodes, kTilesAcross);
  Foothold top = optimise(bending.problem, kJudging, best_opening(evaluator, pose, bone, kNodes), kSteps);
  bending.set_stiffness(likeliest_stiffness(bending, top));
  top = optimise(bending.problem, kJudging, top.parameters, kSteps);
  BendFit fit{.match = match_of(evaluator, top.detail.by_view)};
  const Eigen::Matrix3Xd& nodes = bending.block->nodes();
  add_parts(match_by_part(bending.problem.matches_at(top.parameters),
                          nodes.leftCols(std::min<Eigen::Index>(kParts, nodes.cols())), evaluator.view_count()),
            targets, fit.non_rigid);

  top = climb_to_the_top(bending.problem, top.parameters);
  const Deformation deformation = bending.bend_at(top.parameters);
  const Rigid nearest = deformation.nearest_rigid(bone);
  fit.pose = pose * nearest;
  fit.deformation = deformation.moved(nearest.inverse());
  fit.score = top.detail.score;

  const Matrix covariance = views_per_direction(evaluator.views()) * covariance_at(bending.problem, top);
  // The covariance knows nothing of what the spline cannot follow. This factor comes from simulated bends.
  constexpr double kMisjudged = 2.5;
  constexpr double kSharedErrorPixels = 0.05;
  const auto error_at = [&](const Vec3& point) {
    const Vector modes = bending.block->modes_at(deformation.in_deformed(point));
    Mat3 error = std::pow(kSharedErrorPixels * evaluator.pixel_mm(kJudging), 2) * Mat3::Identity();
    for (int m = 0; m < modes.size(); ++m) {
      for (int n = 0; n < modes.size(); ++n)
        error += kMisjudged * modes[m] * modes[n] * covariance.block<3, 3>(3 * m, 3 * n);
    }
    return error;
  };
  std::ranges::transform(probes, std::back_inserter(fit.errors), error_at);
  std::vector<double> radii;
  for (const Vec3& point : targets.empty() ? std::span(bone).first(kLeastBone) : targets) {
    const Vec3 ray = point - fit.pose.inverse() * evaluator.views()[0].camera.source();
    radii.push_back(
        radius_of(where_views_cross(evaluator.views()) ? error_at(point) : across_ray(error_at(point), ray)));
  }
  fit.radius_mm = median(radii);
  if (!targets.empty()) fit.non_rigid.at_targets_mm = std::ranges::max(radii);

  Vec3 centre = Vec3::Zero();
  for (const Vec3& point : bone) centre += point / static_cast<double>(bone.size());
  Mat6 world_from_volume = Mat6::Zero();
  world_from_volume.topLeftCorner<3, 3>() = world_from_volume.bottomRightCorner<3, 3>() = fit.pose.linear();
  fit.centre = fit.pose * centre;
  measure_bent_pulls(evaluator, pose, deformation, fit.centre, fit.match);
  fit.pose_covariance = congruent(world_from_volume, rigid_covariance(*bending.block, covariance, bone, centre));
  return fit;
}

}  // namespace rayfit
