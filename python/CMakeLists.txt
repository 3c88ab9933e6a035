find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# A domain of its own keeps the module's settings from other nanobind modules.
nanobind_add_module(_core NB_SUPPRESS_WARNINGS STABLE_ABI NB_DOMAIN rayfit calls.cpp module.cpp tensors.cpp)
target_link_libraries(_core PRIVATE rayfit_io)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES UNITY_BUILD_MODE GROUP)

if(SKBUILD)
  install(TARGETS _core DESTINATION rayfit COMPONENT python)
  install(TARGETS rayfit DESTINATION rayfit/bin COMPONENT python)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/sample DESTINATION rayfit/share/rayfit COMPONENT python)
  install(FILES _rayfit_command.py DESTINATION . COMPONENT python)
else()
  # build/python can then go on PYTHONPATH.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/rayfit)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rayfit rayfit/*.py rayfit/torch)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rayfit/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  foreach(folder bin share)
    file(CREATE_LINK ${PROJECT_BINARY_DIR}/${folder} ${package}/${folder} SYMBOLIC)
  endforeach()
endif()
