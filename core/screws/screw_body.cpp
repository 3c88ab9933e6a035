#include "core/screws/screw_body.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rayfit {
namespace {

constexpr double kShortestHeadMm = 1;
/// The core and the threads together show about this share of the outer radius.
constexpr double kUsualRadius = 0.88;

/// As `deviations` near 0, but it gives way to images that say otherwise.
double yielding(double deviations) {
  constexpr double kFirmUpTo = 2.5;
  return std::copysign(kFirmUpTo * std::sqrt(std::log1p(std::pow(deviations / kFirmUpTo, 2))), deviations);
}

}  // namespace

ScrewBody::ScrewBody(const Screw& screw, const std::optional<Segment>& expected, const Segment& start, int views)
    : screw_(&screw),
      expected_(expected),
      values_(Vector::Zero(kDensities + 2 * views)),
      aside_(start.direction().unitOrthogonal()) {
  const double radius = screw.diameter_mm / 2;
  values_.head<kHeadDensity>() << start.tip, start.entry, 0, 0, kUsualRadius * radius, kUsualRadius * radius,
      kShortestHeadMm, kShortestHeadMm, 1.5 * radius, 0;
}

double ScrewBody::off_path_mm() const {
  return expected_ ? std::hypot(axis().distance(expected_->entry), (axis().tip - expected_->tip).norm()) : 0;
}

bool ScrewBody::is_astray() const {
  constexpr double kAsideMm = 12;
  const Segment own = axis();
  // A plan may begin at the skin, and a wire may be only part of the way in.
  const double usual_mm = expected_ ? std::min(expected_->length(), 10 * screw_->diameter_mm) : 5 * screw_->diameter_mm;
  if (has_head() && own.length() < screw_->length_mm.value_or(usual_mm) / 2) return true;
  return expected_ && std::max(own.distance(expected_->entry), expected_->distance(own.tip)) > kAsideMm;
}

bool ScrewBody::has_head() const {
  constexpr double kWider = 1.4;
  if (screw_->profile.empty()) return values_[kHeadRadius] > kWider * values_[kRadius];
  return std::ranges::max(screw_->profile, {}, &ProfileKnot::radius_mm).radius_mm > kWider * values_[kRadius];
}

Segment ScrewBody::shaft() const {
  Segment own = axis();
  if (has_head() || !screw_->profile.empty()) return own;
  return {own.at(-values_[kNeck] - values_[kHeadLength]), own.tip};
}

std::vector<ProfileKnot> ScrewBody::profile() const {
  const double length = axis().length();
  if (screw_->profile.empty()) {
    const double radius = values_[kRadius];
    // If this were fitted, it would take the last thread for a blunt end. A flat one is a short taper.
    const double at_tip = 0.3 * radius;
    return {{0, at_tip},
            {values_[kTaper] / 2, (at_tip + radius) / 2},
            {values_[kTaper], radius},
            {std::min(2.25 * screw_->diameter_mm, length), radius},
            {length, radius}};
  }
  // The middle of a mesh's shaft stretches, as the screw that was put in may be of another length.
  const double made = screw_->length_mm.value();
  std::vector<ProfileKnot> knots = screw_->profile;
  for (ProfileKnot& knot : knots)
    knot.from_tip_mm += (length - made) * std::clamp(2 * knot.from_tip_mm / made - 0.5, 0.0, 1.0);
  return knots;
}

std::vector<ProfileKnot> ScrewBody::outer_profile() const {
  std::vector<ProfileKnot> knots = profile();
  const double length = shaft().length();
  std::erase_if(knots, [&](const ProfileKnot& knot) { return knot.from_tip_mm > 0.75 * length; });
  // Threads show only faintly, so the stated diameter counts unless the images show more.
  const double widest = std::ranges::max(knots, {}, &ProfileKnot::radius_mm).radius_mm;
  const double outer = std::max(screw_->diameter_mm / 2, widest);
  for (ProfileKnot& knot : knots) knot.radius_mm *= outer / std::max(widest, 1e-3);
  knots.push_back({length, outer});
  return knots;
}

