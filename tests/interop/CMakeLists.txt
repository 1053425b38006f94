# Tests beside the CUDA runtime. They are a program of their own because only they need nvcc and link cudart.
if(NOT SCALARJIT_NVCC)
  return()
endif()
find_library(SCALARJIT_CUDART cudart_static HINTS "${SCALARJIT_CUDA_INCLUDE_DIR}/.." PATH_SUFFIXES lib64 lib)
if(NOT SCALARJIT_CUDART)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

add_custom_command(
  OUTPUT runtime_kernel.o
  COMMAND "${SCALARJIT_NVCC}" -arch=sm_75 -allow-unsupported-compiler -Xcompiler -fPIC
          -c "${CMAKE_CURRENT_SOURCE_DIR}/runtime_kernel.cu" -o runtime_kernel.o
  DEPENDS runtime_kernel.cu runtime_kernel.hpp
  VERBATIM)
add_executable(scalarjit_interop_tests chain.cpp ../support/environment.cpp "${CMAKE_CURRENT_BINARY_DIR}/runtime_kernel.o")
target_include_directories(scalarjit_interop_tests PRIVATE ..)
target_link_libraries(scalarjit_interop_tests PRIVATE scalarjit_objects GTest::gtest_main "${SCALARJIT_CUDART}" rt)
gtest_discover_tests(scalarjit_interop_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
