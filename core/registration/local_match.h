#pragma once

#include "core/geometry/mixture.h"
#include "core/objective/evaluator.h"

namespace rayfit {

/// Where the bone around a place lies: moves from where the whole has it, along the volume's axes.
struct LocalPosterior {
  std::vector<Component> mixture;
  Vec3 move = Vec3::Zero();  ///< the likeliest
  double absence = 0;        ///< the probability that it is nowhere within reach
};

/// Matches soft balls of a found object's bone by themselves, each with all the rest drawn around it.
/// Without parallax, only moves across the beam are sought. Any number of threads may use it.
class LocalMatcher {
 public:
  /// `share` is the whole's score on the finest level, over the best possible.
  LocalMatcher(Evaluator& whole, Placed placed, double share);

  /// The larger ball's.
  [[nodiscard]] double radius_mm() const;
  /// What the fits of the whole expect there: `held` is the outcome's own, and `relaxed` is that of a `RelaxedFit`.
  [[nodiscard]] LocalPosterior match(const Vec3& place, const Component& held, const Component& relaxed) const;

 private:
  Evaluator& whole_;
  Placed placed_;
  double scale_;  ///< of all lengths, which are given for human anatomy
  Drawn drawn_;
  double share_;
};

}  // namespace rayfit
