#pragma once

#include <vector>

#include "core/scene/settings.h"
#include "core/search/stages.h"

namespace rayfit {

/// How to register one object. It stops as soon as a pose is settled. With neither an opening nor a stage, the object
/// is only drawn in behind the others, if it has a start.
struct Plan {
  enum class Opening {
    none,
    follow,  ///< the start is all but right, so it is only climbed, refined and judged
    local,   ///< the NLopt loop alone, on every level
  };

  Opening opening = Opening::none;
  std::vector<SearchStage> stages;
  /// Whether stages at the end that are slow on this device are left out.
  bool minds_the_cost = false;
  /// Whether the start is too unsure to draw the object in there while others are sought.
  bool is_hidden_at_first = false;

  [[nodiscard]] bool is_empty() const { return opening == Opening::none && stages.empty(); }
  /// Whether a look near the start must place the object before others are sought.
  [[nodiscard]] bool needs_sketch() const { return !is_empty() && opening != Opening::follow && !is_hidden_at_first; }
};

/// What the setting `search` asks for.
Plan plan_for(Search search, bool has_start);

}  // namespace rayfit