std::vector<Frustum> ScrewBody::parts(int view) const {
  const Segment own = axis();
  const Vec3 back = -own.direction();
  const double density = density_in(view);
  const std::vector<ProfileKnot> knots = profile();
  std::vector<Frustum> all;
  all.reserve(knots.size() + 2);
  for (std::size_t i = 1; i < knots.size(); ++i) {
    // A tip that a diaphragm makes faint would otherwise be cut off.
    const double near_tip =
        std::clamp(1 - (knots[i - 1].from_tip_mm + knots[i].from_tip_mm) / (5 * screw_->diameter_mm), 0.0, 1.0);
    all.push_back({own.tip + knots[i - 1].from_tip_mm * back, own.tip + knots[i].from_tip_mm * back,
                   knots[i - 1].radius_mm, knots[i].radius_mm,
                   density * std::exp(near_tip * values_[kDensities + 2 * view + 1])});
  }
  if (!screw_->profile.empty()) return all;
  const Vec3 pivot = own.entry + values_[kNeck] * back;
  const Vec3 up = (back + tilt_axes() * values_.segment<2>(kTilt)).normalized();
  const double wide = values_[kHeadRadius];
  const Vec3 floor = pivot + 0.4 * values_[kHeadLength] * up;
  all.push_back({pivot - values_[kNeck] * up, pivot, (values_[kRadius] + wide) / 2, wide, density});
  all.push_back({pivot, floor, wide, wide, density});
  all.push_back({floor, pivot + values_[kHeadLength] * up, wide, wide, density * std::exp(values_[kHeadDensity])});
  return all;
}

std::vector<int> ScrewBody::free_parameters(bool details) const {
  std::vector<int> all(values_.size());
  std::iota(all.begin(), all.end(), 0);
  const int first_held = !screw_->profile.empty() ? kTilt : details ? kDensities : kNeck;
  all.erase(all.begin() + first_held, all.begin() + kDensities);
  return all;
}

Vector ScrewBody::residuals() const {
  constexpr double kFromExpectedMm = 8;
  constexpr double kHeadTilt = 0.2;
  constexpr double kDensityDeviation = 0.2;
  constexpr double kTipDensityDeviation = 0.3;
  const double radius = screw_->diameter_mm / 2;
  const Segment own = axis();

  const auto densities = values_.size() - kDensities;
  Vector all = Vector::Zero(23 + densities);
  // A wire's far end may be anywhere along it.
  if (expected_) all.head<6>() << own.tip - expected_->tip, own.at(own.along(expected_->entry)) - expected_->entry;
  all.head<6>() /= kFromExpectedMm;
  all.segment<2>(6) = values_.segment<2>(kTilt) / kHeadTilt;
  // Until the screws of one make have been fitted together, nothing tells their excess.
  const double within_mm = usual_make_ || !screw_->profile.empty() ? 0.3 : 1.5;
  if (screw_->length_mm) all[8] = yielding((shaft().length() - *screw_->length_mm - values_[kExcess]) / within_mm);
  all.segment<7>(9) << (values_[kRadius] / radius - kUsualRadius) / 0.15, (values_[kHeadRadius] / radius - 1.5) / 1.5,
      (values_[kHeadLength] - 6) / 8, (values_[kNeck] - 3) / 3, (values_[kTaper] / radius - 1.5) / 1.5,
      values_[kExcess] / 2.5, values_[kHeadDensity] / 0.6;
  if (usual_make_) all.segment<7>(16) = (make() - *usual_make_).cwiseQuotient(make_deviations());
  for (int i = 0; i < densities; ++i)
    all[23 + i] = values_[kDensities + i] / (i % 2 == 0 ? kDensityDeviation : kTipDensityDeviation);
  return all;
}

bool ScrewBody::is_made_as(const ScrewBody& other) const {
  return screw_->profile.empty() && other.screw_->profile.empty() && screw_->diameter_mm == other.screw_->diameter_mm;
}

ScrewBody::Make ScrewBody::make_deviations() const {
  const double radius = screw_->diameter_mm / 2;
  return {0.02 * radius, 0.05 * radius, 0.5, 0.3, 0.08 * radius, 0.1, 0.1};
}

ScrewBody ScrewBody::made_as(const ScrewBody& other) const {
  ScrewBody own = *this;
  own.values_.segment<Make::SizeAtCompileTime>(kRadius) = other.make();
  own.usual_make_ = other.usual_make_;
  return own;
}

