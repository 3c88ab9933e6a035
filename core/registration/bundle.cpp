#include "core/registration/bundle.h"

#include "core/objective/tiled_views.h"
#include "core/registration/deformable.h"
#include "core/registration/points.h"
#include "core/registration/uncertainty.h"

namespace rayfit {
namespace {

Rigid camera_motion(const ViewFit& fit) { return motion_about(fit.centre, CameraBlock::step_of(fit.camera)); }

/// Whether a distortion's values are beyond what noise would make them.
bool is_significant(const Vector& values, const Matrix& covariance) {
  constexpr double kLeastChiSquared = 40;  // of pincushion and S distortion
  const Vec2 main = values.head<2>();
  const double chi_squared = main.dot(Eigen::Matrix2d(covariance.topLeftCorner<2, 2>()).inverse() * main);
  const double all = values.dot(Vector(Cholesky(covariance).solve(values)));
  return chi_squared > kLeastChiSquared || all > 3 * kLeastChiSquared;
}

}  // namespace

void put_in_one_world(std::vector<ViewFit>& views) {
  const CameraKind surest =
      std::ranges::min(views, {}, [](const ViewFit& fit) { return fit.view.camera_kind; }).view.camera_kind;
  std::vector<Rigid> votes;
  for (const ViewFit& fit : views) {
    if (fit.view.camera_kind == surest && (votes.empty() || surest != CameraKind::unknown))
      votes.push_back(camera_motion(fit).inverse() * fit.pose);
  }
  const Vec3 pivot = views[0].pose.inverse() * views[0].centre;
  Vec6 mean = Vec6::Zero();
  for (const Rigid& vote : votes) mean += step_between(votes[0], vote, pivot) / static_cast<double>(votes.size());
  const Rigid pose = motion_about(votes[0] * pivot, mean) * votes[0];

  for (ViewFit& fit : views) {
    Rigid motion = pose * fit.pose.inverse() * camera_motion(fit);
    if (fit.view.camera_kind == CameraKind::unknown) {
      fit.view.camera = fit.view.camera.moved(motion);
      fit.centre = motion * fit.centre;
      fit.camera.tail<3>() = motion.linear() * fit.camera.tail<3>().eval();
    }
    if (fit.view.camera_kind != CameraKind::nominal) motion.setIdentity();
    fit.camera.head<6>() = CameraBlock::values_of(step_between(Rigid::Identity(), motion, fit.centre));
    fit.pose = pose;
  }
}

Bundle::Bundle(const RunContext& context, std::vector<ViewFit> views, std::vector<BundleObject> objects,
               int reported_as)
    : fits_(std::move(views)), objects_(std::move(objects)) {
  ObjectLog log(*context.run, reported_as);
  const ObjectLog::Stage stage(log, "cameras");
  for (const ViewFit& fit : fits_) views_.push_back(fit.view);
  const SharedXrays xrays = upload_xrays(context.run->device(), views_);
  std::vector<Object> plain;
  for (const BundleObject& own : objects_) plain.push_back(own.object);
  models_ = context.models_of(plain);
  std::vector<Evaluator> evaluators;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const Rigid& pose = plain[i].initial_pose.value();
    Evaluator& own = evaluators.emplace_back(
        log, Pyramid(context.run->device(), *models_[i], views_, xrays, pose * models_[i]->shape().centroid));
    deformed_bone_.push_back(objects_[i].deformed ? bone_in_view(own, pose) : std::vector<Vec3>{});
    depth_errors_.push_back(depth_error_of(own));
  }
  adjust(evaluators, context.settings);
  if (drop_idle_distortions()) adjust(evaluators, context.settings);
}

bool Bundle::is_bounded() const {
  return std::ranges::any_of(fits_, [](const ViewFit& fit) { return fit.errors && fit.errors->is_bounded; });
}

void Bundle::adjust(std::span<Evaluator> evaluators, const Settings& settings) {
  State state({}, fits_.size());
  for (std::size_t i = 0; i < fits_.size(); ++i) fits_[i].add_blocks(i, state);
  std::vector<Evaluator*> drawn;
  for (const auto& [object, deformed] : objects_) {
    const std::size_t i = drawn.size();
    drawn.push_back(&evaluators[i]);
    const Rigid& pose = state.origin.world_from_volume.emplace_back(deformed ? deformed->origin.world_from_volume[0]
                                                                             : object.initial_pose.value());
    const Motion motion = motion_of(object, settings, models_[i]->shape(), views_[0].camera);
    if (deformed) {
      state.blocks.emplace_back(deformed->blocks[0]).owner = i;
    } else {
      state.add(std::make_shared<PoseBlock>(motion.chart(pose, views_), motion), i);
    }
  }

  const bool is_local = std::ranges::any_of(state.blocks, [](const ParameterBlock& block) {
    return block.kind->effect() != Parameterisation::Effect::affine;
  });
  TiledViews images(drawn, is_local ? 20 : 12);
  // An exact camera cannot go to where its view alone had the object, so the pose has further to come.
  const bool has_exact = std::ranges::any_of(fits_, [](const ViewFit& fit) { return !fit.errors; });
  solution_ = solve(images, state, {.first_level = has_exact ? kMiddle : kJudging, .steps = 8});
  if (is_bounded()) {
    // No view has been fitted alone, so one may lie beyond the finer levels' capture range.
    Summary from_afar = solve(images, state, {.first_level = kCoarsest, .steps = 8});
    if (from_afar.nats() > solution_.nats()) solution_ = std::move(from_afar);
  }
  solution_ =
      solve(images, solution_.state, is_bounded() ? SolverOptions{kFinest, kFinest, kPolish.steps, kFinal} : kPolish);
  covariance_ = covariance_of(images, solution_);

  std::span<const ParameterBlock> blocks = solution_.state.blocks;
  for (ViewFit& fit : fits_) blocks = fit.take_values(blocks);
  Placement placement = solution_.state.placement();
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    auto& [object, deformed] = objects_[i];
    object.initial_pose = placement.world_from_volume[i];
    if (!deformed) continue;
    deformed->blocks[0].values = blocks[i].values;
    object.initial_pose = placement.world_from_volume[i] * placement.deformations[i].nearest_rigid(deformed_bone_[i]);
  }
}

