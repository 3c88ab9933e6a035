#include "core/registration/model_errors.h"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.h"
#include "core/registration/deformable.h"
#include "core/registration/local_match.h"
#include "core/registration/metal.h"
#include "core/registration/points.h"
#include "core/registration/relaxed_fit.h"
#include "core/registration/uncertainty.h"

namespace rayfit {
namespace {

/// A segmented bone or an implant has no joints, so what holds for it in view holds beyond.
bool is_one_body(const Object& object) {
  const Volume& volume = *object.volume;
  if (volume.material || volume.units != Units::hu) return true;
  // A label empties most of its box. A region empties none, and may hold several bones.
  return object.whole && 2 * std::ranges::count(volume.voxels, volume.empty_value()) > std::ssize(volume.voxels);
}

constexpr int kExploredAhead = 8;  // places whose balls are made during the relaxed fit, and so are held all at once

class Inspector {
 public:
  Inspector(Evaluator& evaluator, const Object& object, ObjectOutcome& found, std::span<const Vec3> bone)
      : evaluator_(evaluator), object_(object), found_(found), is_one_body_(is_one_body(object)) {
    const std::vector<Vec3> targets = object.targets();
    named_.resize(targets.size());
    evaluator.level(kJudging);
    evaluator.level(kFinest);
    side_by_side([&] { relaxed_ = std::make_unique<RelaxedFit>(evaluator, found, bone); },
                 [&] {
                   if (targets.empty()) return;
                   draw_for_matching();
                   parallel_jobs(static_cast<int>(targets.size()), [&](int i) {
                     if (i < kExploredAhead) named_[i] = matcher_->explore(targets[i]);
                   });
                 });
  }

  [[nodiscard]] const RelaxedFit& relaxed() const { return *relaxed_; }

  void match_named_places() {
    std::vector<LocalMatch>& places = found_.evidence.places;
    for (const auto& [label, point] : object_.points) places.push_back({label, point});
    if (const std::vector<Vec3> targets = object_.targets(); targets.size() > places.size())
      places.push_back({"", targets.back()});
    std::vector<LocalPosterior> posteriors(places.size());
    parallel_for(static_cast<int>(places.size()), 1, [&](int i) {
      const LocalMatcher::Surroundings around =
          i < kExploredAhead ? std::move(named_[i]) : matcher_->explore(places[i].place);
      posteriors[i] = weigh(around, found_.errors.of_object[i]);
    });
    for (std::size_t i = 0; i < places.size(); ++i) {
      LocalPosterior& own = posteriors[i];
      const Mat3 held = seen(found_.errors.of_object[i], places[i].place);
      if (!(own.move.norm() > least_move_mm(held))) own.move.setZero();
      places[i].move = own.move;
      places[i].absence = own.absence;
      double radius_mm = radius_about(own.mixture, own.move);
      for (std::size_t k = 0; k < places.size(); ++k) {
        if (k != i && (places[k].place - places[i].place).norm() < 1.25 * matcher_->radius_mm())
          radius_mm = std::max(radius_mm, radius_beside(own, posteriors[k]));
      }
      found_.errors.of_places.push_back(widening(held, radius_mm, found_.evidence.has_parallax));
      // A point off a round implant's axis may be anywhere on its circle.
      if (const std::optional<RoundAxis>& round = evaluator_.shape().round_axis)
        found_.errors.of_places.back() +=
            widening(Mat3::Zero(), 2 * (places[i].place - round->nearest_to(places[i].place)).norm(),
                     found_.evidence.has_parallax);
      // The scatter that a deformation adds to the whole's pose is no error of a place that was matched by itself.
      if (const double whole_mm = radius_of(held); radius_mm < whole_mm)
        found_.errors.of_object[i] *= std::pow(radius_mm / whole_mm, 2);
    }
  }

  /// The 95% bound on the mean move of the bone in view. A piece that has broken away is beyond a smooth deformation,
  /// so in a whole CT it is sought where the bone fits worst.
  double bound_mean_move() {
    constexpr double kBoundOverEstimate = 1.5;

    const std::vector<Vec3>& bone = found_.errors.bone;
    std::vector<double> moves;
    for (const Vec3& point : bone) moves.push_back(seen(relaxed_->move_of(point), point).norm());
    if (!is_one_body_) count_worst_part(moves);
    return kBoundOverEstimate * std::reduce(moves.begin(), moves.end()) / static_cast<double>(moves.size());
  }

