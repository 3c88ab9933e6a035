#pragma once

#include <vector>

#include "core/scene/settings.h"
#include "core/search/stages.h"
#include "core/state/state.h"

namespace rayfit {

/// How to register one object. It stops as soon as a pose is settled. With neither an opening nor a stage, the object
/// is only drawn in behind the others, if it has an initial pose.
struct Plan {
  enum class Opening {
    none,
    follow,  ///< the initial pose is all but right, so it is only refined and inspected
    local,   ///< the NLopt loop alone, on every level
  };

  Opening opening = Opening::none;
  std::vector<SearchStage> stages;
  /// Whether stages at the end that are slow on this device are left out.
  bool minds_the_cost = false;
  /// Whether the initial pose is too unsure to draw the object in there while others are sought.
  bool is_hidden_at_first = false;
  bool views_may_disagree = false;     ///< as their cameras are still to be refined
  bool is_a_step = false;              ///< towards another registration, so that its model's errors go unmeasured
  std::vector<Rigid> rivals;           ///< that an earlier search found, for a plan that follows
  std::optional<State> deformation;    ///< that was solved along with the cameras, and is only to be measured
  bool is_continued = false;           ///< the initial pose is from the frame before, where the object was seen
  std::optional<double> step_degrees;  ///< by which it goes on from that frame, if that and the one before are trusted
  bool is_vouched_for = false;         ///< an object that is only drawn in is trusted where it is

  [[nodiscard]] bool is_empty() const { return opening == Opening::none && stages.empty(); }
  /// Whether a look near the initial pose must place the object before others are sought.
  [[nodiscard]] bool needs_sketch() const { return !is_empty() && opening != Opening::follow && !is_hidden_at_first; }
};

/// What the setting `search` asks for.
Plan plan_for(Search search, bool has_initial_pose);
/// For each object.
std::vector<Plan> plans_for(const Scene& scene, Search search);
/// For a pose that another fit has all but found.
inline Plan following() { return {.opening = Plan::Opening::follow, .stages = {kNearSearch}}; }

}  // namespace rayfit
