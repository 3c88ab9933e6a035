#include "cuda/check.h"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "core/base/error.h"

namespace rayfit::cuda {
namespace {

thread_local cudaError_t deferred_error = cudaSuccess;

}  // namespace

void fail(cudaError_t error, const char* call, const char* file, int line) {
  cudaGetLastError();  // or the next launch would report it again
  if (error == cudaErrorMemoryAllocation) {
    throw OutOfDeviceMemory("too little GPU memory is free; other programs may be using it");
  }
  throw std::runtime_error(fmt::format("CUDA failed: {} ({} at {}:{})", cudaGetErrorString(error), call,
                                       std::filesystem::path(file).filename().string(), line));
}

void defer(cudaError_t error) noexcept {
  if (deferred_error == cudaSuccess) deferred_error = error;
}

cudaError_t take_deferred() noexcept { return std::exchange(deferred_error, cudaSuccess); }

}  // namespace rayfit::cuda
