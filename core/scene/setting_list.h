#pragma once

#include "core/scene/settings.h"

namespace rayfit {

/// Calls `visit(key, member, help)` for each setting. Case files, results and flags all go through this one list.
template <class AnySettings, class Visit>
void for_each_setting(AnySettings& settings, const Visit& visit) {
  visit("search", settings.search, "How far to look; local is the NLopt loop alone");
  visit("metric", settings.metric, "What the NLopt loop maximises");
  visit("optimizer", settings.optimizer, "The NLopt algorithm");
  visit("tissue", settings.tissue, "What the DRR shows of a CT");
  visit("freedom", settings.freedom, "How the pose may differ from the start");
  visit("max_shift_mm", settings.max_shift_mm, "Bound on the shift from the start");
  visit("max_rotation_degrees", settings.max_rotation_degrees, "Bound on the turn from the start");
  visit("time_budget_seconds", settings.time_budget_seconds, "Stop then, with the best pose so far");
  visit("keep_couch", settings.keep_couch, "Leave the CT's couch and other thin parts in");
  visit("refine_cameras", settings.refine_cameras, "Hold the first camera and refine the others");
  visit("camera_shift_mm", settings.camera_shift_mm, "Bound on a refined camera's shift");
  visit("camera_rotation_degrees", settings.camera_rotation_degrees, "Bound on a refined camera's turn");
  visit("seed", settings.seed, "For the search's random choices");
}

}  // namespace rayfit
