#pragma once

#include "core/backend/device.h"

namespace rayfit {

/// How far two devices differ on a phantom.
struct DeviceDifference {
  double drr = 0;    ///< relative L2
  double score = 0;  ///< the largest under any metric, as a share of the best possible score

  /// A GPU interpolates with 8-bit weights, which leaves a small part of these limits.
  [[nodiscard]] bool is_small() const { return drr < 0.005 && score < 0.01; }
};

DeviceDifference cross_check(Device& device, Device& reference);

}  // namespace rayfit
