#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/geometry/algebra.h"
#include "core/geometry/deformation.h"
#include "core/geometry/distortion.h"
#include "core/state/motion.h"

namespace rayfit {

/// Where everything stands.
struct Placement {
  std::vector<Rigid> world_from_volume;  ///< for each object
  /// For each view, what takes the rays of its camera to those in force. Any change of a camera is such a map.
  std::vector<Affine> world_from_camera_world;
  // Only `TiledViews` draws these.
  std::map<std::size_t, Distortion> distortions;    ///< by view
  std::map<std::size_t, Deformation> deformations;  ///< by object
};

/// Minus the logarithm of a prior's density, with its derivatives.
struct Penalty {
  double value = 0;
  Vector gradient;
  Matrix hessian;

  /// Of a Gaussian about 0.
  static Penalty gaussian(Matrix precision, const Vector& values);
};

/// A point on the ray of a pixel.
struct RayPoint {
  Vec3 point;  ///< in the object's deformed frame
  Vec2 stored_pixel;
  Eigen::Matrix<double, 3, 2> per_pixel;  ///< how the point moves as the ray moves by a corrected column or row
};

/// What a block's numbers mean. At 0 they change nothing, and one unit of each moves a projection by about 1 mm.
class Parameterisation {
 public:
  /// Rays move by one affine map, or differently at each point of an object or at each pixel of a view.
  enum class Effect { affine, within_object, within_view };

  Parameterisation() = default;
  Parameterisation(const Parameterisation&) = delete;
  Parameterisation& operator=(const Parameterisation&) = delete;
  virtual ~Parameterisation() = default;

  [[nodiscard]] virtual int size() const = 0;
  /// Moves object or view `owner`. The chain rule is worked out from this, so it must be smooth.
  virtual void apply(const Vector& values, std::size_t owner, Placement& placement) const = 0;
  [[nodiscard]] virtual Penalty penalty(const Vector& values, double /*stiffness*/) const {
    return Penalty::gaussian(Matrix::Zero(size(), size()), values);
  }
  /// Takes values that a step has led to back within their bounds.
  virtual void constrain(Vector& /*values*/) const {}
  [[nodiscard]] virtual Effect effect() const { return Effect::affine; }
  /// Unless the effect is affine: how each parameter moves a ray's point in the volume.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): Eigen takes a block to write to by value
  virtual void write_motions(const RayPoint& /*ray*/, Eigen::Ref<Eigen::Matrix3Xd> /*motions*/) const {}
};

struct ParameterBlock {
  std::shared_ptr<const Parameterisation> kind;
  std::size_t owner = 0;
  Vector values;
  bool is_held = false;  ///< then it has its effect, but is not fitted
  double stiffness = 1;  ///< scales a deformation's prior

  [[nodiscard]] int free_size() const { return is_held ? 0 : kind->size(); }
};

/// A belief that may span blocks, such as a joint between two bones: how far a placement is from it, in standard
/// deviations. It is differentiated numerically.
using Prior = std::function<Vector(const Placement&)>;

/// All that a solver may change, and what is believed of it. Its *parameters* are the free blocks' values, in order.
struct State {
  State(std::vector<Rigid> world_from_volume, std::size_t views)
      : origin{std::move(world_from_volume), std::vector<Affine>(views, Affine::Identity())} {}

  /// The new block is free, and at 0.
  ParameterBlock& add(std::shared_ptr<const Parameterisation> kind, std::size_t owner);

  [[nodiscard]] int size() const;
  [[nodiscard]] Vector parameters() const;
  void set_parameters(const Vector& parameters);
  /// The index of a block's first parameter.
  [[nodiscard]] int offset_of(std::size_t block) const;

  [[nodiscard]] Placement placement() const { return nudged(0, 0, true); }
  /// With one parameter changed a little. `with_local` is for blocks whose effect is not affine.
  [[nodiscard]] Placement nudged(int parameter, double by, bool with_local) const;
  [[nodiscard]] Penalty penalty() const;

  Placement origin;
  std::vector<ParameterBlock> blocks;
  std::vector<Prior> priors;
};

/// An object's pose within a chart, and within the bounds of a `Motion` if there is one.
class PoseBlock final : public Parameterisation {
 public:
  explicit PoseBlock(const Chart& chart, const std::optional<Motion>& bounds = {}) : chart_(chart), bounds_(bounds) {}
  [[nodiscard]] int size() const override { return chart_.size; }
  void apply(const Vector& values, std::size_t owner, Placement& placement) const override;

 private:
  Chart chart_;
  std::optional<Motion> bounds_;
};

}  // namespace rayfit
