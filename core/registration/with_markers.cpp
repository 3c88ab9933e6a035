#include "core/registration/with_markers.h"

#include "core/base/parallel.h"
#include "core/markers/marker_term.h"
#include "core/registration/model_errors.h"
#include "core/registration/points.h"
#include "core/registration/uncertainty.h"
#include "core/search/match.h"
#include "core/solve/solver.h"

namespace rayfit {
namespace {

/// The standard deviations of the markers' pose about what is known of it.
struct Slack {
  double mm;
  double degrees;
};
constexpr Slack kOrganInBody{6, 5};
constexpr Slack kBeadsInBone{3, 3};
constexpr Slack kBodyOnCouch{10, 5};
constexpr double kReachDeviations = 3.5;

Shape shape_of(const Markers& markers) {
  Shape shape;
  for (const Marker& marker : markers.all) {
    shape.centroid += marker.place / static_cast<double>(markers.all.size());
    // One marker, or a row of them, must still leave every rotation a parameter.
    for (int k = 0; k < 6; ++k) shape.points.emplace_back(marker.place + (k < 3 ? 5 : -5) * Vec3::Unit(k % 3));
  }
  return shape;
}

/// One object's markers in all views.
class MarkerRecipe {
 public:
  /// `bone` is its match, if that was found.
  MarkerRecipe(const Object& object, std::vector<View> views, const Settings& settings, const ObjectOutcome* bone,
               const Rigid& expected)
      : object_(object),
        markers_(object.markers),
        views_(std::move(views)),
        bone_(bone),
        shape_(shape_of(markers_)),
        motion_(settings, shape_, object.bounds_about ? object.bounds_about : object.initial_pose, views_[0].camera),
        expected_(motion_.constrain(expected)),
        slack_(bone == nullptr         ? kBodyOnCouch
               : markers_.are_followed ? kOrganInBody
                                       : kBeadsInBone),
        chart_(motion_.chart(expected_, views_)) {
    std::vector<Vec3> places;
    for (const Marker& marker : markers_.all) places.push_back(expected_ * marker.place);
    std::vector<std::optional<MarkerView>> made(views_.size());
    parallel_for(static_cast<int>(made.size()), 1,
                 [&](int i) { made[i].emplace(views_[i], markers_, places, kReachDeviations * slack_.mm); });
    for (std::optional<MarkerView>& view : made) seen_.push_back(std::move(view.value()));

    const Matrix basis = chart_.basis.leftCols(chart_.size);
    const Matrix precision = gram_of(deviations().cwiseInverse().asDiagonal() * basis);
    assignments_ = match_markers(markers_, seen_, {expected_, chart_.pivot, covariance_along(chart_, precision)});
    weigh_assignments();
    fit();
  }

  [[nodiscard]] MarkerEvidence evidence() const {
    MarkerEvidence evidence{markers_.are_followed, pose_, {}, log_odds_, rival_mm_};
    for (int i = 0; i < std::ssize(markers_.all); ++i) evidence.each.push_back(match_of(i));
    if (bone_ == nullptr) return evidence;
    const Rigid& of_bone = bone_->world_from_volume;
    const Vec3 off = visible(pose_ * shape_.centroid - of_bone * shape_.centroid);
    evidence.bone = {of_bone, is_sound_match(bone_->evidence), of_bone.linear().transpose() * off,
                     degrees_between(pose_, of_bone)};
    return evidence;
  }

  /// The markers' pose and errors in place of the bone's.
  void take_over(ObjectOutcome& found, double max_error_mm) const {
    found = {{},
             object_.name,
             pose_,
             found.score,
             {.doubts = found.evidence.doubts, .markers = evidence()},
             found.level_place,
             found.level_focus};
    Evidence& own = found.evidence;
    for (const View& view : views_) own.views.push_back({view.name});
    own.has_parallax = has_parallax_;
    own.depth_is_weak = !has_parallax_;
    own.max_error_mm = max_error_mm;
    own.is_on_bound = motion_.is_at_bound(pose_);
    own.epipolar_mm = common_epipolar_mm(seen_, assignments_[0]);
    for (const auto& [label, point] : object_.points) own.places.push_back({label, point});
    if (object_.targets().size() > own.places.size()) own.places.push_back({"", target()});

    const Vec3 centre = pose_ * target();
    Mat6 about_centre = Mat6::Identity();
    about_centre.topRows<3>() = velocity_of(centre - pose_ * chart_.pivot);
    Mat6 covariance = congruent(about_centre, covariance_);
    covariance.topLeftCorner<3, 3>() += scatter_;
    own.uncertainty = intervals_of(covariance, centre, views_[0].camera, 0);
    PlaceErrors& errors = found.errors;
    errors.of_object = rigid_errors(found, probes_of(object_));
    for (const LocalMatch& place : own.places) errors.of_places.push_back(error_beyond_markers(place.place));
    if (has_parallax_) errors.of_cameras = unseen_camera_error(views_, pose_, shape_.centroid, own.epipolar_mm);
    for (const Marker& marker : markers_.all) errors.bone.push_back(marker.place);
    covariance.topLeftCorner<3, 3>() +=
        pose_.linear() * (errors.of_cameras + error_beyond_markers(target())) * pose_.linear().transpose();
    own.uncertainty = intervals_of(covariance, centre, views_[0].camera, 0);
  }

