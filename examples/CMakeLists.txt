# Part of scalarjit's own build, and also a project of its own against an installed scalarjit:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.25)
project(scalarjit_examples LANGUAGES C CXX)

if(NOT TARGET scalarjit::scalarjit)
  find_package(scalarjit REQUIRED)
  enable_testing()
endif()

function(scalarjit_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE scalarjit::scalarjit)
  add_test(NAME Example.${name} COMMAND ${name})
  set_tests_properties(Example.${name} PROPERTIES ENVIRONMENT "SCALARJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endfunction()

scalarjit_example(custom_copy custom_copy.cpp)

scalarjit_example(c_program c_program.c)
set_target_properties(c_program PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_program PRIVATE -pedantic-errors)

scalarjit_example(graph_evaluator graph_evaluator/main.cpp graph_evaluator/compile.cpp
  graph_evaluator/reference.cpp graph_evaluator/replay.cpp)
# The CUDA runtime makes the graph. Without a toolkit, the example launches its steps one by one.
find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart_static)
  target_link_libraries(graph_evaluator PRIVATE CUDA::cudart_static)
  target_compile_definitions(graph_evaluator PRIVATE HAS_CUDA_RUNTIME)
endif()
