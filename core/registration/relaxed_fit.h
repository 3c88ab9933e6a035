#pragma once

#include <optional>

#include "core/objective/tiled_views.h"
#include "core/registration/outcome.h"
#include "core/solve/solver.h"

namespace rayfit {

/// A found pose, fitted again on the finest level with two of the model's assumptions dropped: that the body has the
/// shape that was found, and that the views' rays through one bone meet. What changes is an error of the model.
class RelaxedFit {
 public:
  /// `bone` are the points of the volume that the views show.
  RelaxedFit(Evaluator& evaluator, const ObjectOutcome& found, std::span<const Vec3> bone);
  RelaxedFit(const RelaxedFit&) = delete;
  RelaxedFit& operator=(const RelaxedFit&) = delete;
  ~RelaxedFit() = default;

  /// From where the outcome has a point of the volume, along the volume's axes.
  [[nodiscard]] Vec3 move_of(const Vec3& point) const;
  [[nodiscard]] Mat3 covariance_at(const Vec3& point) const;
  /// The most by which a view lies off its epipolar planes, beyond what noise and thick slices explain.
  [[nodiscard]] double epipolar_mm() const;
  /// Its score over the best possible.
  [[nodiscard]] double match() const { return share(solution_.images.score); }
  /// The middle of the bone around the point where the images bear it out least, if that is clearly less than
  /// elsewhere.
  [[nodiscard]] std::optional<Vec3> worst_of(std::span<const Vec3> points, double within_mm) const;

 private:
  std::span<const View> views_;
  Rigid world_from_volume_;
  Deformation found_;
  Mat3 coarseness_;  ///< takes a direction in the world to how much thicker than the finest the voxels are along it
  TiledViews images_;
  Summary solution_{State({}, 0)};
  std::optional<Linearisation> near_;
  Matrix covariance_;
};

}  // namespace rayfit
