rayfit_sources(app_sources .)
add_executable(rayfit ${app_sources})
target_link_libraries(rayfit PRIVATE rayfit_io rayfit_bench CLI11::CLI11)
rayfit_compile_quickly(rayfit)

# The programs look for the sample where an installed copy has it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/rayfit)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data/sample ${PROJECT_BINARY_DIR}/share/rayfit/sample SYMBOLIC)
