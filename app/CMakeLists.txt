rayfit_sources(app_sources .)
add_executable(rayfit ${app_sources})
target_link_libraries(rayfit PRIVATE rayfit_io CLI11::CLI11)
rayfit_precompile(rayfit <Eigen/Core> <Eigen/Geometry> <fmt/format.h> <nlohmann/json.hpp> <future> <random>)
