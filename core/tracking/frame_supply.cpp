#include "core/tracking/frame_supply.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/parallel.h"

namespace rayfit {
namespace {

constexpr int kUploaders = 2;

/// Enough to keep up with a GPU. More would only take the cores of the tracker and of those that judge behind it.
int reader_count(const FrameSource& source) {
  constexpr std::size_t kPixelsEach = 280'000;
  return std::clamp(static_cast<int>(source.pixels() / kPixelsEach) + 1, 2, std::max(2, worker_thread_count() - 2));
}

int lead_for(const FrameSource& source) {
  constexpr std::size_t kMostBytes = std::size_t{384} << 20U;
  const std::size_t fitting = kMostBytes / (sizeof(float) * std::max<std::size_t>(source.pixels(), 1));
  return static_cast<int>(std::clamp<std::size_t>(fitting, 2, std::size_t{3} * worker_thread_count()));
}

}  // namespace

FrameSupply::FrameSupply(const FrameSource& source, std::function<Device&()> device)
    : source_(source),
      device_(std::move(device)),
      lead_(lead_for(source)),
      uploaders_(kUploaders, 1),
      readers_(std::min(lead_, reader_count(source)), 1) {}

void FrameSupply::request(int frame) {
  if (frames_.contains(frame)) return;
  frames_[frame] =
      uploaders_.submit([this, reading = readers_.submit([this, frame] { return source_.read(frame); })]() mutable {
        ReadyFrame ready;
        try {
          ready.views = reading.get();
        } catch (const InputError& error) {
          ready.error = error.what();
          return ready;
        }
        ready.xrays = upload_xrays(device_(), ready.views);
        return ready;
      });
}

const ReadyFrame& FrameSupply::get(int frame) {
  request(frame);
  return frames_[frame].get();
}

}  // namespace rayfit
