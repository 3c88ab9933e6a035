#pragma once

#include <cstddef>
#include <utility>

#include "cuda/check.h"

// Each CUDA handle has one owner, which moves but does not copy.
namespace rayfit::cuda {

template <class Handle, auto kRelease>
class Owner {
 public:
  Owner() = default;
  Owner(Owner&& other) noexcept : handle_(std::exchange(other.handle_, Handle{})) {}
  Owner& operator=(Owner&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owner() {
    if (handle_ != Handle{}) defer(kRelease(handle_));
  }

  [[nodiscard]] Handle get() const { return handle_; }
  /// For the call that creates the handle.
  Handle* receive() { return &handle_; }

 private:
  Handle handle_{};
};

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using Event = Owner<cudaEvent_t, cudaEventDestroy>;
using Array = Owner<cudaArray_t, cudaFreeArray>;
using Texture = Owner<cudaTextureObject_t, cudaDestroyTextureObject>;
using Surface = Owner<cudaSurfaceObject_t, cudaDestroySurfaceObject>;
using DeviceMemory = Owner<void*, cudaFree>;
using PinnedMemory = Owner<void*, cudaFreeHost>;

inline Stream make_stream() {
  Stream stream;
  RAYFIT_CUDA_CHECK(cudaStreamCreateWithFlags(stream.receive(), cudaStreamNonBlocking));
  return stream;
}

inline Event make_event(bool timed) {
  Event event;
  RAYFIT_CUDA_CHECK(cudaEventCreateWithFlags(event.receive(), timed ? cudaEventDefault : cudaEventDisableTiming));
  return event;
}

inline DeviceMemory make_device_memory(std::size_t bytes) {
  DeviceMemory memory;
  RAYFIT_CUDA_CHECK(cudaMalloc(memory.receive(), bytes));
  return memory;
}

inline PinnedMemory make_pinned_memory(std::size_t bytes) {
  PinnedMemory memory;
  RAYFIT_CUDA_CHECK(cudaMallocHost(memory.receive(), bytes));
  return memory;
}

}  // namespace rayfit::cuda