  [[nodiscard]] const Intensity& intensity_of(std::size_t view) const { return seen_[view].intensity(); }

 private:
  [[nodiscard]] Vec6 deviations() const {
    return (Vec6() << Vec3::Constant(slack_.mm), Vec3::Constant(radians(slack_.degrees))).finished();
  }

  static Mat6 covariance_along(const Chart& chart, const Matrix& precision) {
    return congruent(chart.basis.leftCols(chart.size),
                     Cholesky(precision).solve(Matrix::Identity(chart.size, chart.size)));
  }

  [[nodiscard]] Vec3 target() const {
    return object_.planned || object_.focus ? object_.targets().back() : shape_.centroid;
  }

  /// Less what one view cannot see.
  [[nodiscard]] Vec3 visible(const Vec3& move) const {
    const Vec3 ray = views_[0].camera.ray_to(expected_ * shape_.centroid).normalized();
    return has_parallax_ ? move : Vec3(move - move.dot(ray) * ray);
  }

  /// The best assignment takes on the doubts that the others raise.
  void weigh_assignments() {
    constexpr double kRuledOut = 1.0 / 300;
    Assignment& best = assignments_[0];
    const Vec3 at = best.world_from_volume * target();
    double total = 0;
    Eigen::ArrayXd variances = Eigen::ArrayXd::Zero(std::ssize(best.strays_mm));
    for (const Assignment& other : assignments_) {
      const double weight = std::exp(other.log_odds - best.log_odds);
      const Vec3 apart = visible(other.world_from_volume * target() - at);
      total += weight;
      scatter_ += weight * apart * apart.transpose();
      if (weight > kRuledOut) rival_mm_ = std::max(rival_mm_, apart.norm());
      for (int i = 0; i < variances.size(); ++i)
        variances[i] +=
            weight *
            std::pow(
                (other.strays_mm[i] == kMigratedMm || best.strays_mm[i] == kMigratedMm ? best : other).strays_mm[i], 2);
    }
    scatter_ /= total;
    log_odds_ = best.log_odds + std::log(total);
    for (int i = 0; i < variances.size(); ++i) {
      has_migrated_.push_back(best.strays_mm[i] == kMigratedMm);
      best.strays_mm[i] = std::sqrt(variances[i] / total);
    }
  }

  void fit() {
    State state({motion_.constrain(assignments_[0].world_from_volume)}, views_.size());
    state.add(std::make_shared<PoseBlock>(chart_, motion_), 0);
    state.priors.emplace_back([this](const Placement& placement) {
      return Vector(step_between(expected_, placement.world_from_volume[0], chart_.pivot).cwiseQuotient(deviations()));
    });
    if (!assignments_[0].detections.empty()) state.priors.push_back(marker_term(markers_, seen_, assignments_[0], 0));
    const Summary solved = solve_priors(std::move(state));
    pose_ = solved.pose();
    covariance_ = covariance_along(chart_, solved.penalty.hessian + 1e-9 * Matrix::Identity(chart_.size, chart_.size));
  }

  [[nodiscard]] MarkerMatch match_of(int index) const {
    constexpr double kHoldsDepth = 1e-3;
    const Marker& marker = markers_.all[index];
    const Vec3 placed = pose_ * marker.place;
    MarkerMatch match{marker.name,
                      marker.place,
                      MarkerState::out_of_view,
                      placed,
                      0,
                      std::vector<std::optional<Vec2>>(views_.size())};
    if (std::ranges::any_of(seen_, [&](const MarkerView& view) { return view.shows(placed); }))
      match.state = MarkerState::not_found;
    Mat3 normal = kHoldsDepth * Mat3::Identity();
    Vec3 pull = Vec3::Zero();
    for (const MarkerDetection& one : assignments_[0].detections) {
      if (one.marker != index) continue;
      const SightLine line = seen_[one.view].line_of(seen_[one.view].spots()[one.spot]);
      // A spot that is both vague and far off has not placed the marker.
      if (one.error_mm > 1 && line.offset_of(placed).norm() > 3 && !has_migrated_[index]) continue;
      normal += across_ray(Mat3::Identity(), line.direction);
      pull -= line.offset_of(placed);
      const View& view = views_[one.view];
      const Vec2 pixel = view.camera.project(placed - line.offset_of(placed));
      match.pixels[one.view] = view.distortion ? view.distortion->stored(pixel) : pixel;
      match.state = has_migrated_[index] ? MarkerState::migrated : MarkerState::found;
    }
    match.world += normal.inverse() * pull;
    match.residual_mm = (match.world - placed).norm();
    return match;
  }

