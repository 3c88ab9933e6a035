#include "core/registration/deformable.h"

#include <algorithm>

#include "core/base/statistics.h"
#include "core/objective/tiled_views.h"
#include "core/registration/points.h"
#include "core/registration/uncertainty.h"
#include "core/search/match.h"
#include "core/search/population.h"
#include "core/state/camera_blocks.h"
#include "core/state/deformation_block.h"

namespace rayfit {
namespace {

constexpr int kParts = 16;

State undeformed(const Evaluator& evaluator, const Rigid& pose, std::span<const Vec3> bone, int nodes) {
  State state({pose}, evaluator.view_count());
  state.add(std::make_shared<DeformationBlock>(bone, nodes), 0);
  return state;
}

const Eigen::Matrix3Xd& nodes_of(const State& state) {
  return dynamic_cast<const DeformationBlock&>(*state.blocks[0].kind).nodes();
}

/// Each part is the bone nearest to one node. A view that shows little of a part has no say on it.
std::vector<PartMatch> match_by_part(std::span<const TiledViews::TileMatch> tiles, const Eigen::Matrix3Xd& nodes,
                                     int views) {
  constexpr double kLeastPatches = 10;
  std::vector<Score> wholes(views);
  std::vector<std::vector<Score>> parts(nodes.cols(), wholes);
  for (const TiledViews::TileMatch& tile : tiles) {
    Eigen::Index nearest = 0;
    (nodes.colwise() - tile.point).colwise().squaredNorm().minCoeff(&nearest);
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

/// How a deformation moves a point of the volume, leaving out what the views cannot see.
Vec3 seen_move(const Deformation& deformation, const Evaluator& evaluator, const Rigid& pose, const Vec3& point) {
  Vec3 move = -deformation.displacement(point);
  if (where_views_cross(evaluator.views())) return move;
  const Vec3 unseen = evaluator.views()[0].camera.ray_in(pose, point).normalized();
  return move - move.dot(unseen) * unseen;
}

const PartMatch& part_at(const NonRigidResidual& residual, const Vec3& place) {
  return *std::ranges::min_element(residual.parts, {},
                                   [&](const PartMatch& part) { return (part.place - place).norm(); });
}

void add_parts(std::vector<PartMatch> parts, std::span<const Vec3> targets, NonRigidResidual& residual) {
  residual.parts = std::move(parts);
  for (const PartMatch& part : residual.parts) {
    if (is_unmatched(part)) residual.unmatched = part.place;
  }
  for (const Vec3& target : targets) {
    if (!is_unmatched_at(residual, target)) continue;
    residual.unmatched = part_at(residual, target).place;
    residual.is_unmatched_at_targets = true;
  }
}

/// Adds how far each of several views alone would move the deformed body.
void measure_view_residuals(Evaluator& evaluator, State state, const Vec3& centre, Evidence& match) {
  if (evaluator.view_count() < 2) return;
  state.blocks[0].is_held = true;
  for (int view = 0; view < evaluator.view_count(); ++view)
    state.add(std::make_shared<CameraBlock>(evaluator.views()[view].camera, centre, CameraErrors{20, 10}), view);
  TiledViews images({&evaluator}, 6);
  const Summary alone = solve(images, state, {.first_level = kMiddle, .steps = 4});
  const Placement placement = alone.state.placement();
  for (int view = 0; view < evaluator.view_count(); ++view) {
    ViewEvidence& own = match.views[view];
    const Rigid moved((placement.world_from_camera_world[view].inverse() * alone.pose()).matrix());
    const double value = alone.images.by_view[view].value;
    own.residual_mm = projection_distance(alone.pose(), moved, evaluator.shape(), evaluator.views(view));
    own.residual_gain = value > 0 ? 1 - std::max(0.0, own.match * own.coverage) / value : 0;
  }
}

/// A part that the rigid pose misses by far may catch on the wrong edges. A body that is stiff at first drags it along
/// with the rest, and a supple one lets it find its own way, so both are tried.
State best_opening(Evaluator& evaluator, const State& rigid) {
  static constexpr std::array<std::pair<int, double>, 4> kLevelsAndStiffnesses{
      {{kCoarsest, 1}, {kMiddle, 0.15}, {kMiddle, 6}, {kMiddle, 40}}};
  const std::vector<Summary> ends = solve_each(evaluator, kLevelsAndStiffnesses.size(), [&](Evaluator& own, int i) {
    TiledViews images({&own}, 14, TiledViews::Rays::affine_by_tile);
    State state = rigid;
    state.blocks[0].stiffness = kLevelsAndStiffnesses[i].second;
    state = solve(images, state, {.first_level = kLevelsAndStiffnesses[i].first, .steps = 6}).state;
    state.blocks[0].stiffness = 1;
    return solve(images, state, {.steps = 6});
  });
  return std::ranges::max_element(ends, {}, &Summary::nats)->state;
}

/// The solution with the stiffness, near the usual one, under which the images are likeliest.
State with_likeliest_stiffness(const ImageTerm& images, const Summary& solution) {
  constexpr double kFactor = 4;
  State state = solution.state;
  std::array<double, 3> evidence{};
  for (int i = 0; i < 3; ++i) {
    state.blocks[0].stiffness = std::pow(kFactor, i - 1);
    evidence[i] = log_evidence(images, state, solution.images);
  }
  const double fall = 2 * evidence[1] - evidence[0] - evidence[2];
  const double steps = (evidence[2] - evidence[0]) / (2 * std::max(fall, 1e-9));
  state.blocks[0].stiffness = std::isfinite(steps) ? std::pow(kFactor, std::clamp(steps, -1.5, 1.5)) : 1;
  return state;
}

/// Tries a residual's move on the finest level, which had no hand in finding it.
FineLook look_finely(const NonRigidResidual& residual, Evaluator& evaluator, const Rigid& pose) {
  const ObjectLog::Stage stage(evaluator.log(), "misfit");
  State state({pose}, evaluator.view_count());
  TiledViews images({&evaluator}, 12);
  images.set_level(kFinest, state);
  const std::vector<TiledViews::TileMatch> rigid = images.matches(state.origin);
  state.origin.deformations[0] = residual.deformation;
  const std::vector<TiledViews::TileMatch> deformed = images.matches(state.origin);
  Score as_it_is;
  double moved = 0;
  for (const TiledViews::TileMatch& tile : rigid) {
    if (seen_move(residual.deformation, evaluator, pose, tile.point).norm() < residual.most_mm / 2) continue;
    add_score(as_it_is, tile.score, 1);
    const auto same = std::ranges::find(deformed, tile.index, &TiledViews::TileMatch::index);
    if (same != deformed.end()) moved += same->score.value;
  }
  return {significance_of(as_it_is), (moved - as_it_is.value) / std::max(as_it_is.value, 1.0F)};
}

}  // namespace

std::vector<Vec3> bone_in_view(const Evaluator& evaluator, const Rigid& pose, bool in_two) {
  const auto is_shown = [&](const Vec3& point) {
    const auto shown =
        std::ranges::count_if(evaluator.views(), [&](const View& view) { return view.camera.sees(pose * point); });
    return shown >= (in_two ? std::min(2, evaluator.view_count()) : 1);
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

std::optional<TrialDeformation> try_deforming(Evaluator& evaluator, const Rigid& pose) {
  const ObjectLog::Stage stage(evaluator.log(), "misfit");
  const std::vector<Vec3> shown = bone_in_view(evaluator, pose);
  if (shown.size() < kLeastBone) return std::nullopt;
  TiledViews images({&evaluator}, 8, TiledViews::Rays::affine_by_tile);
  const Summary rigid = solve(images, undeformed(evaluator, pose, shown, kParts), {});
  const auto [step, rise] = predicted_step(rigid);
  const auto gain_of = [&](double score) { return score / std::max(rigid.images.score.value, 1e-9F) - 1; };
  State state = rigid.state;
  state.set_parameters(step);
  TrialDeformation trial{pose, state.placement().deformations[0], gain_of(rigid.images.score.value + rise),
                         match_by_part(images.matches(state.origin), nodes_of(state), evaluator.view_count())};
  double longest_mm = 0;
  for (const auto& node : nodes_of(state).colwise())
    longest_mm = std::max(longest_mm, trial.deformation.displacement(node).norm());
  if (!may_hide_deformation(trial.gain, longest_mm, evaluator.pixel_mm(kJudging)) &&
      std::ranges::none_of(trial.parts, fits_poorly))
    return trial;
  const Summary best = solve(images, solve(images, rigid.state, {kMiddle, kMiddle, 3}).state, {.steps = 4});
  if (gain_of(best.images.score.value) < trial.gain) return trial;
  return {{pose, best.state.placement().deformations[0], gain_of(best.images.score.value), trial.parts}};
}

NonRigidResidual residual_of(const TrialDeformation& trial, Evaluator& evaluator, const Rigid& pose,
                             std::span<const Vec3> targets) {
  NonRigidResidual residual{.gain = trial.gain, .deformation = trial.deformation.moved(pose.inverse() * trial.pose)};
  const auto move_of = [&](const Vec3& point) { return seen_move(residual.deformation, evaluator, pose, point); };
  std::vector<Vec3> bone = bone_in_view(evaluator, pose, true);
  if (bone.size() < kLeastBone) bone = bone_in_view(evaluator, trial.pose);
  std::vector<double> lengths;
  for (const Vec3& point : bone)
    residual.mean_mm += lengths.emplace_back(move_of(point).norm()) / static_cast<double>(bone.size());
  const std::vector<std::size_t> most = highest_first(lengths, bone.size() / 10);
  for (const std::size_t index : most) residual.most_mm += lengths[index] / static_cast<double>(most.size());
  residual.place = bone[most[0]];
  residual.move = move_of(residual.place);
  for (const Vec3& target : targets)
    residual.at_targets_mm = std::max(residual.at_targets_mm.value_or(0), move_of(target).norm());
  add_parts(trial.parts, targets, residual);
  if (has_deformed(residual, evaluator.pixel_mm(kJudging))) residual.fine = look_finely(residual, evaluator, pose);
  return residual;
}

bool is_unmatched_at(const NonRigidResidual& residual, const Vec3& point) {
  return !residual.parts.empty() && is_unmatched(part_at(residual, point));
}

NonRigidResidual register_deformably(Evaluator& evaluator, const Object& object, const std::optional<State>& solved,
                                     ObjectOutcome& found) {
  const ObjectLog::Stage stage(evaluator.log(), "bending");
  constexpr int kNodes = 32;
  constexpr SolverOptions kOnJudgingLevel{.steps = 8};
  const Rigid pose = solved ? solved->origin.world_from_volume[0] : found.world_from_volume;
  const std::vector<Vec3> bone = bone_in_view(evaluator, pose);
  if (bone.size() < kLeastBone) return {};
  TiledViews images({&evaluator}, 20);
  Summary best =
      solved ? solve(images, *solved, {})
             : solve(images, best_opening(evaluator, undeformed(evaluator, pose, bone, kNodes)), kOnJudgingLevel);
  if (!solved) best = solve(images, with_likeliest_stiffness(images, best), kOnJudgingLevel);

  Evidence& evidence = found.evidence;
  const Evidence match = match_of(evaluator, best.images.by_view);
  evidence.rigid_value = evidence.value();
  evidence.match = match.match;
  evidence.significance = match.significance;
  evidence.views = match.views;
  evidence.shows_too_little = false;
  evidence.with_axes_free.reset();
  const std::vector<Vec3> targets = object.targets();
  const Eigen::Matrix3Xd& nodes = nodes_of(best.state);
  NonRigidResidual left;
  add_parts(match_by_part(images.matches(best.state.placement()),
                          nodes.leftCols(std::min<Eigen::Index>(kParts, nodes.cols())), evaluator.view_count()),
            targets, left);

  best = solve(images, best.state, solved ? SolverOptions{kFinest, kFinest} : kPolish);
  const Linearisation near(best.state, evaluator.views());
  const Deformation deformation = best.state.placement().deformations[0];
  const Rigid nearest = deformation.nearest_rigid(bone);
  found.world_from_volume = pose * nearest;
  found.deformation = deformation.moved(nearest.inverse());
  found.deformed_state = best.state;
  found.score = share(best.images.score);
  // The polish has few steps by design.
  evidence.stop = best.stop == Stop::failed ? Stop::failed : Stop::converged;

  // The covariance knows nothing of what the spline cannot follow. This factor comes from simulated deformations.
  constexpr double kMisjudged = 2.5;
  constexpr double kSharedErrorPixels = 0.05;
  const Matrix covariance = covariance_of(images, best);
  const auto error_at = [&](const Vec3& point) -> Mat3 {
    return std::pow(kSharedErrorPixels * evidence.pixel_mm, 2) * Mat3::Identity() +
           kMisjudged * congruent(near.of_point(0, deformation.in_deformed(point)), covariance);
  };
  found.errors.of_object.clear();
  std::ranges::transform(probes_of(object), std::back_inserter(found.errors.of_object), error_at);
  const Camera& camera = evaluator.views()[0].camera;
  std::vector<double> radii;
  for (const Vec3& point : targets.empty() ? std::span(bone).first(kLeastBone) : targets) {
    const Vec3 ray = camera.ray_in(found.world_from_volume, point);
    radii.push_back(radius_of(evidence.has_parallax ? error_at(point) : across_ray(error_at(point), ray)));
  }
  evidence.deformation_radius_mm = median(radii);
  if (!targets.empty()) left.at_targets_mm = std::ranges::max(radii);

  Vec3 centre = Vec3::Zero();
  for (const Vec3& point : bone) centre += found.world_from_volume * point / static_cast<double>(bone.size());
  evidence.uncertainty =
      intervals_of(pose_covariance(near, covariance, 0, centre, bone), centre, camera, depth_error_of(evaluator));
  measure_view_residuals(evaluator, best.state, centre, evidence);
  return left;
}

}  // namespace rayfit
