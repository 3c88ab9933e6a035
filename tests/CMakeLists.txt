find_package(GTest REQUIRED)
include(GoogleTest)

rayfit_sources(test_sources core)
add_executable(rayfit-tests ${test_sources} fuzz/parsers.cpp)
target_compile_definitions(rayfit-tests PRIVATE RAYFIT_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")
target_link_libraries(rayfit-tests PRIVATE rayfit_io GTest::gmock GTest::gtest_main)
rayfit_compile_quickly(rayfit-tests)
gtest_discover_tests(rayfit-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

add_executable(rayfit-api-tests api/session_test.cpp)
target_link_libraries(rayfit-api-tests PRIVATE rayfit_api rayfit_options GTest::gmock GTest::gtest_main)
rayfit_compile_quickly(rayfit-api-tests)
gtest_discover_tests(rayfit-api-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# It needs only the engine, so that ThreadSanitizer's build is short.
add_executable(rayfit-thread-tests threads/threads_test.cpp core/support.cpp)
target_link_libraries(rayfit-thread-tests PRIVATE rayfit_engine GTest::gmock GTest::gtest_main)
rayfit_compile_quickly(rayfit-thread-tests)
gtest_discover_tests(rayfit-thread-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(RAYFIT_SANITIZE MATCHES fuzzer)
  add_executable(rayfit-fuzz fuzz/parsers.cpp)
  target_link_options(rayfit-fuzz PRIVATE -fsanitize=fuzzer)
  target_link_libraries(rayfit-fuzz PRIVATE rayfit_io)
endif()

if(TARGET rayfit_window)
  rayfit_sources(gui_test_sources gui)
  add_executable(rayfit-gui-tests ${gui_test_sources})
  target_link_libraries(rayfit-gui-tests PRIVATE rayfit_window GTest::gmock Qt6::Test )
  target_compile_definitions(rayfit-gui-tests PRIVATE
    RAYFIT_TEST_PYTHON="${Python_EXECUTABLE}" RAYFIT_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
  rayfit_compile_quickly(rayfit-gui-tests)
  gtest_discover_tests(rayfit-gui-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 400)

  # The locale is made here, so the machine need not have it.
  set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
  file(MAKE_DIRECTORY ${locales})
  add_test(NAME MakeGermanLocale COMMAND localedef -i de_DE -f UTF-8 ${locales}/de_DE.UTF-8)
  add_test(NAME German COMMAND rayfit-gui-tests --gtest_filter=Window.OpenDrag*:*DecimalComma)
  set_tests_properties(MakeGermanLocale PROPERTIES FIXTURES_SETUP german)
  set_tests_properties(German PROPERTIES
    FIXTURES_REQUIRED german TIMEOUT 400 ENVIRONMENT "LOCPATH=${locales};LC_ALL=de_DE.UTF-8" FAIL_REGULAR_EXPRESSION SKIPPED)
endif()
