#pragma once

#include <functional>

#include "core/case/case.h"
#include "core/simulation/exposure.h"
#include "core/simulation/trajectory.h"

namespace rayfit {

enum class SimulatedScanner { c_arm, scout, eos };
template <>
struct Names<SimulatedScanner> {
  static constexpr std::array values{"c-arm", "scout", "eos"};
};

struct SimulationRecipe {
  std::vector<Path> volumes;           ///< they share one frame, as bones from one CT do
  std::string phantom;                 ///< in place of volumes: one of `phantom_names`
  std::vector<double> angles_degrees;  ///< with none, two that suit the scanner
  SimulatedScanner scanner = SimulatedScanner::c_arm;
  int pixels = 384;
  double field_mm = 0;
  double start_mm = 10;
  Exposure exposure;
  TrajectoryOptions motion;
  int seed = 0;
  std::optional<PointsEntry<Vec3>> screws;  ///< paths in the first volume, along which there are screws
  double screw_diameter_mm = 5;
};

std::vector<std::string> phantom_names();

/// Writes the X-rays, truth.csv, any phantom and case.json together. Returns false, having written nothing, if
/// `go_on(frames_done)` stopped it.
bool write_simulated_case(Device& device, const SimulationRecipe& recipe, const Path& folder, Warnings& warnings,
                          const std::function<bool(int)>& go_on);

}  // namespace rayfit
