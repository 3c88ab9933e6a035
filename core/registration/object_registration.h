#pragma once

#include "core/registration/inspection.h"
#include "core/search/hypotheses.h"
#include "core/search/match.h"

namespace rayfit {

/// The search for one object, which widens as its plan allows until the best hypothesis is settled.
/// If the run is interrupted, `solve` says so in the evidence.
class ObjectRegistration {
 public:
  ObjectRegistration(Run& run, int index, const Object& object, Pyramid pyramid, const Settings& settings, Plan plan);

  /// A quick look near the initial pose, so that the object can be drawn in behind the others.
  void sketch();
  /// The opening of a plan that follows: optimises from the initial pose, and then refines. Others may be drawn in
  /// between.
  void approach();
  void refine_followed();
  /// All that is left of the plan, from the best pose so far.
  void solve();

  /// Takes over what other objects have found out: the polarities, and where they are. The `partner` is the
  /// other component of its knee.
  void update(std::span<const View> views, std::vector<Placed> others, const ObjectRegistration* partner = nullptr);

  [[nodiscard]] const Object& object() const { return object_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const ObjectOutcome& outcome() const { return outcome_; }
  [[nodiscard]] std::span<const View> views() const { return evaluator_.views(); }
  /// None while the object is nowhere that is worth drawing it at.
  [[nodiscard]] std::optional<Placed> placed() const;
  /// Whether it has a plausible match, which can settle the views' polarities.
  [[nodiscard]] bool has_matched() const { return is_plausible(outcome_.evidence); }
  /// Whether it is known to be neither its own twin nor its mirror image.
  [[nodiscard]] bool is_sure() const;
  /// Whether it must be solved again, as its partner has become sure where it is not, or has ceased to be.
  [[nodiscard]] bool is_behind(const ObjectRegistration& partner) const;
  void drop_levels() { evaluator_.pyramid().drop_levels(); }

 private:
  /// What has been done for the best hypothesis. It is forgotten as a whole when another takes its place.
  struct Progress {
    std::optional<Summary> refined;
    bool is_challenged = false;
    bool is_inspected = false;
    bool has_model_errors = false;
    bool is_weighed = false;  ///< against its rivals, which completes the evidence
  };

  [[nodiscard]] SearchSpace space() { return {evaluator_, motion_, random_, prior_.get()}; }
  /// Runs a step before `solve`, which will be interrupted too if this is, and say so.
  void prepare_with(const std::function<void()>& step);
  void follow_plan();
  void open_locally();
  void widen_search();
  /// Probes for rivals until the best hypothesis stands. Each is inspected meanwhile if its match is promising.
  void challenge();
  void inspect_best();
  /// Completes the evidence, and returns whether the search may end.
  bool weigh_best();
  void bound_errors();
  void diagnose();
  void give_up();

  Object object_;
  Settings settings_;
  Plan plan_;
  ObjectLog log_;
  Evaluator evaluator_;
  Motion motion_;
  Random random_;
  std::unique_ptr<PosePrior> prior_;  ///< null unless it is an implant in one view
  HypothesisSet hypotheses_;
  Progress progress_;
  bool is_placed_ = false;
  ObjectOutcome outcome_;
};

/// The poses that the settings allow an object.
Motion motion_of(const Object& object, Settings settings, const Shape& shape, const Camera& first_camera);

/// Whether a registration has put the object somewhere.
inline bool is_found(const ObjectOutcome& found) {
  return is_plausible(found.evidence) || found.evidence.is_unchecked_pose;
}

}  // namespace rayfit
