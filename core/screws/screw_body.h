#pragma once

#include <span>

#include "core/scene/screw.h"
#include "core/screws/frustum.h"

namespace rayfit {

/// A screw in the world, as it is fitted: a shaft that tapers, and a head that may tilt as a polyaxial one does.
class ScrewBody {
 public:
  /// Where each parameter lies. Lengths are in mm, and densities are logarithms.
  enum Parameter {
    kTip = 0,
    kBase = 3,  ///< where the shaft meets the head
    kTilt = 6,  ///< of the head, as two slopes
    kRadius = 8,
    kHeadRadius,
    kHeadLength,
    kNeck,    ///< the length over which the head widens; it tilts about the end of that
    kTaper,   ///< the length over which the shaft narrows
    kExcess,  ///< of the shaft over its stated length, which makers count from different places; it is not drawn

    kHeadDensity,  ///< of its upper part, which is open for a rod or a driver
    kDensities,    ///< the shaft's and the tip's in each view, as scatter lowers metal's contrast unevenly
  };

  /// The parameters from `kRadius` on that screws of one make have in common.
  using Make = Eigen::Matrix<double, kDensities - kRadius, 1>;

  /// `screw` must outlive it. `expected` is where a plan or clicks have it.
  ScrewBody(const Screw& screw, const std::optional<Segment>& expected, const Segment& start, int views);

  [[nodiscard]] const Screw& screw() const { return *screw_; }
  [[nodiscard]] const Vector& values() const { return values_; }
  /// From the base to the tip.
  [[nodiscard]] Segment axis() const { return {values_.segment<3>(kBase), values_.segment<3>(kTip)}; }
  [[nodiscard]] double density_in(int view) const { return std::exp(values_[kDensities + 2 * view]); }
  [[nodiscard]] bool is_expected() const { return expected_.has_value(); }
  /// From where it is expected, over both ends; 0 if it is not.
  [[nodiscard]] double off_path_mm() const;
  /// Whether it lies beyond where the search for it is thorough, or is a head with a mere stub.
  [[nodiscard]] bool is_astray() const;
  [[nodiscard]] bool has_head() const;
  /// The axis, and with it a head that is no wider.
  [[nodiscard]] Segment shaft() const;
  /// The outline of that, threads included.
  [[nodiscard]] std::vector<ProfileKnot> outer_profile() const;
  [[nodiscard]] std::vector<Frustum> parts(int view) const;

  /// Whether a parameter changes what a view shows.
  static bool shows_in(int parameter, int view) {
    return parameter < kDensities ? parameter != kExcess : (parameter - kDensities) / 2 == view;
  }
  /// The parameters that are fitted. Coarse images show no `details`.
  [[nodiscard]] std::vector<int> free_parameters(bool details) const;
  /// The priors' residuals, in standard deviations.
  [[nodiscard]] Vector residuals() const;

  /// Whether both have fitted shapes and one diameter.
  [[nodiscard]] bool is_made_as(const ScrewBody& other) const;
  [[nodiscard]] Make make() const { return values_.segment<Make::SizeAtCompileTime>(kRadius); }
  /// How far screws of one make differ.
  [[nodiscard]] Make make_deviations() const;
  /// A prior then holds it near this.
  void expect_make(const Make& usual) { usual_make_ = usual; }
  /// With the other's make, and its prior.
  [[nodiscard]] ScrewBody made_as(const ScrewBody& other) const;

  /// The ways in which its ends step: along the axis, and across it. So the flanks' sharp edges stay out of the slight
  /// pull along it.
  [[nodiscard]] Mat3 step_axes() const;
  [[nodiscard]] ScrewBody nudged(int parameter, double step) const;
  /// Within the shapes that a screw can have.
  [[nodiscard]] ScrewBody with_values(Vector values) const;
  [[nodiscard]] ScrewBody with_axis(const Segment& axis) const;
  /// With the other's shape too, if they are of one make.
  [[nodiscard]] ScrewBody in_place_of(const ScrewBody& other) const;
  /// Its head stays as it is.
  [[nodiscard]] ScrewBody with_tip(const Vec3& tip) const;
  [[nodiscard]] ScrewBody with_head(double radius_mm, double length_mm) const;
  /// Cut off flat where that leaves its volume about as it is.
  [[nodiscard]] ScrewBody blunted() const;
  [[nodiscard]] ScrewBody moved(const Rigid& motion) const;

 private:
  [[nodiscard]] std::vector<ProfileKnot> profile() const;
  /// The two ways in which the head tilts.
  [[nodiscard]] Eigen::Matrix<double, 3, 2> tilt_axes() const;

  const Screw* screw_;
  std::optional<Segment> expected_;
  Vector values_;
  Vec3 aside_;  ///< the first way in which the head tilts
  std::optional<Make> usual_make_;
};

/// Holds each body near the mean of those that are made as it is.
void share_makes(std::span<ScrewBody> bodies);

}  // namespace rayfit
