#include "core/search/pose_prior.h"

#include "core/geometry/kinematics.h"

namespace rayfit {
namespace {

constexpr double kRulingNats = 4.6;  // a hundred to one
constexpr double kPreferringNats = 1.5;
constexpr double kOverrulingScore = 1.08;  // twins score within a few percent of each other

/// How far a pose is from one belief.
struct Strain {
  double nats = 0;
  bool is_borne = false;
};

Rigid femur_from_tibia(const PosePrior::Partner& partner, const Rigid& pose) {
  const KneeLink& link = partner.link;
  return ((link.is_tibia ? partner.pose : pose) * link.femur_from_anatomy).inverse() *
         (link.is_tibia ? pose : partner.pose) * link.tibia_from_anatomy;
}

/// Both condyles bear on the tray, so a replaced knee hardly adducts. It turns inwards a little as it flexes.
Strain strain_of_joint(const PosePrior& prior, const Rigid& pose) {
  constexpr double kAdductionDegrees = 2.5;
  constexpr double kUsualRotation = 4;
  constexpr double kRotationDegrees = 10;
  if (!prior.partner || !prior.partner->is_settled) return {};
  const Vec3 angles = turns_of(femur_from_tibia(*prior.partner, pose).linear(), AxisOrder::zxy);
  const double inwards = prior.partner->link.is_left ? -angles[2] : angles[2];
  const double beyond_flexion = -angles[0] - std::clamp(-angles[0], -20.0, 160.0);
  const Vec3 deviations(beyond_flexion / 5, angles[1] / kAdductionDegrees,
                        (inwards - kUsualRotation) / kRotationDegrees);
  return {deviations.squaredNorm() / 2, deviations.norm() < 3};
}

/// A track that has passed the pose at which the twins meet cannot say on which side it came out. So this is wide
/// enough to rule out no twin that has only just parted from it.
Strain strain_of_motion(const PosePrior& prior, const Rigid& pose) {
  constexpr double kLeastDegrees = 2.5;
  if (!prior.prediction) return {};
  const double deviations =
      degrees_between(prior.prediction->pose, pose) / (kLeastDegrees + prior.prediction->step_degrees);
  return {deviations * deviations / 2, deviations < 2};
}

}  // namespace

double PosePrior::lead(const Rigid& pose, const Rigid& other) const {
  double nats = 0;
  for (const auto strain_of : {strain_of_joint, strain_of_motion}) {
    const Strain own = strain_of(*this, pose);
    const double more = strain_of(*this, other).nats - own.nats;
    nats += own.is_borne ? more : std::min(more, 0.0);
  }
  return nats;
}

bool PosePrior::rules_out(const Rigid& pose, const Rigid& rival, double relative_score) const {
  return relative_score < kOverrulingScore && lead(pose, rival) >= kRulingNats;
}

std::optional<bool> PosePrior::prefers(const Rigid& newcomer, const Rigid& best, double relative_score) const {
  if (relative_score * kOverrulingScore > 1 && lead(newcomer, best) > kPreferringNats) return true;
  if (relative_score < kOverrulingScore && lead(best, newcomer) > kPreferringNats) return false;
  return std::nullopt;
}

std::optional<Prior> PosePrior::tie_of_depth(const Rigid& pose, const Camera& camera) const {
  constexpr double kSidewaysMm = 0.5;
  constexpr double kReachMm = 40;  // beyond it, one of the two is not where the knee is
  if (!partner || !partner->link.is_tibia) return std::nullopt;
  const Rigid world_from_tray = pose * partner->link.tibia_from_anatomy;
  const Vec3 beam = camera.ray_to(world_from_tray.translation()).normalized();
  const auto sideways = [own = *partner](const Rigid& at) {
    return femur_from_tibia(own, at).inverse().translation().z();
  };
  if (std::abs(beam.dot(world_from_tray.linear().col(2))) < 0.7 || std::abs(sideways(pose)) > kReachMm)
    return std::nullopt;
  return [sideways](const Placement& placement) -> Vector {
    return Vector::Constant(1, sideways(placement.world_from_volume[0]) / kSidewaysMm);
  };
}

std::optional<Rigid> PosePrior::seated(const Rigid& pose) const {
  if (!partner || !partner->link.is_tibia) return std::nullopt;
  const Mat3 turn = femur_from_tibia(*partner, pose).linear();
  const Vec3 angles = turns_of(turn, AxisOrder::zxy);
  if (std::abs(angles[1]) < 0.7 || std::abs(angles[1]) > 10) return std::nullopt;
  const Rigid& tibia_from_anatomy = partner->link.tibia_from_anatomy;
  const Mat3 levelling = turn.transpose() * rotation_from_turns({angles[0], 0, angles[2]}, AxisOrder::zxy);
  return pose * tibia_from_anatomy * motion_about(Vec3::Zero(), levelling) * tibia_from_anatomy.inverse();
}

PriorEvidence PosePrior::evidence(const Rigid& pose, const Camera& camera, double mirror_ratio) const {
  const bool has_joint = strain_of_joint(*this, pose).is_borne;
  // Which hand the mesh and the camera have is the same in every frame. The match must still not speak against it.
  return {has_joint, strain_of_motion(*this, pose).is_borne,
          (has_joint && mirror_ratio < kOverrulingScore) || (was_trusted && mirror_ratio <= 1),
          tie_of_depth(pose, camera).has_value()};
}

}  // namespace rayfit
