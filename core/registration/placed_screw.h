#pragma once

#include "core/registration/outcome.h"
#include "core/screws/screw_fit.h"

// From a screw in the X-rays to a screw in its bone.
namespace rayfit {

/// Of the points at which a screw's bone is matched by itself.
inline std::string entry_label(const Screw& screw) { return screw.name + " (entry)"; }
inline std::string tip_label(const Screw& screw) { return screw.name + " (tip)"; }

/// Those points, in the volume.
Segment ends_in_bone(const ScrewBody& body, const ObjectOutcome& bone);

/// `bone` has been matched at `ends`, and has its verdicts.
ScrewOutcome place_screw(const FittedScrew& fitted, const Segment& ends, const Object& object,
                         const ObjectOutcome& bone, std::span<const ViewOutcome> views);

}  // namespace rayfit
