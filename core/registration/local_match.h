#pragma once

#include "core/geometry/mixture.h"
#include "core/registration/ball.h"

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
  /// The balls around one place, large and small, and the moves that each scores best.
  struct Surroundings {
    Vec3 place;
    std::array<std::unique_ptr<Ball>, 2> balls;  ///< null where there is no bone
    std::array<std::vector<Vec3>, 2> optima;
  };
  /// What the fits of the whole expect at a place.
  struct Expected {
    Component held;                       ///< the outcome's own
    Component relaxed;                    ///< that of a `RelaxedFit`
    double match = 0;                     ///< that fit's score over the best possible
    std::optional<double> residual_gain;  ///< of the non-rigid residual
  };

  /// Unless it `looks_far`, only the nearest optimum is sought.
  LocalMatcher(Evaluator& whole, Placed placed, bool looks_far);

  /// The large ball's.
  [[nodiscard]] double radius_mm() const;
  [[nodiscard]] Surroundings explore(const Vec3& place) const;
  [[nodiscard]] LocalPosterior weigh(const Surroundings& around, const Expected& expected) const;

 private:
  [[nodiscard]] double reach_mm() const;
  Evaluator& whole_;
  Placed placed_;
  double scale_;  ///< of all lengths, which are given for human anatomy
  Drawn drawn_;

  bool looks_far_;
};

}  // namespace rayfit
