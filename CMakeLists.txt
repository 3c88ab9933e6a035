cmake_minimum_required(VERSION 3.25)
# ITK's package needs C as well.
project(rayfit VERSION 0.1.0 DESCRIPTION "2D/3D registration of a CT to X-rays" LANGUAGES C CXX)

option(RAYFIT_CUDA "Build the CUDA back end if the toolkit is found" ON)
option(RAYFIT_GUI "Build the window if Qt 6 is found" ON)
option(RAYFIT_TESTS "Build the tests and the kernel benchmarks" ON)
option(RAYFIT_WARNINGS_AS_ERRORS "Stop at the first warning" OFF)

set(RAYFIT_SANITIZE "" CACHE STRING "What to pass to -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(cuda)
add_subdirectory(bench)
add_subdirectory(app)
if(RAYFIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