 private:
  void draw_for_matching() {
    // If the bones around it are not drawn, a part that strayed far would find their edges free for the taking.
    const bool is_isolated = is_one_body_ && object_.volume->material != Material::metal && !object_.is_constrained;
    matcher_ = std::make_unique<LocalMatcher>(
        evaluator_, Placed{&evaluator_.pyramid().model(), found_.world_from_volume, found_.deformation}, !is_isolated);
  }

  /// Raises the moves of the bone around the part that fits worst to that part's own.
  void count_worst_part(std::vector<double>& moves) {
    constexpr double kPartPixels = 9;
    const std::vector<Vec3>& bone = found_.errors.bone;
    const std::optional<Vec3> worst = relaxed_->worst_of(bone, kPartPixels * evaluator_.pixel_mm(kJudging));
    if (!worst) return;
    draw_for_matching();
    LocalPosterior posterior = weigh(matcher_->explore(*worst), relaxed_->covariance_at(*worst));
    // It was picked for fitting badly, so it gains by any escape. A far one says only that it is not where it was.
    const auto is_escape = [&](const Vec3& move) { return move.norm() > matcher_->radius_mm() / 4; };
    for (Component& one : posterior.mixture) {
      if (!is_escape(one.mean)) continue;
      posterior.absence += one.weight;
      one = {one.weight, Vec3::Zero(), posterior.mixture.back().covariance};
    }
    if (is_escape(posterior.move)) posterior.move.setZero();
    found_.evidence.worst_part = {"", *worst, posterior.move, posterior.absence,
                                  radius_about(posterior.mixture, posterior.move)};
    double expected_mm = posterior.absence * matcher_->radius_mm() / 12;
    for (const Component& one : posterior.mixture) expected_mm += one.weight * one.mean.norm();
    for (std::size_t i = 0; i < bone.size(); ++i) {
      // Its extent is not known, and may be well beyond the ball's.
      const double within = std::clamp(2 - (bone[i] - *worst).norm() / matcher_->radius_mm(), 0.0, 1.0);
      moves[i] = std::max(moves[i], within * expected_mm);
    }
  }

  /// Under this, a point stays where the whole has it, and the move only widens its radius.
  [[nodiscard]] double least_move_mm(const Mat3& held) const {
    // An implant is as it was made, so a part that lies elsewhere shows that the mesh is another's.
    if (object_.volume->material == Material::metal) return HUGE_VAL;
    // The points of a deformed body agree with its displacement field for as long as they can.
    return std::max(radius_of(held), found_.deformed_state ? found_.evidence.max_error_mm / 2 : 0);
  }

  [[nodiscard]] LocalPosterior weigh(const LocalMatcher::Surroundings& around, const Mat3& held) const {
    const Vec3& place = around.place;
    const bool is_in_view = std::ranges::any_of(
        evaluator_.views(), [&](const View& view) { return view.camera.sees(found_.world_from_volume * place); });
    LocalMatcher::Expected expected{
        .held = {.covariance = held}, .relaxed = {.covariance = held}, .match = relaxed_->match()};
    if (is_in_view || !is_one_body_)
      expected.relaxed = {.mean = relaxed_->move_of(place), .covariance = relaxed_->covariance_at(place)};
    if (const auto& residual = found_.evidence.non_rigid; residual && !found_.deformed_state)
      expected.residual_gain = residual->gain;
    return matcher_->weigh(around, expected);
  }

  /// Less what one view cannot see.
  [[nodiscard]] Vec3 ray_at(const Vec3& point) const {
    if (found_.evidence.has_parallax) return Vec3::Zero();
    return evaluator_.views()[0].camera.ray_in(found_.world_from_volume, point).normalized();
  }
  [[nodiscard]] Vec3 seen(const Vec3& move, const Vec3& point) const {
    return move - move.dot(ray_at(point)) * ray_at(point);
  }
  [[nodiscard]] Mat3 seen(const Mat3& covariance, const Vec3& point) const {
    return found_.evidence.has_parallax ? covariance : across_ray(covariance, ray_at(point));
  }

