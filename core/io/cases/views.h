#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/io/calibration.h"
#include "core/io/json.h"
#include "core/io/xray_file.h"
#include "core/registration/scene.h"

namespace rayfit {

/// A view as read, before the beam's side is settled.
struct LoadedView {
  View view;
  Calibration calibration;
  std::shared_ptr<const XrayFile> file;  ///< null for a view that has only a size
};

/// Reads the frames of one of a case's views. The JSON must outlive it.
class ViewReader {
 public:
  ViewReader(JsonValue view, Path folder, std::string name);

  /// Whether the view gives `frames` rather than one picture.
  [[nodiscard]] bool is_sequence() const { return view_.find("frames").has_value(); }
  [[nodiscard]] int frames() const { return frames_; }
  /// The one picture of the view: its image, or the `frame` that it picks.
  LoadedView read();
  LoadedView read(int frame);

 private:
  [[nodiscard]] std::shared_ptr<const Image> mask_for(const Xray& xray);
  void set_intensity(const Xray& xray, View& view) const;
  [[nodiscard]] DepthRange depth_range(const Calibration& calibration) const;

  JsonValue view_;
  Path folder_;
  std::string name_;
  std::vector<Path> files_;          ///< one for each frame, or else
  std::shared_ptr<XrayFile> stack_;  ///< one for all
  int frames_ = 1;
  std::shared_ptr<const Image> mask_;
  std::optional<std::array<int, 2>> size_;
};

}  // namespace rayfit
