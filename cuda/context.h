#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/base/block_pool.h"
#include "cuda/cuda_device.h"
#include "cuda/handles.h"
#include "cuda/planes.h"

namespace rayfit::cuda {

/// Makes a GPU the calling thread's while it lives, and then gives the thread back what it had.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  void* outer_ = nullptr;
  bool must_restore_ = false;
};

/// Throws InputError, with the reason, if that GPU cannot be used.
cudaDeviceProp start_gpu(int ordinal);

/// How many threads a card can hold.
inline int resident_threads_of(const cudaDeviceProp& card) {
  return card.multiProcessorCount * card.maxThreadsPerMultiProcessor;
}

/// Of a volume.
inline int longest_side_of(const cudaDeviceProp& card) {
  return std::min({card.maxTexture2DLayered[0], card.maxTexture2DLayered[2], card.maxSurface2DLayered[2]});
}

/// A stream, and the event that tells when the work on it is done.
struct StreamSlot {
  int index = 0;
  cudaStream_t stream = nullptr;
  Event done;
  BlockPool::Block arrivals;  ///< see `Partials`
};

/// What all work on one GPU shares. Once it has warmed up, work allocates nothing and waits only for its own event.
class Context {
 public:
  /// With `one_stream`, all lanes share a stream.
  Context(int ordinal, const cudaDeviceProp& properties, bool one_stream);

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] int resident_threads() const { return resident_threads_; }
  BlockPool& device_memory() { return device_memory_; }
  PlanesPool& planes() { return planes_; }
  BlockPool& pinned_memory() { return pinned_memory_; }

  /// A stream that no other work is on.
  StreamSlot take_slot();
  void give_back(StreamSlot slot);

  void count_to_device(std::size_t bytes) { to_device_ += bytes; }
  void count_to_host(std::size_t bytes) { to_host_ += bytes; }
  [[nodiscard]] Traffic traffic() const { return {to_device_, to_host_}; }

  /// Names the work on a stream since its last mark, if a timeline is being taken. A null name begins a stretch.
  void mark(const StreamSlot& slot, const char* name);
  void begin_timeline();
  std::vector<StreamSpan> end_timeline();

 private:
  struct Mark {
    int slot;
    const char* name;
    Event event;
  };

  StreamSlot make_slot();

  int ordinal_;
  int resident_threads_;
  bool one_stream_;
  BlockPool device_memory_;
  BlockPool pinned_memory_;
  PlanesPool planes_;
  std::mutex mutex_;
  std::vector<Stream> streams_;
  std::vector<StreamSlot> idle_slots_;
  std::atomic<std::size_t> to_device_ = 0;
  std::atomic<std::size_t> to_host_ = 0;
  std::atomic<bool> takes_timeline_ = false;
  std::vector<Event> spare_events_;
  std::vector<Mark> marks_;
};

}  // namespace rayfit::cuda
