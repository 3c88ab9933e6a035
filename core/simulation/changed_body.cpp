#include "core/simulation/changed_body.h"

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/image/interpolation.h"

namespace rayfit {
namespace {

double ramp(double value, double from, double to) { return std::clamp((value - from) / (to - from), 0.0, 1.0); }

/// Two rods, each on three pedicle screws, about the origin.
bool is_in_hardware(const Vec3& place) {
  constexpr double kRadiusMm = 3;
  constexpr double kLevelMm = 28;
  const Vec2 head(21, 34);
  const Vec2 tip(11, -10);
  const Vec2 across(std::abs(place.x()), place.y());
  if (std::abs(place.z()) > kLevelMm + kRadiusMm) return false;
  const double along = std::clamp((across - head).dot(tip - head) / (tip - head).squaredNorm(), 0.0, 1.0);
  return (across - head).norm() < kRadiusMm ||
         std::hypot((head + along * (tip - head) - across).norm(), std::remainder(place.z(), kLevelMm)) < kRadiusMm;
}

}  // namespace

Vec3 BodyChange::in_volume(const Vec3& in_patient) const {
  const Vec3 arm = in_patient - centre;
  return in_patient - std::tanh(arm.z() / bend_length_mm) / 2 * bend.cross(arm) -
         ramp((in_patient.head<2>() - spine).norm(), 40, 140) * breath -
         ramp((in_patient - slip_centre).norm(), slip_radius_mm + 7, slip_radius_mm - 7) * slip;
}

Vec3 BodyChange::in_patient(const Vec3& in_volume) const {
  Vec3 place = in_volume;
  for (int round = 0; round < 80; ++round) place += (in_volume - this->in_volume(place)) / 2;
  return place;
}

Vec2 spine_of(const Shape& shape) {
  constexpr double kMiddleMm = 25;
  std::vector<double> sideways;
  for (const Vec3& point : shape.points) sideways.push_back(point.x());
  const double middle = median(sideways);
  std::vector<double> backwards;
  for (const Vec3& point : shape.points) {
    if (std::abs(point.x() - middle) < kMiddleMm) backwards.push_back(point.y());
  }
  return {middle, quantile(backwards, 0.6)};
}

Volume changed_body(const Volume& ct, const BodyChange& change) {
  constexpr float kLeastBoneHu = 100;
  constexpr float kSoftHu = 30;
  constexpr float kMetalHu = 9000;
  constexpr double kSoftMoveMm = 4;
  const Affine voxel_from_volume = ct.volume_from_voxel.inverse();
  const auto ct_at = [&](const Vec3& place) { return interpolated(ct.voxels, ct.size, voxel_from_volume * place); };
  const auto value_at = [&](const Vec3& place) {
    const Vec3 from = change.in_volume(place);
    if (change.resection_mm > 0 && is_in_hardware(place - change.centre)) return kMetalHu;
    const float value = ct_at(from);
    if ((from - change.centre - Vec3(0, 25, 0)).norm() < change.resection_mm) return std::min(value, kSoftHu);
    if (value > kLeastBoneHu) return value;
    const float soft = ct_at(from + kSoftMoveMm * Vec3((change.soft_waves * from).array().sin()));
    return soft > kLeastBoneHu ? value : soft;
  };
  Volume body = ct;
  parallel_for(ct.size[1] * ct.size[2], 16, [&](int row) {
    const int y = row % ct.size[1];
    const int z = row / ct.size[1];
    for (int x = 0; x < ct.size[0]; ++x)
      body.voxels[voxel_index(ct.size, x, y, z)] = value_at(ct.volume_from_voxel * Vec3(x, y, z));
  });
  measure_values(body, Units::hu);
  return body;
}

}  // namespace rayfit
