set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# CMake 3.25 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(rayfit_options INTERFACE)
target_include_directories(rayfit_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
# Designated initializers leave members at their defaults on purpose. Nothing reads errno or floating-point flags
# after arithmetic, and saying so lets plain loops be vectorised.
set(cxx_options -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -fno-math-errno -fno-trapping-math)
set(cuda_options --expt-relaxed-constexpr -lineinfo -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
if(RAYFIT_WARNINGS_AS_ERRORS)
  list(APPEND cxx_options -Werror)
  list(APPEND cuda_options -Werror=all-warnings)
endif()
target_compile_options(rayfit_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
target_link_options(rayfit_options INTERFACE LINKER:--as-needed)

function(rayfit_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC rayfit_options)
endfunction()

# All C++ files of the given folders.
function(rayfit_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Precompiled headers speed up file-by-file builds. A unity build gains nothing from them.
function(rayfit_precompile name)
  if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${name} PRIVATE ${ARGN})
  endif()
endfunction()
