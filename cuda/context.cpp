#include "cuda/context.h"

#include <fmt/format.h>

#include <cstdlib>

#include "core/base/error.h"
#include "cuda/kernels.h"

namespace rayfit::cuda {
namespace {

/// The runtime can only name a thread's GPU by number, and to go back to GPU 0 by number would start it up.
struct ContextCalls {
  int (*get)(void**) = entry<int (*)(void**)>("cuCtxGetCurrent");
  int (*set)(void*) = entry<int (*)(void*)>("cuCtxSetCurrent");

  template <class Function>
  static Function entry(const char* name) {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    defer(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault, nullptr));
#else
    defer(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault, nullptr));
#endif
    return reinterpret_cast<Function>(found);
  }
};

const ContextCalls& context_calls() {
  static const ContextCalls calls;
  return calls;
}

/// compute-sanitizer sees where a block ends only if it is an allocation of its own.
std::size_t slab_bytes(std::size_t megabytes) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets any
  return std::getenv("RAYFIT_CUDA_UNPOOLED") == nullptr ? megabytes << 20U : 0;
}

template <class Memory>
std::function<BlockPool::Slab(std::size_t)> slabs_from(int ordinal, Memory (*allocate)(std::size_t)) {
  return [=](std::size_t bytes) {
    const auto release = [ordinal](Memory* memory) {
      const DeviceScope scope(ordinal);
      delete memory;
    };
    const std::shared_ptr<Memory> owner(new Memory(allocate(bytes)), release);
    return BlockPool::Slab(owner, static_cast<std::byte*>(owner->get()));
  };
}

}  // namespace

DeviceScope::DeviceScope(int ordinal) noexcept {
  thread_local std::pair<int, void*> last{-1, nullptr};
  const ContextCalls& calls = context_calls();
  if (calls.get != nullptr) calls.get(&outer_);
  if (last == std::pair(ordinal, outer_) && outer_ != nullptr) return;
  defer(cudaSetDevice(ordinal));
  last.first = ordinal;
  if (calls.get != nullptr) calls.get(&last.second);
  // A thread that had no GPU would have been given GPU 0 anyway, and changing back and forth takes a lock.
  must_restore_ = outer_ != last.second && (outer_ != nullptr || ordinal != 0) && calls.set != nullptr;
}

DeviceScope::~DeviceScope() {
  if (must_restore_) context_calls().set(outer_);
}

cudaDeviceProp start_gpu(int ordinal) {
  if (const int count = count_cuda_devices(); ordinal >= count) {
    throw InputError(fmt::format("there is no GPU {}: the {} here count from 0", ordinal, count));
  }
  cudaDeviceProp properties{};
  RAYFIT_CUDA_CHECK(cudaGetDeviceProperties(&properties, ordinal));
  if (10 * properties.major + properties.minor < 75) {
    throw InputError(fmt::format("{} has compute capability {}.{}, and 7.5 is needed", properties.name,
                                 properties.major, properties.minor));
  }
  const DeviceScope scope(ordinal);
  if (const cudaError_t error = take_deferred(); error != cudaSuccess) {
    throw InputError(fmt::format("{} cannot be started: {}", properties.name, cudaGetErrorString(error)));
  }
  return properties;
}

Context::Context(int ordinal, const cudaDeviceProp& properties, bool one_stream)
    : ordinal_(ordinal),
      resident_threads_(resident_threads_of(properties)),
      one_stream_(one_stream),
      device_memory_(slab_bytes(256), slabs_from(ordinal, make_device_memory)),
      pinned_memory_(slab_bytes(24), slabs_from(ordinal, make_pinned_memory)) {
  constexpr int kReadyLanes = 32;
  for (int i = 0; i < kReadyLanes; ++i) idle_slots_.insert(idle_slots_.begin(), make_slot());
}

StreamSlot Context::make_slot() {
  if (!one_stream_ || streams_.empty()) streams_.push_back(make_stream());
  constexpr std::size_t kArrivalBytes = Partials::kBlocks * sizeof(unsigned);
  StreamSlot slot{static_cast<int>(streams_.size()) - 1, streams_.back().get(), make_event(false),
                  device_memory_.take(kArrivalBytes)};
  RAYFIT_CUDA_CHECK(cudaMemsetAsync(slot.arrivals.get(), 0, kArrivalBytes, slot.stream));
  return slot;
}

StreamSlot Context::take_slot() {
  const std::scoped_lock lock(mutex_);
  if (idle_slots_.empty()) return make_slot();
  StreamSlot slot = std::move(idle_slots_.back());
  idle_slots_.pop_back();
  return slot;
}

void Context::give_back(StreamSlot slot) {
  const std::scoped_lock lock(mutex_);
  idle_slots_.push_back(std::move(slot));
}

void Context::mark(const StreamSlot& slot, const char* name) {
  if (!takes_timeline_) return;
  const std::scoped_lock lock(mutex_);
  if (spare_events_.empty()) spare_events_.push_back(make_event(true));
  marks_.push_back({slot.index, name, std::move(spare_events_.back())});
  spare_events_.pop_back();
  RAYFIT_CUDA_CHECK(cudaEventRecord(marks_.back().event.get(), slot.stream));
}

void Context::begin_timeline() {
  constexpr std::size_t kReadyEvents = 32;
  const std::scoped_lock lock(mutex_);
  while (spare_events_.size() < kReadyEvents) spare_events_.push_back(make_event(true));
  takes_timeline_ = true;
}

std::vector<StreamSpan> Context::end_timeline() {
  const std::scoped_lock lock(mutex_);
  takes_timeline_ = false;
  std::vector<StreamSpan> spans;
  std::map<int, double> last;
  for (const Mark& mark : marks_) {
    float milliseconds = 0;
    RAYFIT_CUDA_CHECK(cudaEventSynchronize(mark.event.get()));
    RAYFIT_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, marks_[0].event.get(), mark.event.get()));
    if (mark.name != nullptr) spans.push_back({mark.slot, mark.name, last[mark.slot], 1e3 * milliseconds});
    last[mark.slot] = 1e3 * milliseconds;
  }
  marks_.clear();
  return spans;
}

}  // namespace rayfit::cuda
