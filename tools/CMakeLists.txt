find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The library's objects and all of the tools but main(), which the tests link too.
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp cli/*.cpp support/*.cpp tune/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(scalarjit_tools STATIC ${sources})
target_include_directories(scalarjit_tools PUBLIC .)
target_link_libraries(scalarjit_tools PUBLIC scalarjit_objects PRIVATE nlohmann_json::nlohmann_json)
scalarjit_embed(scalarjit_tools suites "${CMAKE_CURRENT_SOURCE_DIR}/cases/everyday.json")

add_executable(scalarjit_cli cli/main.cpp)
target_link_libraries(scalarjit_cli PRIVATE scalarjit_tools CLI11::CLI11)
set_target_properties(scalarjit_cli PROPERTIES OUTPUT_NAME scalarjit)
# Reading a few arguments needs no speed, and optimising CLI11 takes longer than any other file.
target_compile_options(scalarjit_cli PRIVATE -O0)

# Fits the built-in weights to the shipped timings. The next build takes them up.
file(GLOB timings CONFIGURE_DEPENDS tune/timings/*.txt)
list(TRANSFORM timings PREPEND --timings=)
add_custom_target(refit_weights
  COMMAND "${CMAKE_COMMAND}" -E env --unset=SCALARJIT_WEIGHTS
          $<TARGET_FILE:scalarjit_cli> tune ${timings} -o "${PROJECT_SOURCE_DIR}/src/plan/weights.json"
  USES_TERMINAL VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS latency/*.cpp)
add_executable(scalarjit_latency ${sources})
target_link_libraries(scalarjit_latency PRIVATE scalarjit_tools)

add_executable(scalarjit_batches batches/main.cpp batches/workloads.cpp)
target_link_libraries(scalarjit_batches PRIVATE scalarjit_tools)

add_executable(scalarjit_planning planning/main.cpp)
target_link_libraries(scalarjit_planning PRIVATE scalarjit_tools)

if(SCALARJIT_INSTALL)
  install(TARGETS scalarjit_cli)
endif()
