set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# CMake 3.25 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
# The hot loops are vectorised by hand, so -O3 would only slow the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The modules lie beside the programs in the build, and in a folder of their own once installed.
include(GNUInstallDirs)
set(module_folder ${CMAKE_INSTALL_LIBDIR}/rayfit)
set(CMAKE_BUILD_RPATH $ORIGIN ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(CMAKE_INSTALL_RPATH $ORIGIN/../${module_folder} $ORIGIN/rayfit $ORIGIN/${module_folder})

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these ccache passes over every unit that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

add_library(rayfit_options INTERFACE)
target_include_directories(rayfit_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
# Designated initializers leave members at their defaults on purpose. Nothing reads errno or floating-point flags
# after arithmetic, and saying so lets plain loops be vectorised.
set(cxx_options -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -fno-math-errno -fno-trapping-math)
set(cuda_options --expt-relaxed-constexpr -lineinfo -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
list(APPEND cxx_options -ftree-vectorize $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
if(RAYFIT_SANITIZE)
  string(REPLACE -O2 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  list(APPEND cxx_options -g1 -fsanitize=${RAYFIT_SANITIZE} -fno-sanitize-recover=all)
  # A sanitizer calls the loader in the program's place, and then only the older kind of search path holds.
  target_link_options(rayfit_options INTERFACE -fsanitize=${RAYFIT_SANITIZE} LINKER:--disable-new-dtags)
  target_compile_definitions(rayfit_options INTERFACE _GLIBCXX_ASSERTIONS)
elseif(RAYFIT_WARNINGS_AS_ERRORS)
  list(APPEND cxx_options -Werror)
  list(APPEND cuda_options -Werror=all-warnings)
endif()
target_compile_options(rayfit_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
target_link_options(rayfit_options INTERFACE LINKER:--as-needed)

function(rayfit_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC rayfit_options)
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# See core/io/modules/module.h.
function(rayfit_module name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE rayfit_options ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} INSTALL_RPATH "")
endfunction()

# All C++ files of the given folders. Each folder is compiled as one unit, which is several times quicker.
function(rayfit_sources variable)
  set(all)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    list(APPEND all ${sources})
  endforeach()
  set(${variable} ${all} PARENT_SCOPE)
endfunction()

# For code that takes longer to optimise than to run.
function(rayfit_compile_quickly name)
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Parses other libraries' headers once for a target. Our own stay out, so that editing one does not rebuild the rest.
function(rayfit_precompile name)
  target_precompile_headers(${name} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <optional> <span>
    <fmt/format.h> <Eigen/Dense> ${ARGN})
endfunction()
