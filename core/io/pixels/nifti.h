#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

class Outputs;

/// Reads .nii or .nii.gz. ITK's reader fills a cut file with zeros and refuses or drops a sheared sform, so this
/// goes to the NIfTI library beneath it.
Stack read_nifti(const Path& file, const StackRequest& request, Warnings& warnings);

/// The bytes of each extension between the header and the voxels.
std::vector<std::string> nifti_extensions(const Path& file);

/// Compressed, with an sform. It has floats, unless the values are to be rounded to 16-bit whole numbers.
void write_nifti(Outputs& outputs, const Path& file, const Stack& stack, bool rounds);

}  // namespace rayfit
