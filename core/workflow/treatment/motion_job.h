#pragma once

#include "core/workflow/inputs.h"
#include "core/workflow/live/tolerance.h"

namespace rayfit {

struct MotionRequest {
  Path source;           ///< a planning system's export
  std::string fraction;  ///< the beginning of the name of one of its sets of images
  Case common;           ///< what is given beside the export; it has no views
  Path folder;           ///< for motion.csv, motion.json and motion.html; may be empty
  bool writes_pdf = false;
  bool identifies = false;
  std::stop_token stop;
  std::function<void(std::size_t done, std::size_t total)> on_image;
};

struct MotionImage {
  Path file;
  int frame = 0;
  std::string clock;   ///< such as "08:15:07"
  double seconds = 0;  ///< since the first image
  double gantry_degrees = 0;
  Judgement judgement;
  Deviation deviation;               ///< as a live stream would have said at once
  std::optional<TargetShift> shift;  ///< from the images before and after it too; none unless it is trusted
  double delay_seconds = 0;
};

/// How the target moved during one fraction.
struct TargetMotion {
  std::vector<MotionImage> images;
  bool is_of_markers = false;
  double tolerance_mm = 0;
  std::vector<std::string> choices;  ///< among the export's files
  std::size_t left_out = 0;          ///< how many of that day's images are not in the record
  Findings findings;
  bool is_stopped = false;

  /// The image in which the tolerance was first left.
  [[nodiscard]] std::optional<std::size_t> first_outside() const;
  [[nodiscard]] bool are_all_trusted() const;
  [[nodiscard]] std::string conclusion() const;
};

/// Follows the target through the RT Images of one fraction, in the order of their times.
TargetMotion run_motion_job(const MotionRequest& request, const EngineSource& engine);

}  // namespace rayfit
