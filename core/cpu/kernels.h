#pragma once

#include <string>

#include "core/backend/device.h"
#include "core/cpu/cpu_volume.h"

// The vectorised loops. Each picks the widest instruction set of this processor at run time.
namespace rayfit::cpu {

/// Kernels may read, but never use, this many floats before and after any image that they are given.
inline constexpr int kSlack = 80;
inline constexpr int kTileWidth = 64;
inline constexpr int kTileHeight = 16;

/// At most `kTileWidth` by `kTileHeight` pixels of a shot's window.
struct Tile {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// Writes the tile into `window`. The source must lie before or behind all planes, and every ray head for them.
void cast_tile(const PlaneStack& stack, const Shot& shot, const Tile& tile, float* window);

/// Patch gradient correlation of rows [begin, end) of the window's patches, with no background.
Sums correlate_patches(const float* window, const Shot& shot, const TargetView& target, float floor, int begin,
                       int end);

BestShift slide_stencil(const float* window, const Shot& shot, const TargetView& target, float floor,
                        const ShiftRange& range, bool either_sign);

std::string instruction_set();

}  // namespace rayfit::cpu
