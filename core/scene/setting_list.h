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
  visit("freedom", settings.freedom, "How the pose may differ from the initial pose");
  visit("max_shift_mm", settings.max_shift_mm, "Bound on the translation from the initial pose");
  visit("max_rotation_degrees", settings.max_rotation_degrees, "Bound on the rotation from the initial pose");
  visit("max_error_mm", settings.max_error_mm, "The error that you can accept in a trusted result");
  visit("time_budget_seconds", settings.time_budget_seconds, "Stop then, with the best pose so far");
  visit("keep_couch", settings.keep_couch, "Leave the CT's couch and other thin parts in");
  visit("refine_cameras", settings.refine_cameras, "Hold the first camera and refine the others' extrinsics");
  visit("camera_shift_mm", settings.camera_shift_mm, "Bound on a refined camera's translation");
  visit("camera_rotation_degrees", settings.camera_rotation_degrees, "Bound on a refined camera's rotation");
  visit("seed", settings.seed, "For the search's random choices");
  visit("same_patient", settings.same_patient, "Vouch that all files are of one patient, though their IDs differ");
}

}  // namespace rayfit
