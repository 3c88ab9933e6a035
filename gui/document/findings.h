#pragma once

#include "core/workflow/standing.h"
#include "gui/document/state.h"

// What the window makes of poses that were placed by hand, and of findings.
namespace rayfit::gui {

ObjectOutcome placed_by_hand(const std::string& name, const Rigid& pose, std::span<const View> views, bool is_accepted);

/// Whether it was neither registered, nor placed, nor offered a pose.
bool is_untouched(const ObjectOutcome& object);
inline bool awaits_acceptance(const ObjectOutcome& object) {
  return object.has(ReasonCode::not_registered) && object.verdict != Verdict::failed;
}

/// Whether a file that is in both has other content now.
bool has_changed_file(const Hashes& then, const Hashes& now);

/// Fills in the views and the volumes from the outcome.
void make_drawable(Finding& finding);

/// For a case whose painted masks were copied elsewhere, and which is otherwise the finding's.
Finding with_own_masks(Finding finding, const Case& moved);

}  // namespace rayfit::gui
