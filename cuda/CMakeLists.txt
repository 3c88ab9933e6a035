if(NOT RAYFIT_HAS_CUDA)
  rayfit_library(rayfit_cuda no_cuda.cpp)
  return()
endif()

rayfit_library(rayfit_cuda
  cast_kernel.cu check.cpp cuda_device.cpp metric_kernels.cu pipeline.cpp planes.cpp scan_kernel.cu volume_kernels.cu)
# The static runtime loads the driver only when asked, so the program starts on a machine without one.
target_link_libraries(rayfit_cuda PUBLIC CUDA::cudart_static PRIVATE rayfit_base)
