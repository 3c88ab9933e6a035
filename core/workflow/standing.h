#pragma once

#include "core/registration/outcome.h"
#include "core/scene/settings.h"

// What becomes of poses that a run did not fit, or should not have moved.
namespace rayfit {

/// An object that is only at its initial pose, or nowhere.
ObjectOutcome unregistered(const std::string& name, const std::optional<Rigid>& pose);

/// Then each object's pose holds only with this outcome's own cameras.
bool has_fitted_cameras(const Outcome& outcome, const Settings& settings);

/// How an object stood before a run.
struct Standing {
  ObjectOutcome outcome;
  Vec3 centroid = Vec3::Zero();
  bool is_chosen = true;
  bool is_settled = false;  ///< it was trusted, or accepted by hand

  /// For when the files have changed: the pose is then only an initial one.
  void unsettle();
};

/// Puts back the objects that were not chosen, and those that a stopped run left no better. Unless the run `may_jump`,
/// an object also stays where it was if its new pose is far away; that pose then becomes its first rival.
void reconcile(Outcome& found, std::span<const Standing> before, bool may_jump);

}  // namespace rayfit
