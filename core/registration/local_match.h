#pragma once

#include "core/geometry/mixture.h"
#include "core/objective/evaluator.h"

namespace rayfit {

/// Where the bone around a place lies: moves from where the whole has it, along the volume's axes.
struct LocalPosterior {
  std::vector<Component> mixture;   ///< from that it has not moved, which is first, to that it is absent
  Vec3 move = Vec3::Zero();         ///< the likeliest
  Vec3 smooth_move = Vec3::Zero();  ///< that of the relaxed fit
  double absence = 0;               ///< the probability that it is nowhere within reach
};

/// The 95% radius of a place, given that a neighbour's bone may have taken it along. The place's own balls would miss
/// that at the edge of a small piece, as they hold more of the bone that has stayed.
double radius_beside(const LocalPosterior& own, const LocalPosterior& neighbour);

/// Matches soft balls of a found object's bone by themselves, each with all the rest drawn around it.
/// Without parallax, only moves across the beam are sought. Any number of threads may use it.
class LocalMatcher {
 public:
  /// `share` is the whole's score on the finest level, over the best possible. Unless it `looks_far`, only
  /// the nearest optimum is sought.
  LocalMatcher(Evaluator& whole, Placed placed, double share, bool looks_far);

  /// The largest ball's.
  [[nodiscard]] double radius_mm() const;
  /// What the fits of the whole expect there: `held` is the outcome's own, and `relaxed` is that of a `RelaxedFit`.
  [[nodiscard]] LocalPosterior match(const Vec3& place, const Component& held, const Component& relaxed) const;

 private:
  Evaluator& whole_;
  Placed placed_;
  double scale_;  ///< of all lengths, which are given for human anatomy
  Drawn drawn_;
  double share_;
  bool looks_far_;
};

}  // namespace rayfit
