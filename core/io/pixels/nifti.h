#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

class Outputs;

/// Reads .nii or .nii.gz. ITK's reader fills a cut file with zeros and refuses or drops a sheared sform, so this
/// goes to the NIfTI library beneath it.
Stack read_nifti(const Path& file, const StackRequest& request, Warnings& warnings);

/// Writes 16-bit whole numbers, compressed, with an sform.
void write_nifti(Outputs& outputs, const Path& file, const Stack& stack);

}  // namespace rayfit
