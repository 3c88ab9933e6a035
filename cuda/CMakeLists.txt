if(NOT RAYFIT_HAS_CUDA)
  rayfit_library(rayfit_cuda no_cuda.cpp)
  return()
endif()

rayfit_sources(host_sources .)
list(FILTER host_sources EXCLUDE REGEX no_cuda.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS *.cu)
rayfit_library(rayfit_cuda ${host_sources} ${kernel_sources})
# The static runtime loads the driver only when asked, so the program starts on a machine without one.
target_link_libraries(rayfit_cuda PUBLIC CUDA::cudart_static PRIVATE rayfit_base)
