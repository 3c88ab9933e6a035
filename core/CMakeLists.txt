set(build_description "built by ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} with ITK ${ITK_VERSION}")
if(RAYFIT_HAS_CUDA)
  string(APPEND build_description " and CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")
endif()
configure_file(base/version.h.in ${PROJECT_BINARY_DIR}/generated/core/base/version.h)

rayfit_sources(base_sources base platform)
if(RAYFIT_SANITIZE STREQUAL thread)
  rayfit_library(rayfit_base ${base_sources} base/threads/plain_threads.cpp)
  target_compile_definitions(rayfit_base PUBLIC RAYFIT_THREAD_SANITIZER)
else()
  rayfit_library(rayfit_base ${base_sources} base/threads/tbb_threads.cpp)
endif()
target_link_libraries(rayfit_base PUBLIC fmt::fmt PRIVATE TBB::tbb ${CMAKE_DL_LIBS})

rayfit_sources(cpu_sources cpu)
rayfit_library(rayfit_cpu ${cpu_sources})
# Highway includes these files again for each instruction set. Its vectors cross no call that is not inlined.
set_source_files_properties(cpu/kernels.cpp cpu/metal_kernels.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-psabi)
target_compile_definitions(rayfit_cpu PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL)")
target_link_libraries(rayfit_cpu PUBLIC rayfit_base PRIVATE hwy::hwy)

rayfit_sources(engine_sources calibration devices geometry image markers objective registration scene screws search simulation solve state
  tracking verdict)
rayfit_library(rayfit_engine ${engine_sources})
target_link_libraries(rayfit_engine PUBLIC rayfit_base rayfit_cpu rayfit_cuda Eigen3::Eigen PRIVATE ${NLOPT_LIBRARIES})
target_include_directories(rayfit_engine SYSTEM PRIVATE ${STB_INCLUDE_DIR})
rayfit_precompile(rayfit_engine)

# These see ITK, which carries an Eigen of its own, so they are built apart from all that sees ours.
rayfit_sources(pixel_sources io/pixels)
set(text_sources io/files.cpp io/output.cpp io/output_folder.cpp io/sample.cpp io/source.cpp io/table.cpp io/text.cpp)
set_source_files_properties(${text_sources} PROPERTIES UNITY_GROUP io_pixels)
rayfit_library(rayfit_pixels ${pixel_sources} ${text_sources})
target_include_directories(rayfit_pixels SYSTEM PRIVATE ${ITK_INCLUDE_DIRS} ${NIFTI2_INCLUDE_DIR})
target_link_libraries(rayfit_pixels PUBLIC rayfit_base
  PRIVATE ${ITK_LIBRARIES} ${LODEPNG_LIBRARY} ${NIFTI2_LIBRARY} ICU::i18n ICU::uc JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB
          PkgConfig::DEFLATE PkgConfig::XXHASH)
target_include_directories(rayfit_pixels SYSTEM PRIVATE ${FFMPEG_INCLUDE_DIRS})

rayfit_module(rayfit-video io/modules/ffmpeg_calls.cpp PkgConfig::FFMPEG)
rayfit_module(rayfit-mesh io/modules/assimp_calls.cpp ${ASSIMP_LIBRARY})
rayfit_module(rayfit-contact io/modules/fcl_calls.cpp Eigen3::Eigen ${FCL_LIBRARY})
add_dependencies(rayfit_pixels rayfit-video rayfit-mesh rayfit-contact)

rayfit_sources(io_sources case contact io/dicom io/formats io/igtl results workflow workflow/batch workflow/curves workflow/dataset workflow/live workflow/studies
  workflow/track workflow/treatment)
set(reader_sources io/json.cpp io/volume_file.cpp io/xray_file.cpp)
set_source_files_properties(${reader_sources} PROPERTIES UNITY_GROUP io_dicom)
rayfit_library(rayfit_io ${io_sources} ${reader_sources})
target_link_libraries(rayfit_io PUBLIC rayfit_engine rayfit_pixels nlohmann_json::nlohmann_json
  PRIVATE DCMTK::dcmdata DCMTK::dcmjpeg DCMTK::dcmjpls PkgConfig::ISAL PkgConfig::MINIZIP PkgConfig::OPENJPEG pugixml::pugixml)
target_include_directories(rayfit_io SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
rayfit_precompile(rayfit_io <nlohmann/json.hpp>)
