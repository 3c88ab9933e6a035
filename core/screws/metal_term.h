#pragma once

#include "core/screws/metal_view.h"

namespace rayfit {

using ScrewBodies = std::vector<ScrewBody>;

/// How well the X-rays bear out one screw. Each is a correlation of gradients along its outline.
struct ScrewMatch {
  double own = 0;        ///< of what the other screws leave unexplained, over all views
  double strength = 0;   ///< of that, over what a whole screw would add, in the view where it is least
  double over_bone = 0;  ///< its contrast over that of as much dense bone, in the view where that is most
  /// Of all the drawn metal; none where the view does not show its tip.
  std::vector<std::optional<double>> by_view;
};

/// Compares the gradients of some screws' projections with the X-rays', while other screws are drawn in. Bone and
/// unknown metal are outliers under a Cauchy loss. Any number of threads may use it.
class MetalTerm {
 public:
  MetalTerm(std::span<const MetalView> views, const ScrewBodies& others);

  [[nodiscard]] std::span<const MetalView> views() const { return views_; }
  /// What the other screws leave unexplained.
  [[nodiscard]] const Gradients& residual(std::size_t view) const { return drawn_[view].residual; }

  /// A chi-squared, priors included, less that with none of these screws. So it is negative if they are there.
  [[nodiscard]] double cost(std::span<const ScrewBody> bodies) const;

  [[nodiscard]] ScrewMatch match(const ScrewBody& body) const;
  /// The covariance that a tip gains where its head or other screws hide it, as their shapes are known only roughly.
  [[nodiscard]] Mat3 covariance_of_hiding(const ScrewBody& body) const;

  /// What a fit frees. Only a fit of all screws of a make can change that make for all.
  enum class Freed { pose, details, makes };
  /// Over the bodies' free parameters, one body after the other. Ends move along their `step_axes`.
  struct NormalEquations {
    Matrix hessian;
    Vector descent;
  };
  [[nodiscard]] NormalEquations linearise(std::span<const ScrewBody> bodies, Freed freed) const;

  /// Levenberg-Marquardt. Returns the cost.
  double optimise(std::span<ScrewBody> bodies, int most_steps, Freed freed) const;

 private:
  struct Drawn {
    PixelArray path;  ///< with the gradients' border
    Gradients residual;
  };
  struct Comparison;
  [[nodiscard]] Comparison compare(std::size_t view, std::span<const ScrewBody> bodies) const;

  /// Those of the priors alone.
  static NormalEquations of_priors(std::span<const ScrewBody> bodies, Freed freed);

  std::span<const MetalView> views_;
  std::vector<Drawn> drawn_;
};

/// Sets a view's law and gains to those under which these screws cost least. `index` is the view's among the bodies'
/// densities.
void fit_law(MetalView& view, int index, const ScrewBodies& bodies);

/// Their path in all of a view's pixels, and in the gradients' border.
PixelArray path_of(const ScrewBodies& bodies, const MetalView& view, int index);

}  // namespace rayfit
