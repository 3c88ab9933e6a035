#pragma once

#include <string>

#include "core/backend/device.h"
#include "core/backend/window.h"
#include "core/cpu/cpu_volume.h"

// The vectorised loops. Each picks the widest instruction set of this processor at run time.
namespace rayfit::cpu {

/// A scan may read, but never uses, this many floats after a target's planes.
inline constexpr int kSlack = 32;
inline constexpr int kTileWidth = 64;
inline constexpr int kTileHeight = 16;

/// Writes a tile of at most `kTileWidth` by `kTileHeight` pixels into the window's planes: one, or all `kRayPlanes`.
/// The shot must enter from outside.
void cast_tile(const PlaneStack& stack, const Shot& shot, const Window& tile, int plane_count, float* planes);

/// Adds the window's patches [begin, end) to the first `sums.size()` floats of a `ScoreHessian`.
void correlate_patches(const CastWindow& window, int begin, int end, std::span<float> sums);

BestShift slide_stencil(const CastWindow& window, const Window& shifts, bool either_sign);

std::string instruction_set();

}  // namespace rayfit::cpu
