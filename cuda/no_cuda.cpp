// Takes the place of the CUDA back end in a build without the toolkit.
#include "core/backend/tensor_device.h"
#include "core/base/error.h"
#include "cuda/cuda_device.h"

namespace rayfit {

int count_cuda_devices() { throw InputError("this rayfit was built without the CUDA toolkit"); }

std::unique_ptr<CudaDevice> make_cuda_device(int /*ordinal*/, bool /*one_stream*/) {
  count_cuda_devices();
  return nullptr;
}

std::unique_ptr<TensorDevice> make_cuda_tensor_device(int /*ordinal*/) {
  count_cuda_devices();
  return nullptr;
}

}  // namespace rayfit