bool Bundle::drop_idle_distortions() {
  bool has_dropped = false;
  for (std::size_t i = 0; i < solution_.state.blocks.size(); ++i) {
    const ParameterBlock& block = solution_.state.blocks[i];
    const int first = solution_.state.offset_of(i);
    if (block.kind->effect() != Parameterisation::Effect::within_view ||
        is_significant(block.values, covariance_.block(first, first, block.free_size(), block.free_size())))
      continue;
    fits_[block.owner].view.fits_distortion = false;
    has_dropped = true;
  }
  return has_dropped;
}

std::vector<View> Bundle::corrected_views() const {
  const Placement fitted = solution_.state.placement();
  std::vector<View> views;
  for (const ViewFit& fit : fits_) {
    const std::size_t i = views.size();
    View& view = views.emplace_back(fit.view);
    if (fit.errors) view.camera = view.camera.moved(fitted.world_from_camera_world[i]);
    if (view.fits_distortion)
      view = as_used(view, {view.camera, view.intensity, view.camera_kind,
                            std::make_shared<Distortion>(fitted.distortions.at(i))});
  }
  return views;
}

std::vector<CameraEvidence> Bundle::camera_evidence() const {
  if (is_bounded()) return {};
  std::vector<CameraEvidence> all;
  for (const ViewFit& fit : fits_) {
    CameraEvidence& camera = all.emplace_back(fit.evidence);
    if (camera.is_nominal)
      camera.deviations = CameraBlock(fit.view.camera, fit.centre, fit.errors.value()).deviations(fit.camera);
  }
  return all;
}

void Bundle::add_evidence(std::size_t body, const Object& object, ObjectOutcome& found) const {
  Evidence& evidence = found.evidence;
  evidence.cameras = camera_evidence();
  // The polish has few steps by design.
  if (solution_.stop == Stop::failed || is_bounded()) evidence.stop = std::max(evidence.stop, solution_.stop);
  for (const ParameterBlock& block : solution_.state.blocks) {
    const auto* camera = dynamic_cast<const CameraBlock*>(block.kind.get());
    if (camera != nullptr && camera->is_on_bound(block.values)) evidence.camera_is_on_bound = true;
  }
  if (!evidence.uncertainty) return;

  // The bundle has counted a rigid pose's noise already.
  const bool has_own_errors = object.is_deformable || evidence.is_constrained || object.focus || object.planned ||
                              (evidence.non_rigid && parts_move(*evidence.non_rigid, evidence.pixel_mm));
  const Linearisation near(solution_.state, views_);
  const Uncertainty own = evidence.with_cameras_held.emplace(*evidence.uncertainty);
  const Mat6 covariance = pose_covariance(near, covariance_, body, own.centre, deformed_bone_[body]);
  evidence.uncertainty = has_own_errors ? intervals_of(covariance + own.covariance(), own.centre, views_[0].camera, 0)
                                        : intervals_of(covariance, own.centre, views_[0].camera, depth_errors_[body]);
  evidence.depth_is_weak |= std::ranges::any_of(fits_, [](const ViewFit& fit) { return fit.errors.has_value(); });

  // What all tiles get wrong alike, such as unequal blur, leaves no scatter. The freer the cameras, the more of it they
  // take up.
  const bool is_freest = std::ranges::any_of(fits_, [](const ViewFit& fit) {
    return fit.view.fits_distortion || fit.view.camera_kind == CameraKind::unknown;
  });
  const Mat3 shared = std::pow((is_freest ? 0.048 : 0.032) * evidence.pixel_mm, 2) * Mat3::Identity();
  if (!has_own_errors) std::ranges::fill(found.errors.of_object, Mat3::Zero());
  found.errors.of_rays.assign(views_.size(), {});
  for (std::size_t view = 0; view < views_.size(); ++view) {
    for (const Vec3& probe : probes_of(object)) {
      const Matrix jacobian = near.of_ray(body, view, probe);
      found.errors.of_rays[view].emplace_back(shared + congruent(jacobian, covariance_));
    }
  }
}

}  // namespace rayfit