  /// The round error that widens another's radius to about this one.
  static Mat3 widening(const Mat3& error, double radius_mm, bool in_space) {
    const double unit = radius_of(Mat3(Vec3(1, 1, in_space ? 1 : 0).asDiagonal()));
    const double lacking = radius_mm * radius_mm - std::pow(radius_of(error), 2);
    return (lacking < 0 ? 0 : lacking) / (unit * unit) * Mat3::Identity();
  }

  Evaluator& evaluator_;
  const Object& object_;
  ObjectOutcome& found_;
  bool is_one_body_;
  std::unique_ptr<RelaxedFit> relaxed_;
  std::unique_ptr<LocalMatcher> matcher_;
  std::vector<LocalMatcher::Surroundings> named_;
};

}  // namespace

Mat3 unseen_camera_error(std::span<const View> views, const Rigid& world_from_volume, const Vec3& centre,
                         double epipolar_mm) {
  constexpr double kUnseenOverSeen = 2.5;
  const auto [first, second] = widest_pair(views);
  const auto ray_of = [&](int view) { return views[view].camera.ray_in(world_from_volume, centre).normalized(); };
  const double sine = std::max(ray_of(first).cross(ray_of(second)).norm(), kLeastParallaxSine);
  const Vec3 along = kUnseenOverSeen / sine * ray_of(first);
  return epipolar_mm * epipolar_mm * (along * along.transpose() + Mat3::Identity() / 4);
}

void measure_model_errors(const SearchSpace& space, const Object& object, ObjectOutcome& found) {
  Evaluator& evaluator = space.evaluator;
  const ObjectLog::Stage stage(evaluator.log(), "model errors");
  const std::vector<Vec3> bone = bone_in_view(evaluator, found.world_from_volume);
  if (bone.size() < kLeastBone) {
    found.evidence.shows_too_little = true;
    return;
  }
  found.errors.bone = bone_in_view(evaluator, found.world_from_volume, true);
  if (found.errors.bone.size() < kLeastBone) found.errors.bone = bone;

  if (found.evidence.is_metal) found.evidence.mesh_end = worst_end(evaluator, found.world_from_volume);
  Inspector inspector(evaluator, object, found, bone);
  if (!inspector.relaxed().move_of(bone[0]).allFinite() || !inspector.relaxed().covariance_at(bone[0]).allFinite()) {
    found.errors.bone.clear();  // which leaves the error unbounded
    return;
  }
  if (found.evidence.has_parallax) {
    found.evidence.epipolar_mm = inspector.relaxed().epipolar_mm();
    const Vec3 centre =
        std::accumulate(bone.begin(), bone.end(), Vec3(Vec3::Zero())) / static_cast<double>(bone.size());
    found.errors.of_cameras =
        unseen_camera_error(evaluator.views(), found.world_from_volume, centre, found.evidence.epipolar_mm);
  }
  if (object.targets().empty()) {
    found.errors.of_parts_mm = inspector.bound_mean_move();
    return;
  }
  inspector.match_named_places();
}

void follow_target(const SearchSpace& space, const Object& object, ObjectOutcome& found) {
  Evidence& evidence = found.evidence;
  if (evidence.places.empty() || !(object.focus || object.planned)) return;  // the target is the last place
  const Mat3 turn = found.world_from_volume.linear();
  const Rigid moved =
      space.motion.constrain(found.world_from_volume * Eigen::Translation3d(evidence.places.back().move));
  const Vec3 shift = moved.translation() - found.world_from_volume.translation();
  found.world_from_volume = moved;
  for (LocalMatch& place : evidence.places) place.move -= turn.transpose() * shift;
  evidence.target_shift = turn.transpose() * shift;
  // What bounds and locked axes hold back stays an error of the correction.
  found.errors.of_places.back() += evidence.places.back().move * evidence.places.back().move.transpose() / 3;
  evidence.is_on_bound = evidence.is_on_bound || space.motion.is_at_bound(moved);

  Mat6 covariance = evidence.uncertainty.value().covariance();
  covariance.topLeftCorner<3, 3>() +=
      turn * (found.errors.of_places.back() + found.errors.of_cameras) * turn.transpose();
  evidence.uncertainty =
      intervals_of(covariance, evidence.uncertainty.value().centre + shift, space.evaluator.views()[0].camera, 0);
}

}  // namespace rayfit
