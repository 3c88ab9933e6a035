#pragma once

#include "core/evidence/evidence.h"
#include "core/objective/evaluator.h"

// What an implant needs beyond a bone.
namespace rayfit {

/// Sets an implant's opacity on a level to the one under which the pose scores best. Returns whether that changed it.
bool fit_opacity(Evaluator& evaluator, int level, const Rigid& pose);

/// Slides each slender end of an implant along its own axis, and gives the one whose edge gains most. None if all lie
/// best where they are.
std::optional<MeshEnd> worst_end(Evaluator& evaluator, const Rigid& pose);

}  // namespace rayfit
