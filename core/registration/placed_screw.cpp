#include "core/registration/placed_screw.h"

#include "core/image/interpolation.h"
#include "core/registration/points.h"

namespace rayfit {
namespace {

/// What a real screw's shape, the blur and the scatter leave of the fit, across the axis and along it.
constexpr double kModelAcrossMm = 0.15;
constexpr double kModelAlongMm = 0.45;

/// The error of the bone at one of its points, in the world. `beams` are those that place it.
Mat3 covariance_of_bone(const PlacedPoint& point, const ObjectOutcome& bone, std::span<const Vec3> beams,
                        bool has_parallax) {
  if (!bone.evidence.depth_is_weak)
    return std::pow(point.radius_mm / radius_of(Mat3::Identity()), 2) * Mat3::Identity();
  const double variance = std::pow(point.radius_mm / radius_of(Vec3(1, 1, 0).asDiagonal()), 2);
  if (!has_parallax) return variance * Mat3::Identity();
  // The radius is across each beam, and their errors are not independent.
  Mat3 seen = Mat3::Zero();
  for (const Vec3& beam : beams) seen += across_ray(Mat3::Identity(), beam) / static_cast<double>(beams.size());
  return variance / 2 * seen.inverse();
}

double degrees_apart(const Vec3& a, const Vec3& b) { return degrees(std::atan2(a.cross(b).norm(), a.dot(b))); }

/// A screw's errors, in the world.
class ScrewErrors {
 public:
  ScrewErrors(const FittedScrew& fitted, const std::array<Mat3, 2>& of_bone, const Segment& ends,
              std::optional<Vec3> beam)
      : fitted_(fitted), axis_(fitted.body.axis()), of_bone_(of_bone), ends_(ends), beam_(std::move(beam)) {}

  /// Of the screw's point nearest to `point`, against the bone.
  [[nodiscard]] Mat3 at(const Vec3& point) const {
    const double share = axis_.along(point) / axis_.length();
    const Vec3 along = axis_.direction();
    const double in_bone = std::clamp(ends_.along(point) / ends_.length(), 0.0, 1.0);
    return visible(of_fit(share, 1 - share) + kModelAcrossMm * kModelAcrossMm * Mat3::Identity() +
                   kModelAlongMm * kModelAlongMm * along * along.transpose() + (1 - in_bone) * of_bone_[0] +
                   in_bone * of_bone_[1]);
  }

  [[nodiscard]] double direction_degrees() const {
    // The bone's two ends err together for the most part.
    constexpr double kUnshared = 0.25;
    const Mat3 of_screw =
        (of_fit(1, -1) + 2 * kModelAcrossMm * kModelAcrossMm * Mat3::Identity()) / std::pow(axis_.length(), 2);
    const Mat3 of_bone = kUnshared * (of_bone_[0] + of_bone_[1]) / std::pow(ends_.length(), 2);
    double most = degrees(std::atan(radius_of(visible(across_ray(of_screw + of_bone, axis_.direction())))));
    for (const Segment& rival : rivals())
      most = std::max(most, 1.2 * degrees_apart(rival.direction(), axis_.direction()));
    return most;
  }

  /// Across the axis, or for the tip in any direction.
  [[nodiscard]] double rival_mm(const Vec3& point, bool is_tip) const {
    double most = 0;
    for (const Segment& rival : rivals())
      most = std::max(most, is_tip ? (rival.tip - point).norm() : rival.distance(point));
    return most;
  }

  [[nodiscard]] double radius_mm(const Vec3& point, bool is_tip) const {
    const double own = radius_of(is_tip ? at(point) : across_ray(at(point), axis_.direction()));
    return std::max(own, rival_mm(point, is_tip) + own / 2);
  }

  [[nodiscard]] Vec3 seen(const Vec3& move) const { return beam_ ? Vec3(move - move.dot(*beam_) * *beam_) : move; }

 private:
  /// Along one beam there is any number of them.
  [[nodiscard]] std::span<const Segment> rivals() const { return beam_ ? std::span<const Segment>() : fitted_.rivals; }
  [[nodiscard]] Mat3 visible(const Mat3& covariance) const {
    return beam_ ? across_ray(covariance, *beam_) : covariance;
  }
  [[nodiscard]] Mat3 of_fit(double of_tip, double of_base) const {
    Eigen::Matrix<double, 3, 6> mix;
    mix << of_tip * Mat3::Identity(), of_base * Mat3::Identity();
    constexpr double kOfModelError = 2;  // threads and rods make errors that neighbouring pixels share
    return kOfModelError * mix * fitted_.covariance * mix.transpose();
  }

