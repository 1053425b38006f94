find_package(GTest REQUIRED)
find_package(Python3 REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp conformance/*.cpp text/*.cpp)
set(SCALARJIT_TESTS_MATCHING "" CACHE STRING "Build only the files with a test whose name matches this")
if(SCALARJIT_TESTS_MATCHING)
  foreach(source IN LISTS sources)
    file(STRINGS "${source}" matches REGEX "^TEST.*(${SCALARJIT_TESTS_MATCHING})")
    if(source MATCHES "_test\\.cpp$" AND NOT matches)
      list(REMOVE_ITEM sources "${source}")
    endif()
  endforeach()
endif()
add_executable(scalarjit_tests ${sources})
target_include_directories(scalarjit_tests PRIVATE .)
target_compile_definitions(scalarjit_tests PRIVATE SCALARJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(scalarjit_tests PRIVATE scalarjit_tools GTest::gmock GTest::gtest_main)
add_dependencies(scalarjit_tests scalarjit_cli)
gtest_discover_tests(scalarjit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_subdirectory(interop)

add_test(NAME Docs.ExamplesCompileAndRun
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/docs/examples_test.py" $<TARGET_FILE:scalarjit_cli>
          "${CMAKE_CXX_COMPILER}" "${SCALARJIT_CUDA_INCLUDE_DIR}")

add_test(NAME Vocabulary.MatchesNumPy
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/text/vocabulary_test.py" $<TARGET_FILE:scalarjit_cli>)
set_tests_properties(Vocabulary.MatchesNumPy PROPERTIES SKIP_RETURN_CODE 77
  ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python")

scalarjit_add_library(scalarjit_shared SHARED)
add_test(NAME Package.ExportsOnlyPublicSymbols
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/package/exports_test.py" $<TARGET_FILE:scalarjit_shared>)

set(check "${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh")
if(SCALARJIT_INSTALL)
  add_test(NAME Package.Installed COMMAND "${check}" installed "${PROJECT_BINARY_DIR}")
  set_tests_properties(Package.Installed PROPERTIES ENVIRONMENT
    "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};LDFLAGS=${sanitizer_flag}")
endif()
# It builds the library again, so it runs only under `ctest -C Full`.
add_test(NAME Package.Fetched CONFIGURATIONS Full COMMAND "${check}" fetched "-DSCALARJIT_CUDA_ROOT=${SCALARJIT_CUDA_ROOT}")
