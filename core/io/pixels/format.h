#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

enum class PixelFormat { unknown, dicom, tiff, nifti, meta_image, nrrd, png, jpeg, video };

/// By the file's first bytes where the format has a signature, and otherwise by its extension.
PixelFormat pixel_format_of(const Path& file);

/// Any format but DICOM. Throws InputError for an unknown one.
Stack read_stack(const Path& file, PixelFormat format, const StackRequest& request, Warnings& warnings);

}  // namespace rayfit
