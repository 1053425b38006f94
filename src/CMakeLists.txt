find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_path(SCALARJIT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(SCALARJIT_ASIO_INCLUDE_DIR asio/thread_pool.hpp REQUIRED)
include("${PROJECT_SOURCE_DIR}/cmake/cuda.cmake")

# scalarjit_embed(TARGET NAME FILE...) makes the files available to the target as <embedded/NAME.hpp>.
function(scalarjit_embed target name)
  set(output "${PROJECT_BINARY_DIR}/generated/embedded/${name}.hpp")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}" "-DINPUTS=${ARGN}" -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS ${ARGN} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

# The tools and the tests link these objects, which gives them the internal interfaces too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(scalarjit_objects OBJECT ${sources})
target_include_directories(scalarjit_objects PUBLIC "${PROJECT_SOURCE_DIR}/include" . "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(scalarjit_objects PUBLIC fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(scalarjit_objects SYSTEM PUBLIC "${SCALARJIT_CUDA_INCLUDE_DIR}" "${SCALARJIT_NVRTC_INCLUDE_DIR}")
# Only spdlog's headers: its header-only target would still link the compiled fmt.
target_include_directories(scalarjit_objects SYSTEM PRIVATE "${SCALARJIT_XXHASH_INCLUDE_DIR}" "${SCALARJIT_ASIO_INCLUDE_DIR}"
  "$<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>")
target_compile_definitions(scalarjit_objects PRIVATE XXH_INLINE_ALL
  "$<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_COMPILE_DEFINITIONS>"
  SCALARJIT_VERSION="${PROJECT_VERSION}" SCALARJIT_NVRTC_LIBRARY="${SCALARJIT_NVRTC_LIBRARY}")

# ThreadSanitizer cannot follow the fences around handlers, which only a strand needs.
target_compile_definitions(scalarjit_objects PRIVATE ASIO_DISABLE_FENCED_BLOCK)

include("${PROJECT_SOURCE_DIR}/cmake/worker.cmake")

file(GLOB templates CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/templates/*.cuh")
scalarjit_embed(scalarjit_objects templates ${templates})
scalarjit_embed(scalarjit_objects weights "${CMAKE_CURRENT_SOURCE_DIR}/plan/weights.json")
file(GLOB cpu_templates CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/templates/cpu/*.hpp")
scalarjit_embed(scalarjit_objects cpu ${cpu_templates})
scalarjit_embed(scalarjit_objects host
  "${PROJECT_SOURCE_DIR}/templates/host/shim.hpp" "${PROJECT_SOURCE_DIR}/templates/host/shim_math.hpp")
