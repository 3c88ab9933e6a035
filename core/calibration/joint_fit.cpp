#include "core/calibration/joint_fit.h"

#include "core/registration/outcome.h"
#include "core/registration/uncertainty.h"
#include "core/search/climb.h"

namespace rayfit {
namespace {

constexpr int kCameraParameters = 9;

Rigid motion_of(const ViewFit& fit) {
  return motion_about(fit.centre, FreeCameraBlock::step_of({fit.parameters.data(), 6}));
}

/// Whether a distortion's parameters are beyond what noise would make them.
bool is_borne_out(const Vector& parameters, const Matrix& covariance) {
  constexpr double kLeastChiSquared = 40;  // of pincushion and S distortion
  const Vec2 main = parameters.head<2>();
  const double chi_squared = main.dot(Eigen::Matrix2d(covariance.topLeftCorner<2, 2>()).inverse() * main);
  const double all = parameters.dot(Vector(Cholesky(covariance).solve(parameters)));

  return chi_squared > kLeastChiSquared || all > 3 * kLeastChiSquared;
}

}  // namespace

JointFit::JointFit(std::vector<ViewFit> alone) : views_(std::move(alone)) {
  const CameraKind surest =
      std::ranges::min(views_, {}, [](const ViewFit& fit) { return fit.view.camera_kind; }).view.camera_kind;
  std::vector<Rigid> votes;
  for (const ViewFit& fit : views_) {
    if (fit.view.camera_kind == surest && (votes.empty() || surest != CameraKind::unknown))
      votes.push_back(motion_of(fit).inverse() * fit.pose);
  }
  const Vec3 pivot = views_[0].pose.inverse() * views_[0].centre;
  Vec6 mean = Vec6::Zero();
  for (const Rigid& vote : votes) mean += step_between(votes[0], vote, pivot) / static_cast<double>(votes.size());
  first_pose_ = motion_about(votes[0] * pivot, mean) * votes[0];

  for (ViewFit& fit : views_) {
    Rigid motion = first_pose_ * fit.pose.inverse() * motion_of(fit);
    if (fit.view.camera_kind == CameraKind::unknown) {
      fit.view.camera = fit.view.camera.moved(motion);
      fit.centre = motion * fit.centre;
      fit.parameters.segment<3>(6) = motion.linear() * fit.parameters.segment<3>(6).eval();
    }
    if (fit.view.camera_kind != CameraKind::nominal) motion.setIdentity();
    fit.parameters.head<6>() = FreeCameraBlock::parameters_of(step_between(Rigid::Identity(), motion, fit.centre));
    fit.pose = first_pose_;
  }
}

std::vector<Rigid> JointFit::refine(const RunContext& context, std::span<const Object> objects, int reported_as) {
  problem_.reset();
  motions_.clear();
  evaluators_.clear();
  const ObjectLog::Stage stage(log_.emplace(*context.run, reported_as), "cameras");
  std::vector<View> views;
  for (const ViewFit& fit : views_) views.push_back(fit.view);
  const SharedXrays xrays = upload_xrays(context.run->device(), views);
  models_ = context.models_of(objects);
  std::vector<Rigid> poses;
  for (const std::shared_ptr<const Model>& model : models_) {
    const Rigid& pose = poses.emplace_back(objects[poses.size()].initial_pose.value());
    evaluators_.emplace_back(*log_,
                             Pyramid(context.run->device(), *model, views, xrays, pose * model->shape().centroid));
    motions_.emplace_back(model->shape());
  }
  climb_from(poses);
  if (drop_idle_distortions()) climb_from(problem_.value().placement(parameters_).world_from_volume);
  return problem_.value().placement(parameters_).world_from_volume;
}

void JointFit::climb_from(const std::vector<Rigid>& poses) {
  constexpr int kSteps = 8;
  ParameterBlocks blocks;
  std::vector<double> start;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    add_blocks(views_[i].view, static_cast<int>(i), views_[i].centre, errors_of(views_[i].view), blocks);
    start.insert(start.end(), views_[i].parameters.begin(), views_[i].parameters.end());
  }
  std::vector<Evaluator*> objects;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    blocks.push_back(std::make_unique<PoseBlock>(i, motions_[i], motions_[i].chart(poses[i], evaluators_[i].views())));
    objects.push_back(&evaluators_[i]);
  }
  const bool fits_distortion = std::ranges::any_of(views_, [](const ViewFit& fit) { return fit.view.fits_distortion; });
  TiledProblem& problem = problem_.emplace(objects, poses, std::move(blocks), fits_distortion ? 20 : 12);
  start.resize(problem.size());
  Foothold top{Vector::Map(start.data(), problem.size()), {}};
  // An exact camera cannot go to where its view alone had the object, so the pose has further to come.
  const bool has_exact =
      std::ranges::any_of(views_, [](const ViewFit& fit) { return fit.view.camera_kind == CameraKind::exact; });
  for (int level = has_exact ? kMiddle : kJudging; level <= kJudging; ++level)
    top = optimise(problem, level, top.parameters, kSteps);
  top = climb_to_the_top(problem, top.parameters);
  parameters_ = top.parameters;
  covariance_ = covariance_at(problem, top);
  Eigen::Index first = 0;
  for (ViewFit& fit : views_) {
    fit.parameters = parameters_.segment(first, fit.parameters.size());
    first += fit.parameters.size();
  }
}

