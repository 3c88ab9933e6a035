rayfit_sources(app_sources .)
add_executable(rayfit ${app_sources})
target_link_libraries(rayfit PRIVATE rayfit_io rayfit_bench CLI11::CLI11)
rayfit_compile_quickly(rayfit)

# The programs look for the sample and the manual where an installed copy has them.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/rayfit ${PROJECT_BINARY_DIR}/share/doc/rayfit)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_BINARY_DIR}/share/doc/rayfit/README.md SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data/sample ${PROJECT_BINARY_DIR}/share/rayfit/sample SYMBOLIC)