  const FittedScrew& fitted_;
  Segment axis_;
  std::array<Mat3, 2> of_bone_;
  Segment ends_;
  std::optional<Vec3> beam_;
};

/// Where the graded part begins, in mm from the base. At a slanting entry half of any screw stands out. But one that
/// misses the bone where it was meant to enter must not go ungraded until it meets some further on.
double graded_from(const Screw& screw, const Segment& shaft, bool has_head, double entry_mm) {
  constexpr double kLateEntryMm = 6;
  double first = entry_mm;
  if (screw.plan) {
    first = std::min(first, std::max(shaft.along(screw.plan->entry), 0.0) + kLateEntryMm);
  } else if (has_head) {
    first = std::min(first, 1.5 * kLateEntryMm);
  }
  return first + screw.diameter_mm;
}

}  // namespace

Segment ends_in_bone(const ScrewBody& body, const ObjectOutcome& bone) {
  constexpr double kWireInBoneMm = 40;
  const auto in_volume = [&](const Vec3& point) {
    const Vec3 deformed = bone.world_from_volume.inverse() * point;
    return Vec3(deformed - bone.deformation.displacement(deformed));
  };
  const Segment shaft{in_volume(body.shaft().entry), in_volume(body.shaft().tip)};
  const std::optional<Segment>& plan = body.screw().plan;
  const double first = plan ? shaft.along(plan->entry) : body.has_head() ? 0 : shaft.length() - kWireInBoneMm;
  return {shaft.at(std::clamp(first, 0.0, 0.9 * shaft.length())), shaft.tip};
}

ScrewOutcome place_screw(const FittedScrew& fitted, const Segment& ends, const Object& object,
                         const ObjectOutcome& bone, std::span<const ViewOutcome> views) {
  const Screw& screw = fitted.body.screw();
  const PlacedPoint& at_entry = bone.points.at(entry_label(screw));
  const PlacedPoint& at_tip = bone.points.at(tip_label(screw));
  const Mat3 turn = bone.world_from_volume.linear();
  PlacedScrew placed{.world_shaft = fitted.body.shaft(), .match = fitted.match.own};
  Segment& world = placed.world_shaft;
  placed.is_cut_off = fitted.seen_mm < world.length();
  if (placed.is_cut_off) world.entry = world.at(world.length() - fitted.seen_mm);

  // Each end follows the bone around it.
  const Vec3 near_entry = ends.entry + turn.transpose() * (world.at(world.along(at_entry.world)) - at_entry.world);
  const Vec3 tip = ends.tip + turn.transpose() * (world.tip - at_tip.world);
  placed.shaft = {tip - world.length() * (tip - near_entry).normalized(), tip};
  const Segment& shaft = placed.shaft;
  const auto in_world = [&](const Vec3& point) { return world.at(shaft.along(point)); };

  std::vector<Vec3> beams;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (fitted.match.by_view[i]) beams.push_back(views[i].camera.ray_to(world.tip).normalized());
  }
  if (beams.empty())
    return {{Verdict::failed, {{ReasonCode::not_found, "No X-ray shows its tip."}}}, screw.name, screw.diameter_mm};
  placed.depth_is_weak =
      std::ranges::none_of(beams, [&](const Vec3& beam) { return beam.cross(beams[0]).norm() > kLeastParallaxSine; });
  const ScrewErrors errors(fitted,
                           {covariance_of_bone(at_entry, bone, beams, !placed.depth_is_weak),
                            covariance_of_bone(at_tip, bone, beams, !placed.depth_is_weak)},
                           {at_entry.world, at_tip.world},
                           placed.depth_is_weak ? std::optional(beams[0]) : std::nullopt);

  placed.path = {shaft.at(shaft.along(near_entry)), tip};
  const Volume& scanned = object.scan();
  const bool is_scanned = scanned.units != Units::hu || lies_in(scanned, tip);
  if (!placed.depth_is_weak && is_scanned) {
    const BoneAround around(object, shaft, screw.diameter_mm / 2);
    const double entry_mm = around.entry_mm().value_or(shaft.along(near_entry));
    placed.path.entry = shaft.at(entry_mm);
    placed.breach =
        around.breach(fitted.body.outer_profile(), graded_from(screw, shaft, fitted.body.has_head(), entry_mm));
  }
  placed.rival_mm = std::max(errors.rival_mm(world.tip, true), errors.rival_mm(in_world(placed.path.entry), false));
  if (placed.breach) {
    Breach& breach = *placed.breach;
    const Vec3 outwards = turn * breach.outwards;
    const Vec3 place = in_world(breach.place);
    const double own = Uncertainty::kDeviations * std::sqrt(outwards.dot(errors.at(place) * outwards));
    // A rival, or an error, may bring another part of it nearer to the surface than this one.
    const double of_screw = std::max(own, placed.rival_mm);
    breach.least_mm = breach.depth_mm - std::hypot(breach.depth_mm - breach.least_mm, of_screw);
    breach.most_mm = breach.depth_mm + std::hypot(breach.most_mm - breach.depth_mm, of_screw);
  }
  placed.entry_radius_mm = errors.radius_mm(in_world(placed.path.entry), false);
  placed.tip_radius_mm = errors.radius_mm(world.tip, true);
  placed.direction_degrees = errors.direction_degrees();
  if (const std::optional<Segment>& plan = screw.plan) {
    const auto seen = [&](const Vec3& move) { return errors.seen(turn * move); };
    placed.from_plan = {seen(shaft.at(shaft.along(plan->entry)) - plan->entry).norm(), seen(tip - plan->tip).norm(),
                        degrees(2 * std::asin(std::min(1.0, seen(shaft.direction() - plan->direction()).norm() / 2)))};
  }
  return {judge_screw(screw, placed, std::max(at_entry.verdict, at_tip.verdict), bone.evidence.max_error_mm),
          screw.name, screw.diameter_mm, placed};
}

}  // namespace rayfit
