#pragma once

#include "core/evidence/evidence.h"
#include "core/state/state.h"

namespace rayfit {

/// What is believed of an implant's pose before one view is looked at. Its silhouette cannot tell it from its twin, or
/// fix its depth. The frames before and the knee's other component can.
struct PosePrior {
  /// Where two trusted frames lead.
  struct Prediction {
    Rigid pose;
    double step_degrees = 0;  ///< by which it is expected to have turned since the last
  };
  struct Partner {
    KneeLink link;
    Rigid pose;
    bool is_settled = false;  ///< otherwise it may be its own twin, and lends only its depth
  };

  std::optional<Prediction> prediction;
  std::optional<Partner> partner;
  bool was_trusted = false;  ///< in the frame before

  /// In nats, by which `pose` is likelier than `other`. A belief that `pose` itself strains never speaks for it.
  [[nodiscard]] double lead(const Rigid& pose, const Rigid& other) const;
  /// Of a rival with this share of the pose's score.
  [[nodiscard]] bool rules_out(const Rigid& pose, const Rigid& rival, double relative_score) const;
  /// Whether it should replace the best pose, whose score it has this share of. None leaves that to the image.
  [[nodiscard]] std::optional<bool> prefers(const Rigid& newcomer, const Rigid& best, double relative_score) const;

  /// For the solver, near this pose: a tibial tray stays beneath the femur, where that lies along the beam.
  [[nodiscard]] std::optional<Prior> tie_of_depth(const Rigid& pose, const Camera& camera) const;

  /// A tray that is seen edge on has a second optimum, tilted a few degrees the other way. This is the pose at which it
  /// bears both condyles, to refine from as well; none if it nearly does.
  [[nodiscard]] std::optional<Rigid> seated(const Rigid& pose) const;

  [[nodiscard]] PriorEvidence evidence(const Rigid& pose, const Camera& camera, double mirror_ratio) const;
};

}  // namespace rayfit