bool JointFit::drop_idle_distortions() {
  bool has_dropped = false;
  Eigen::Index end = 0;
  for (ViewFit& fit : views_) {
    const Eigen::Index terms = fit.parameters.size() - kCameraParameters;
    end += fit.parameters.size();
    if (terms == 0 ||
        is_borne_out(fit.parameters.tail(terms), covariance_.block(end - terms, end - terms, terms, terms)))
      continue;
    fit.parameters.conservativeResize(kCameraParameters);
    fit.view.fits_distortion = false;
    has_dropped = true;
  }
  return has_dropped;
}

std::vector<std::vector<Mat3>> JointFit::ray_errors(std::size_t object, std::span<const Vec3> places) const {
  // What all tiles get wrong alike, such as unequal blur, leaves no scatter.
  // The freer the cameras, the more of it they take up.
  const bool is_freest = std::ranges::any_of(views_, [](const ViewFit& fit) {
    return fit.view.fits_distortion || fit.view.camera_kind == CameraKind::unknown;
  });
  const double shared_pixels = is_freest ? 0.048 : 0.032;
  const Mat3 shared = std::pow(shared_pixels * evaluators_[object].pixel_mm(kJudging), 2) * Mat3::Identity();
  const TiledProblem::Linearisation near(problem_.value(), parameters_);
  std::vector<std::vector<Mat3>> errors(views_.size());
  for (std::size_t view = 0; view < views_.size(); ++view) {
    for (const Vec3& place : places) {
      const Matrix rays = near.motions(object, static_cast<int>(view), place);
      errors[view].emplace_back(shared + product(product(rays, covariance_), rays.transpose()));
    }
  }
  return errors;
}

void JointFit::widen(std::size_t object, Evidence& evidence, bool keeps_own) const {
  if (!evidence.uncertainty) return;
  const TiledProblem& problem = problem_.value();
  const Rigid pose = problem.placement(parameters_).world_from_volume[object];
  const Vec3 centre = evidence.uncertainty->centre;
  const Eigen::Index first = problem.size() - 6 * static_cast<Eigen::Index>(evaluators_.size() - object);
  constexpr double kNudge = 1e-3;
  Mat6 steps;
  for (int k = 0; k < 6; ++k) {
    const Placement nudged = problem.placement(parameters_ + kNudge * Vector::Unit(problem.size(), first + k));
    steps.col(k) = step_between(pose, nudged.world_from_volume[object], pose.inverse() * centre) / kNudge;
  }
  Mat6 covariance = congruent(steps, covariance_.block(first, first, 6, 6));
  if (keeps_own) {
    covariance += evidence.uncertainty->covariance();
  } else if (!evidence.has_parallax) {
    covariance.topLeftCorner<3, 3>() += magnification_covariance(evaluators_[object], centre);
  }
  evidence.uncertainty = intervals_of(covariance, centre, views_[0].view.camera);
  evidence.depth_is_weak = evidence.depth_is_weak || std::ranges::any_of(views_, [](const ViewFit& fit) {
                             return fit.view.camera_kind != CameraKind::exact;
                           });
}

Placement JointFit::placement() const {
  Placement placement{{}, std::vector<Affine>(views_.size())};
  for (std::size_t i = 0; i < views_.size(); ++i) {
    ParameterBlocks blocks;
    add_blocks(views_[i].view, static_cast<int>(i), views_[i].centre, errors_of(views_[i].view), blocks);
    const std::span parameters(views_[i].parameters.data(), views_[i].parameters.size());
    blocks[0]->apply(parameters.first(kCameraParameters), placement);
    if (blocks.size() > 1) blocks[1]->apply(parameters.subspan(kCameraParameters), placement);
  }
  return placement;
}

std::vector<View> JointFit::corrected_views() const {
  const Placement fitted = placement();
  std::vector<View> views;
  for (const ViewFit& fit : views_) {
    const auto index = static_cast<int>(views.size());
    View& view = views.emplace_back(fit.view);
    if (view.camera_kind != CameraKind::exact)
      view.camera = Camera(view.camera.projection() * fitted.world_from_camera_world[index].inverse().matrix(),
                           view.camera.width(), view.camera.height());
    if (!view.fits_distortion) continue;
    view = as_used(view, {view.camera, view.intensity, view.camera_kind,
                          std::make_shared<Distortion>(fitted.distortions.at(index))});
  }
  return views;
}

std::vector<CameraEvidence> JointFit::evidence() const {
  std::vector<CameraEvidence> all;
  for (const ViewFit& fit : views_) {
    CameraEvidence& evidence = all.emplace_back(fit.evidence);
    if (fit.view.camera_kind != CameraKind::nominal) continue;
    const FreeCameraBlock block(0, fit.view.camera, fit.centre, errors_of(fit.view));
    evidence.deviations = block.deviations({fit.parameters.data(), kCameraParameters});
  }
  return all;
}

}  // namespace rayfit