void share_makes(std::span<ScrewBody> bodies) {
  for (ScrewBody& body : bodies) {
    ScrewBody::Make sum = ScrewBody::Make::Zero();
    int count = 0;
    for (const ScrewBody& other : bodies) {
      if (!body.is_made_as(other)) continue;
      sum += other.make();
      ++count;
    }
    if (count > 0) body.expect_make(sum / count);
  }
}

Mat3 ScrewBody::step_axes() const { return (Mat3() << axis().direction(), tilt_axes()).finished(); }

ScrewBody ScrewBody::nudged(int parameter, double step) const {
  ScrewBody other = *this;
  if (parameter < kTilt) {
    other.values_.segment<3>(parameter < kBase ? kTip : kBase) += step * step_axes().col(parameter % 3);
  } else {
    other.values_[parameter] += step;
  }
  return other;
}

ScrewBody ScrewBody::with_values(Vector values) const {
  const double radius = screw_->diameter_mm / 2;
  const double shortest = screw_->profile.empty() ? 3 * radius : 0.6 * screw_->length_mm.value();
  Segment own{values.segment<3>(kBase), values.segment<3>(kTip)};
  if (!(own.length() >= shortest) || !values.allFinite()) return *this;
  const auto keep_within = [&](int parameter, double least, double most) {
    values[parameter] = std::clamp(values[parameter], least, most);
  };
  keep_within(kRadius, 0.6 * radius, 1.4 * radius);
  keep_within(kHeadRadius, 0.9 * values[kRadius], 4 * radius);
  keep_within(kTaper, 0.1 * radius, std::min(4 * radius, own.length() / 2));

  for (int i = kHeadDensity; i < values.size(); ++i) keep_within(i, -2, 1.5);
  keep_within(kHeadLength, kShortestHeadMm, 20);
  keep_within(kNeck, kShortestHeadMm, 8);
  ScrewBody other = *this;
  other.values_ = std::move(values);
  return other;
}

ScrewBody ScrewBody::with_axis(const Segment& axis) const {
  Vector values = values_;
  values.head<6>() << axis.tip, axis.entry;
  return with_values(std::move(values));
}

ScrewBody ScrewBody::in_place_of(const ScrewBody& other) const {
  if (!is_made_as(other)) return with_axis(other.axis());
  ScrewBody own = other;
  own.screw_ = screw_;
  own.expected_ = expected_;
  return own;
}

Eigen::Matrix<double, 3, 2> ScrewBody::tilt_axes() const {
  const Vec3 first = aside_.cross(axis().direction()).normalized();
  return (Eigen::Matrix<double, 3, 2>() << first, axis().direction().cross(first)).finished();
}

ScrewBody ScrewBody::with_tip(const Vec3& tip) const {
  if (!screw_->profile.empty() || !has_head()) return with_axis({axis().entry, tip});
  const Vec3 up = tilt_axes() * values_.segment<2>(kTilt) - axis().direction();
  const Segment from_pivot{axis().at(-values_[kNeck]), tip};
  ScrewBody other = with_axis({from_pivot.at(values_[kNeck]), tip});
  other.values_.segment<2>(kTilt) =
      other.tilt_axes().transpose() * up / std::max(-up.dot(other.axis().direction()), 0.5);
  return other;
}

ScrewBody ScrewBody::with_head(double radius_mm, double length_mm) const {
  Vector values = values_;
  values.segment<2>(kTilt).setZero();
  values[kNeck] = 0.3 * length_mm;
  values[kHeadLength] = 0.7 * length_mm;
  values[kHeadRadius] = radius_mm;
  ScrewBody other = with_values(std::move(values));
  other.usual_make_.reset();
  return other;
}

ScrewBody ScrewBody::blunted() const {
  if (!screw_->profile.empty()) return *this;
  Vector values = values_;
  const double cut = values[kTaper] / 2;
  values.segment<3>(kTip) -= cut * axis().direction();
  values[kExcess] -= screw_->length_mm ? cut : 0;
  values[kTaper] = 0;
  return with_values(std::move(values));
}

ScrewBody ScrewBody::moved(const Rigid& motion) const {
  ScrewBody other = *this;
  const Segment own = motion * axis();
  other.values_.head<kTilt>() << own.tip, own.entry;
  other.aside_ = motion.linear() * aside_;
  if (expected_) other.expected_ = motion * *expected_;
  return other;
}

}  // namespace rayfit
