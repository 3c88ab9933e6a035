#pragma once

#include "core/results/result_json.h"

namespace rayfit {

class Outputs;

/// A 3D Slicer bundle (.mrb) of the objects at their poses, with their points, and the X-rays at their detectors.
void write_slicer_scene(Outputs& outputs, const Path& file, const Result& result);

}  // namespace rayfit
