#pragma once

#include "core/registration/cameras.h"
#include "core/registration/refine.h"
#include "core/registration/search.h"

namespace rayfit {

/// The registration of one object: search, NLopt refinement and verdict, widening as the settings allow.
class Fit {
 public:
  Fit(Run& run, Model& model, const Object& object, const std::vector<View>& views, const Settings& settings);

  /// A quick look near the start, with no verdict, so that the object can be drawn in behind the others.
  void sketch();
  /// The whole registration, from the best pose so far. If the run is interrupted, the outcome says so.
  void solve();

  /// Takes over what other fits have found out: polarities, refined cameras and where their objects are.
  void update(const std::vector<View>& views, std::vector<Placed> others);

  [[nodiscard]] const ObjectOutcome& outcome() const { return outcome_; }
  [[nodiscard]] const std::vector<View>& views() const { return matcher_.views(); }
  [[nodiscard]] Placed placed() const { return {&matcher_.model(), outcome_.world_from_volume}; }
  /// From now on the cameras stay as `refiner` left them, and are no surer than it found them.
  void keep_cameras(const Fit& refiner);

 private:
  [[nodiscard]] Workbench bench() { return {matcher_, motion_, random_}; }
  void solve_locally();
  void solve_by_search();
  [[nodiscard]] bool is_settled(Reach reach) const;
  /// Adds poses to those in contention, and returns whether the best one changed.
  bool contend(const Candidates& candidates);
  void adopt(const Rigid& pose);
  void rescore();
  void suit_levels_to_pose();
  void challenge();
  void polish(int level, const Precision& precision);
  void conclude();
  [[nodiscard]] double judged_value() const;
  void weigh_rivals();
  void test_locks();
  void deliver_verdict();
  void diagnose();

  Settings settings_;
  std::optional<Rigid> start_;
  Role role_;
  Matcher matcher_;
  Motion motion_;
  Random random_;
  Candidates contenders_;  ///< best first, scored on the judging level
  std::vector<View> given_views_;
  std::optional<CameraRefinement> cameras_;
  std::string doubt_about_locks_;
  bool has_pose_;
  /// The pose goes straight on from a trusted frame, which has ruled out the mirror image and most rivals.
  bool is_followed_ = false;
  ObjectOutcome outcome_;
};

}  // namespace rayfit
