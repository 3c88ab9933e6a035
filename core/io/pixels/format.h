#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

enum class PixelFormat { unknown, dicom, tiff, nifti, meta_image, nrrd, png, jpeg };

/// By the file's first bytes where the format has a signature, and otherwise by its extension.
PixelFormat pixel_format_of(const Path& file);

/// Any format but DICOM. Throws InputError for an unknown one.
Stack read_stack(const Path& file, PixelFormat format, Warnings& warnings);

/// The files behind a path: a folder's, or a header's and its data.
std::vector<Path> files_behind(const Path& path);

}  // namespace rayfit
