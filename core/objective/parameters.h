#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/geometry/algebra.h"
#include "core/geometry/deformation.h"
#include "core/geometry/distortion.h"
#include "core/objective/motion.h"

// What a refinement fits is a list of parameter blocks. Another kind of thing to fit is one more kind of block.
namespace rayfit {

/// Where everything stands.
struct Placement {
  std::vector<Rigid> world_from_volume;  ///< for each object
  /// For each view, what takes the rays of its camera to those in force. Any change of a camera is such a map.
  std::vector<Affine> world_from_camera_world;
  // Only a `TiledProblem` heeds these.
  std::map<int, Distortion> distortions;             ///< by view
  std::map<std::size_t, Deformation> is_deformable;  ///< by object
};

/// A Gaussian belief about a block's parameters. With no precision, there is none.
struct Prior {
  Vector mean;
  Matrix precision;
};

/// A place on the ray of a pixel.
struct RayPoint {
  std::size_t object = 0;
  int view = 0;
  Vec3 place;  ///< in the object's bent frame
  Vec2 stored_pixel;
  Eigen::Matrix<double, 3, 2> per_pixel;  ///< how the place moves as the ray moves by a corrected column or row
};

/// Some parameters that are 0 at the start. One unit of each moves a shadow by about 1 mm.
class ParameterBlock {
 public:
  ParameterBlock() = default;
  ParameterBlock(const ParameterBlock&) = delete;
  ParameterBlock& operator=(const ParameterBlock&) = delete;
  virtual ~ParameterBlock() = default;

  [[nodiscard]] virtual int size() const = 0;
  /// Moves its part of the start. The chain rule is worked out from this, so it must be smooth.
  virtual void apply(std::span<const double> parameters, Placement& placement) const = 0;
  [[nodiscard]] virtual Prior prior() const { return {}; }
  /// What a belief that is not quite Gaussian adds to the prior's penalty. It adds its derivatives to `gradient`.
  virtual double further_penalty(std::span<const double> /*parameters*/, std::span<double> /*gradient*/) const {
    return 0;
  }

  /// Whether it moves rays by no affine map. It must then tell how each parameter moves a ray's point in the volume.
  [[nodiscard]] virtual bool is_local() const { return false; }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): Eigen takes a block to write to by value
  virtual void write_motions(const RayPoint& /*point*/, Eigen::Ref<Eigen::Matrix3Xd> /*motions*/) const {}
};

using ParameterBlocks = std::vector<std::unique_ptr<ParameterBlock>>;

/// An object's pose, as far as `motion` allows.
class PoseBlock final : public ParameterBlock {
 public:
  PoseBlock(std::size_t object, const Motion& motion, const Chart& chart)
      : object_(object), motion_(motion), chart_(chart) {}

  [[nodiscard]] int size() const override { return chart_.size; }
  void apply(std::span<const double> parameters, Placement& placement) const override;

 private:
  std::size_t object_;
  const Motion& motion_;
  Chart chart_;
};

/// A camera's rigid motion about a point of the world.
class CameraBlock final : public ParameterBlock {
 public:
  /// A turn is counted by how far it moves a point `radius_mm` away. `expected` and `deviations` are the prior's mean
  /// and standard deviations, as steps; see `motion_about`.
  CameraBlock(std::size_t view, const Vec3& centre, double radius_mm, const Vec6& expected, const Vec6& deviations);

  [[nodiscard]] int size() const override { return 6; }
  void apply(std::span<const double> parameters, Placement& placement) const override;
  [[nodiscard]] Prior prior() const override { return prior_; }

 private:
  std::size_t view_;
  Vec3 centre_;
  Vec6 step_per_unit_;
  Prior prior_;
};

}  // namespace rayfit
