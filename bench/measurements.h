#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "core/backend/device.h"
#include "core/image/volume.h"

// What `rayfit bench` measures. docs/performance.md gives the method.

namespace rayfit::bench {

struct Figure {
  std::string key;  ///< it ends in the unit
  double value = 0;
};

using Report = std::function<void(const Figure&)>;

/// DRRs, scored poses and optimizer steps on a dense volume.
void measure_kernels(Device& device, const std::stop_token& stop, const Report& report);

/// A CT's DRR of bone alone, with and without skipping empty space.
void measure_skipping(Device& device, const Volume& ct, const Report& report);

/// A CT of `scale` times 512 x 512 x 400 voxels, registered to two X-rays of 2048 x 2048 pixels.
void measure_registration(Device& device, double scale, const Report& report);

/// An SVG picture of one two-view step on a GPU's streams.
std::string draw_timeline(Device& gpu);

}  // namespace rayfit::bench
