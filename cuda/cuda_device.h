#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/backend/device.h"

namespace rayfit {

/// Bytes that have crossed the bus.
struct Traffic {
  std::size_t to_device = 0;
  std::size_t to_host = 0;
};

/// A stretch of work on one stream, timed by CUDA events.
struct StreamSpan {
  int stream = 0;
  std::string name;
  double begin_microseconds = 0;
  double end_microseconds = 0;
};

/// How many voxels a GPU can hold that has this much memory free when it starts.
constexpr std::size_t voxels_that_fit(std::size_t free_bytes) {
  // Half floats for two tissues, one of them across all three axes, and the smaller copies; all padded.
  constexpr std::size_t kBytesPerVoxel = 16;
  constexpr std::size_t kOtherBytes = std::size_t{1} << 30U;  // the X-rays and scratch
  return (free_bytes - std::min(free_bytes / 2, kOtherBytes)) / kBytesPerVoxel;
}

class CudaDevice : public Device {
 public:
  [[nodiscard]] virtual int ordinal() const = 0;
  [[nodiscard]] virtual Traffic traffic() const = 0;
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// Casts the tasks, which need no targets, and leaves their pixels unread, so that the ray cast can be timed alone.
  virtual void cast_unread(const Batch& batch) = 0;
  /// Times all work from now until `end_timeline`, which waits for it. The events slow the work a little.
  virtual void begin_timeline() = 0;
  virtual std::vector<StreamSpan> end_timeline() = 0;
};

/// Throws InputError, with the reason, if that GPU cannot be used. One stream serves only to measure what two gain.
std::unique_ptr<CudaDevice> make_cuda_device(int ordinal, bool one_stream = false);

/// Throws InputError, with the reason, if there is no GPU or no driver for one.
int count_cuda_devices();

}  // namespace rayfit
