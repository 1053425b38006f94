# Builds the program in which NVRTC runs, and puts its bytes into the library as <embedded/worker.hpp>.
set(worker_folder "${PROJECT_SOURCE_DIR}/src/compile/worker")
add_executable(scalarjit_worker "${worker_folder}/main.cpp" "${worker_folder}/job.cpp"
  "${PROJECT_SOURCE_DIR}/src/core/stack.cpp")
target_include_directories(scalarjit_worker PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(scalarjit_worker SYSTEM PRIVATE "${SCALARJIT_NVRTC_INCLUDE_DIR}")
target_link_libraries(scalarjit_worker PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# A sanitizer would watch little but NVRTC, and slow every compile.
target_compile_options(scalarjit_worker PRIVATE -Os -fno-sanitize=all)
target_link_options(scalarjit_worker PRIVATE -s -fno-sanitize=all)
set_target_properties(scalarjit_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/generated")

set(worker_header "${PROJECT_BINARY_DIR}/generated/embedded/worker.hpp")
add_custom_command(
  OUTPUT "${worker_header}"
  COMMAND "${CMAKE_COMMAND}" -DNAME=worker "-DINPUT=$<TARGET_FILE:scalarjit_worker>" "-DOUTPUT=${worker_header}"
          -P "${CMAKE_CURRENT_LIST_DIR}/embed_binary.cmake"
  DEPENDS scalarjit_worker "${CMAKE_CURRENT_LIST_DIR}/embed_binary.cmake"
  VERBATIM)
target_sources(scalarjit_objects PRIVATE "${worker_header}")
