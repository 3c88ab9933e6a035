find_package(GTest REQUIRED)
include(GoogleTest)

rayfit_sources(test_sources core)
add_executable(rayfit-tests ${test_sources})
target_link_libraries(rayfit-tests PRIVATE rayfit_io GTest::gmock GTest::gtest_main)
rayfit_compile_quickly(rayfit-tests)
gtest_discover_tests(rayfit-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

# Without libFuzzer the targets are only compiled, so that they cannot rot.
if(RAYFIT_SANITIZE MATCHES fuzzer)
  add_executable(rayfit-fuzz fuzz/parsers.cpp)
  target_link_options(rayfit-fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(rayfit-fuzz OBJECT fuzz/parsers.cpp)
endif()
target_link_libraries(rayfit-fuzz PRIVATE rayfit_io)
rayfit_compile_quickly(rayfit-fuzz)
