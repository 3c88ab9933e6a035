#pragma once

#include "cuda/planes.h"

// Launches. Every pointer here is to device memory.
namespace rayfit::cuda {

/// Converts `rows` rows of the upload's box, from row `first_row` on, into the planes across z.
/// `upload.voxels` holds just those rows, packed.
void launch_convert(cudaStream_t stream, const VolumeUpload& upload, int first_row, int rows, const VolumeView& volume);
/// Fills the planes across z from a larger volume.
void launch_shrink(cudaStream_t stream, const VolumeView& larger, const VolumeView& volume);
/// Fills the planes across x and y from those across z.
void launch_transpose(cudaStream_t stream, const VolumeView& volume);

/// Shots, and a window of pixels for each.
struct ShotBatch {
  const Shot* shots = nullptr;
  int count = 0;
  int width = 0;  ///< no window is larger; each starts `width * height` floats after the last
  int height = 0;
  float* pixels = nullptr;
};

struct CastOptions {
  bool main_axis_only = false;
  bool add = false;  ///< to the pixels that are there
};

/// `resident_threads` is how many the card can hold: with fewer rays than that, each is split among several.
void launch_cast(cudaStream_t stream, const VolumeView& volume, const ShotBatch& batch, CastOptions options,
                 int resident_threads);

/// Room for the sums of the blocks that share a shot.
struct Partials {
  static constexpr int kCapacity = 4096;
  Sums* sums = nullptr;
  unsigned* arrivals = nullptr;  ///< one for each shot; 0 before and after every launch
};

void launch_metric(cudaStream_t stream, const ShotBatch& batch, const TargetView& target, Metric metric, float floor,
                   const Partials& partials, Score* scores);

void launch_scan(cudaStream_t stream, const ShotBatch& batch, const ShiftRange* ranges, const TargetView& target,
                 float floor, bool either_sign, BestShift* best);

constexpr int blocks_for(int items, int per_block) { return (items + per_block - 1) / per_block; }

}  // namespace rayfit::cuda
