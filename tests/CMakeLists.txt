find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp conformance/*.cpp)
add_executable(scalarjit_tests ${sources})
target_include_directories(scalarjit_tests PRIVATE .)
target_compile_definitions(scalarjit_tests PRIVATE SCALARJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(scalarjit_tests PRIVATE scalarjit_objects GTest::gmock GTest::gtest_main)
gtest_discover_tests(scalarjit_tests DISCOVERY_MODE PRE_TEST)
