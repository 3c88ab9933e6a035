#pragma once

#include <array>
#include <span>
#include <vector>

#include "cuda/cuda_device.h"
#include "cuda/kernels.h"

namespace rayfit::cuda {

/// A stream, with the memory that only its kernels touch.
struct Lane {
  static constexpr std::size_t kPixels = std::size_t{1} << 22U;  // small enough to stay in the L2 cache
  Stream stream = make_stream();
  DeviceMemory pixels = make_device_memory(kPixels * sizeof(float));
  DeviceMemory sums = make_device_memory(Partials::kCapacity * sizeof(Sums));
  DeviceMemory arrivals = make_device_memory(Partials::kCapacity * sizeof(unsigned));

  [[nodiscard]] Partials partials() const {
    return {static_cast<Sums*>(sums.get()), static_cast<unsigned*>(arrivals.get())};
  }
};

/// One piece of work in flight. Its pinned buffer mirrors its device buffer, and is not touched between
/// `Pipeline::end` and the event.
struct Slot {
  static constexpr std::size_t kBytes = std::size_t{4} << 20U;
  PinnedMemory host = make_pinned_memory(kBytes);
  DeviceMemory device = make_device_memory(kBytes);
  Event done = make_event(false);
  int lane = 0;
  bool in_flight = false;
  std::size_t used = 0;
  std::size_t result_offset = 0;
  std::span<std::byte> destination;
};

/// Deals pieces of work to the streams in turn, two deep on each. All memory is allocated up front, and the host
/// only ever waits for one slot's event.
///
/// A piece is `begin`, then `stage` and `send` for its inputs, its launches on `stream()`, and `end`.
class Pipeline {
 public:
  explicit Pipeline(int streams);

  void begin();
  [[nodiscard]] const Lane& lane() const { return lanes_[slots_[current_].lane]; }
  [[nodiscard]] cudaStream_t stream() const { return lane().stream.get(); }

  template <class T>
  struct Staged {
    T* on_host;
    T* on_device;
  };
  template <class T>
  Staged<T> stage(std::size_t count) {
    const std::size_t offset = reserve(count * sizeof(T));
    return {reinterpret_cast<T*>(static_cast<std::byte*>(slots_[current_].host.get()) + offset),
            reinterpret_cast<T*>(static_cast<std::byte*>(slots_[current_].device.get()) + offset)};
  }
  template <class T>
  const T* stage_copy(std::span<const T> values) {
    const Staged<T> staged = stage<T>(values.size());
    std::copy(values.begin(), values.end(), staged.on_host);
    return staged.on_device;
  }
  /// Copies all that is staged to the device, in one transfer.
  void send();
  /// Device memory whose content will be in `destination` once the piece is retired.
  template <class T>
  T* result(std::span<T> destination) {
    const Staged<T> staged = stage<T>(destination.size());
    slots_[current_].result_offset = slots_[current_].used - destination.size_bytes();
    slots_[current_].destination = std::as_writable_bytes(destination);
    return staged.on_device;
  }
  void end();

  /// Waits for every piece, and delivers the results.
  void finish();
  /// After a fault: forgets where results were to go, as those places may be gone.
  void abandon() noexcept;

  /// Names the work on this piece's stream since the last mark, if a timeline is being taken.
  void mark(const char* name);
  void begin_timeline();
  std::vector<StreamSpan> end_timeline();
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }

 private:
  struct Mark {
    int lane;
    const char* name;  ///< null where a piece begins
    Event event;
  };

  std::size_t reserve(std::size_t bytes);
  static void retire(Slot& slot);

  std::vector<Lane> lanes_;
  std::array<Slot, 4> slots_;
  std::size_t current_ = 0;
  Traffic traffic_;
  std::vector<Mark> marks_;
  std::size_t marks_used_ = 0;
};

}  // namespace rayfit::cuda
