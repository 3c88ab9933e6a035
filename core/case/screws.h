#pragma once

#include "core/case/case.h"
#include "core/case/findings.h"

namespace rayfit {

/// Gives the scene's objects the screws of the case's, with their plans and meshes read. A planned screw that several
/// pieces of one CT were all given goes to the piece that is nearest to it.
void add_screws(const Case& input, Scene& scene, Findings& findings);

/// The paths among some points, by their names: the pairs NAME:entry and NAME:tip.
std::map<std::string, Segment> paths_among(const std::map<std::string, Vec3>& points);

}  // namespace rayfit
