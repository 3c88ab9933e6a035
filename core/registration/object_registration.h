#pragma once

#include "core/registration/cameras.h"
#include "core/registration/contest.h"
#include "core/registration/outcome.h"
#include "core/registration/plan.h"
#include "core/search/refine.h"

namespace rayfit {

/// The registration of one object: search, NLopt refinement and verdict, widening as its plan allows.
/// If the run is interrupted, `solve` says so in the outcome.
class ObjectRegistration {
 public:
  ObjectRegistration(Run& run, int index, const Object& object, Pyramid pyramid, const Settings& settings, Plan plan);

  /// A quick look near the start, with no verdict, so that the object can be drawn in behind the others.
  void sketch();
  /// The opening of a plan that follows: climbs from the start, and then refines. Others may be drawn in between.
  void climb_from_start();
  void refine_followed();
  /// All that is left of the plan, from the best pose so far.
  void solve();

  /// Takes over what other objects have found out: polarities, refined cameras and where they are.
  void update(std::span<const View> views, std::vector<Placed> others);
  /// From now on the cameras stay as `refiner` left them, and are no surer than it found them.
  void keep_cameras(const ObjectRegistration& refiner);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const ObjectOutcome& outcome() const { return outcome_; }
  [[nodiscard]] std::span<const View> views() const { return evaluator_.views(); }
  /// None while the object is nowhere that is worth drawing it at.
  [[nodiscard]] std::optional<Placed> placed() const;
  /// Whether it has a plausible match, which can settle the views' polarities.
  [[nodiscard]] bool has_matched() const { return is_plausible(outcome_.evidence); }

  [[nodiscard]] bool moves_cameras() const { return settings_.refine_cameras && evaluator_.view_count() > 1; }
  void drop_levels() { evaluator_.pyramid().drop_levels(); }

 private:
  [[nodiscard]] SearchSpace space() { return {evaluator_, motion_, random_}; }
  [[nodiscard]] bool is_metal() const { return evaluator_.pyramid().opacity(kFinest) > 0; }
  /// Runs a step before `solve`, which will be interrupted too if this is, and say so.
  void prepare_with(const std::function<void()>& step);
  void follow_plan();
  void open_locally();
  void widen_search();
  /// Does `work` while `probe` looks around the leader on the coarser levels, so that a GPU has both to do.
  void probe_meanwhile(const std::function<void(const SearchSpace&, const Rigid&)>& probe,
                       const std::function<void()>& work);
  /// Probes for rivals until the leader stands. Each leader is inspected meanwhile if its match is promising.
  void challenge();
  void refine_leader();
  void refine_with_cameras();
  void inspect_leader();
  /// Replaces the rigid pose and its match in the outcome by the bent body's.
  void follow_bend();
  void deliver_verdict();
  void diagnose();
  void give_up();

  Settings settings_;
  Plan plan_;
  std::optional<Rigid> start_;
  std::optional<Vec3> isocentre_;  ///< in the volume
  std::vector<Vec3> targets_;
  std::vector<Vec3> probes_;
  bool bends_;
  ObjectLog log_;
  Evaluator evaluator_;
  Motion motion_;
  Random random_;
  Contest contest_;
  std::vector<View> given_views_;
  std::optional<CameraRefinement> cameras_;
  /// Of the leader, as long as it stays the leader.
  std::optional<Refinement> refinement_;
  bool is_inspected_ = false;
  bool is_placed_ = false;
  ObjectOutcome outcome_;
};

}  // namespace rayfit
