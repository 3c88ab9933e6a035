#pragma once

#include "gui/document/state.h"

// What the window makes of poses that the engine did not find, or should not have moved.
namespace rayfit::gui {

/// An object that is only at its start, or nowhere.
ObjectOutcome unregistered(const std::string& name, const std::optional<Rigid>& pose);
ObjectOutcome placed_by_hand(const std::string& name, const Rigid& pose, std::span<const View> views, bool is_accepted);

/// Whether it was neither registered, nor placed, nor offered a pose.
bool is_untouched(const ObjectOutcome& object);
inline bool awaits_acceptance(const ObjectOutcome& object) {
  return object.has(ReasonCode::not_registered) && object.verdict != Verdict::failed;
}

/// Then each object's pose holds only with this outcome's own cameras.
bool has_fitted_cameras(const Outcome& outcome, const Settings& settings);

/// Whether a file that is in both has other content now.
bool has_changed_file(const Hashes& then, const Hashes& now);

/// Fills in the views and the volumes from the outcome.
void make_drawable(Finding& finding);

/// For a case whose painted masks were copied elsewhere, and which is otherwise the finding's.
Finding with_own_masks(Finding finding, const Case& moved);

/// How an object stood before a run.
struct Standing {
  ObjectOutcome outcome;
  Vec3 centroid = Vec3::Zero();
  bool is_chosen = true;
  bool is_settled = false;  ///< it was trusted, or accepted by hand

  /// For when the files have changed: the pose is then only a start.
  void unsettle();
};

/// Puts back the objects that were not chosen, and those that a stopped run left no better. Unless the run `may_jump`,
/// an object also stays where it was if its new pose is far away; that pose then becomes its first rival.
void reconcile(Outcome& found, std::span<const Standing> before, bool may_jump);

}  // namespace rayfit::gui