  /// An organ ends somewhere, and what lies beyond stays with the bone.
  [[nodiscard]] Mat3 error_beyond_markers(const Vec3& place) const {
    constexpr double kOrganMm = 35;
    double nearest = HUGE_VAL;
    for (const Marker& marker : markers_.all) nearest = std::min(nearest, (marker.place - place).norm());
    const double share = std::clamp(nearest / kOrganMm - 1, 0.0, 1.0);
    if (bone_ == nullptr) return std::pow(share * kOrganInBody.mm / 2, 2) * Mat3::Identity();
    const Vec3 apart = share * pose_.linear().transpose() * visible(pose_ * place - bone_->world_from_volume * place);
    return apart * apart.transpose() / 3;
  }

  const Object& object_;
  const Markers& markers_;
  std::vector<View> views_;
  const ObjectOutcome* bone_;
  bool has_parallax_ = where_views_cross(views_).has_value();
  Shape shape_;
  Motion motion_;
  Rigid expected_;
  Slack slack_;
  Chart chart_;
  std::vector<MarkerView> seen_;
  std::vector<Assignment> assignments_;
  std::vector<bool> has_migrated_;
  double log_odds_ = 0;
  double rival_mm_ = 0;
  Mat3 scatter_ = Mat3::Zero();  ///< of the target, over the assignments
  Rigid pose_ = Rigid::Identity();
  Mat6 covariance_ = Mat6::Zero();
};

/// One view leaves the depth loose, and it must not wander off from frame to frame.
Rigid expected_without_bone(const Object& object) {
  Rigid pose = object.initial_pose.value();
  const Vec3 centroid = shape_of(object.markers).centroid;
  if (object.planned) pose.translation() += *object.planned * centroid - pose * centroid;
  return pose;
}

/// A pose that is no sound match may be anywhere, unless it is a fair one where the bone was expected.
bool may_start_from(const ObjectOutcome& bone, const Object& object) {
  const Vec3 centroid = shape_of(object.markers).centroid;
  return is_sound_match(bone.evidence) || !object.initial_pose ||
         (is_promising(bone.evidence) &&
          (bone.world_from_volume * centroid - *object.initial_pose * centroid).norm() < 2 * kBodyOnCouch.mm);
}

void match_markers_of(const RunContext& context, const Scene& scene, std::size_t index, bool is_continued,
                      Outcome& outcome) {
  const Object& object = scene.objects[index];
  ObjectOutcome& found = outcome.objects[index];
  const ObjectOutcome bone = found;
  const bool has_bone = is_found(bone) && (!object.markers.are_followed || may_start_from(bone, object));
  if (!has_bone && !(object.initial_pose && object.markers.are_followed)) return;
  ObjectLog log(*context.run, static_cast<int>(index));
  const ObjectLog::Stage stage(log, "markers");
  std::vector<View> views;
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    View& view = views.emplace_back(as_used(scene.views[i], outcome.views[i]));
    view.polarity_is_guess = view.polarity_is_guess && !has_bone;
  }
  const MarkerRecipe recipe(object, std::move(views), context.settings, has_bone ? &bone : nullptr,
                            has_bone ? bone.world_from_volume : expected_without_bone(object));
  found.evidence.markers = recipe.evidence();
  if (!object.markers.are_followed) return;
  found.errors = {};  // which are not of the targets
  if (has_bone && !are_markers_seen(*found.evidence.markers)) return;
  recipe.take_over(found, context.settings.max_error_mm);
  found.evidence.markers.value().is_continued = is_continued;
  found.evidence.markers.value().give_pose = true;
  for (std::size_t i = 0; i < outcome.views.size(); ++i) outcome.views[i].intensity = recipe.intensity_of(i);
  log.report(kFinest, found.score, found.world_from_volume);
}

}  // namespace

Scene bones_alone(Scene scene) {
  for (Object& object : scene.objects) {
    if (!object.markers.give_pose()) continue;
    object.planned.reset();
    object.points.clear();
  }
  return scene;
}

void add_markers(const RunContext& context, const Scene& scene, Outcome& outcome) {
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (!scene.objects[i].markers.all.empty() && !scene.objects[i].is_fixed)
      match_markers_of(context, scene, i, false, outcome);
  }
}

bool follows_markers_alone(const Scene& scene, std::span<const Plan> plans) {
  return std::ranges::all_of(plans, &Plan::is_continued) && std::ranges::all_of(scene.views, &View::is_calibrated) &&
         std::ranges::all_of(scene.objects,
                             [](const Object& object) { return object.markers.give_pose() && object.initial_pose; });
}

Outcome register_markers_alone(const RunContext& context, const Scene& scene) {
  Outcome outcome;
  for (const View& view : scene.views) outcome.views.push_back(outcome_of(view));
  outcome.objects.resize(scene.objects.size());
  for (std::size_t i = 0; i < scene.objects.size(); ++i) match_markers_of(context, scene, i, true, outcome);
  return outcome;
}

}  // namespace rayfit
