#pragma once

#include <optional>

#include "core/io/files.h"

// What the names of dropped files say of how they belong together.
namespace rayfit::gui {

/// From "cam01", "Camera 2" or "view_3" in its name, or else in its folder's.
std::optional<int> camera_number_of(const Path& file);

using NumberedFrames = std::vector<Path>;

/// The images as the frames of one or more cameras, in their order; none if they seem to be separate X-rays.
std::vector<NumberedFrames> as_numbered_frames(const std::vector<Path>& images, std::size_t calibrations);

}  // namespace rayfit::gui
