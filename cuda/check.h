#pragma once

#include <cuda_runtime_api.h>

namespace rayfit::cuda {

/// Throws OutOfDeviceMemory, or else std::runtime_error with the call and its place.
[[noreturn]] void fail(cudaError_t error, const char* call, const char* file, int line);

/// For destructors, which must not throw. The error is kept, and the next checked call on this thread throws it.
void defer(cudaError_t error) noexcept;
cudaError_t take_deferred() noexcept;

inline void check(cudaError_t error, const char* call, const char* file, int line) {
  if (error == cudaSuccess) error = take_deferred();
  if (error != cudaSuccess) fail(error, call, file, line);
}

}  // namespace rayfit::cuda

#define RAYFIT_CUDA_CHECK(call) ::rayfit::cuda::check((call), #call, __FILE__, __LINE__)
