#pragma once

#include "core/case/case.h"
#include "core/io/calibration.h"
#include "core/io/xray_file.h"

namespace rayfit {

/// Gives each frame of a view the camera that the view asks for. A calibration file is read once.
class ViewCamera {
 public:
  explicit ViewCamera(const ViewEntry& view);

  /// `image` is null for a view that has only a size.
  [[nodiscard]] Calibration calibration(const XrayFile* image, Detector detector) const;

 private:
  CameraEntry entry_;
  std::optional<Vec2> pixel_spacing_mm_;
  bool is_unknown_;
  Calibrator from_file_;
};

}  // namespace rayfit
