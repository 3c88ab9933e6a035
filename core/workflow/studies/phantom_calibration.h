#pragma once

#include <map>

#include "core/base/image.h"
#include "core/case/camera_entry.h"
#include "core/geometry/distortion.h"

namespace rayfit {

/// The image of the residuals shows them this many times as long as they are.
inline constexpr double kResidualScale = 20;

/// What a phantom's image has given.
struct PhantomCalibration {
  std::string text;  ///< of the distortion file or the camera's file
  std::optional<Camera> camera;
  ColourImage residuals;
  std::string summary;
  Warnings warnings;
  std::string job;  ///< stands for the image; see `Outputs::commit`
};

/// `file` is what messages call the image.
PhantomCalibration calibrate_with_plate(const Image& image, const Path& file);

struct CubeRequest {
  Path framespec;
  Path references;  ///< may be empty, as may `distortion`
  Path distortion;
  LengthUnit unit = LengthUnit::mm;
  std::vector<std::pair<std::string, Vec2>> clicks;  ///< a bead's name or number, and its stored pixel
};

PhantomCalibration calibrate_with_cube(Image image, const Path& file, const CubeRequest& request);

}  // namespace rayfit
