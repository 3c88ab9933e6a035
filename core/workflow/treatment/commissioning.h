#pragma once

#include "core/workflow/inputs.h"

// The checks of a treatment machine's imaging, against the tolerances of the AAPM's Task Group 142.
namespace rayfit {

struct CommissioningRequest {
  Path phantom;  ///< a planning system's export, with a set of images for each position of the couch; may be empty
  Path applied;  ///< a table of the shifts from the first set; with none, the images' read-outs give them
  Path ball;     ///< a folder of RT Images of a ball bearing; may be empty
  double ball_mm = 5;
  bool is_stereotactic = false;
  Case common;  ///< what is given beside the export; it has no views
  Path folder;  ///< for commissioning.json and commissioning.html; may be empty
  bool writes_pdf = false;
  std::stop_token stop;
};

enum class CheckState { passed, unsure, failed };
template <>
struct Names<CheckState> {
  static constexpr std::array values{"passed", "unsure", "failed"};
};

enum class CheckKind { expected, shift, scale, ball };
template <>
struct Names<CheckKind> {
  static constexpr std::array values{"expected", "shift", "scale", "ball"};
};

struct MachineCheck {
  CheckKind kind = CheckKind::shift;
  std::string of;    ///< a set of images, or one of them
  std::string what;  ///< such as an axis
  std::string unit = "mm";
  double nominal = 0;
  std::optional<double> measured;  ///< none if the match is not trusted
  double half_width = 0;           ///< of its 95% interval
  double tolerance = 0;

  /// It has passed only if its whole interval is within the tolerance.
  [[nodiscard]] CheckState state() const;
};

struct Commissioning {
  std::vector<MachineCheck> checks;
  std::vector<std::string> machines;
  bool is_stereotactic = false;
  Findings findings;
  bool is_stopped = false;

  [[nodiscard]] CheckState state() const;
  [[nodiscard]] std::string conclusion() const;
};

Commissioning run_commissioning_job(const CommissioningRequest& request, const EngineSource& engine);

}  // namespace rayfit
