# The package is assembled in the build's python/ folder, so that folder serves as a PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

# DLPack has no wheel of its own, but its header comes with that of Apache TVM FFI.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import importlib.util as u; print(*u.find_spec('tvm_ffi').submodule_search_locations)"
  WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
  OUTPUT_VARIABLE tvm_ffi OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(SCALARJIT_DLPACK_INCLUDE_DIR dlpack/dlpack.h HINTS "${tvm_ffi}/include" REQUIRED
  DOC "The folder with dlpack/dlpack.h, 1.3 or later, as from `pip install apache-tvm-ffi`")

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(scalarjit_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(scalarjit_python PRIVATE scalarjit_objects)
target_include_directories(scalarjit_python SYSTEM PRIVATE "${SCALARJIT_DLPACK_INCLUDE_DIR}")
# The project's warnings and linters are not for nanobind's own sources.
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static PRIVATE -w)

set(package "${CMAKE_CURRENT_BINARY_DIR}/scalarjit")
set_target_properties(scalarjit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}/bin")
file(GLOB files CONFIGURE_DEPENDS scalarjit/*.py scalarjit/*.pyi scalarjit/py.typed scalarjit/_backend)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${PROJECT_BINARY_DIR}/bin/scalarjit" "${package}/bin/scalarjit" SYMBOLIC)
include(notices.cmake)
scalarjit_gather_notices("${package}/NOTICES.txt")

if(SKBUILD)
  install(FILES "${package}/NOTICES.txt" DESTINATION scalarjit)
  install(FILES "${package}/NOTICES.txt" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
  install(TARGETS scalarjit_python DESTINATION scalarjit)
  install(TARGETS scalarjit_cli DESTINATION scalarjit/bin)
endif()

if(SCALARJIT_BUILD_TESTS AND NOT SCALARJIT_SANITIZERS MATCHES "thread")
  set(environment "PYTHONPATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}")
  if(SCALARJIT_SANITIZERS MATCHES "address")
    # AddressSanitizer must be loaded first, and with the C++ library, whose exceptions it intercepts.
    # A conda environment has a newer one of its own, which its packages need.
    cmake_path(GET Python_STDLIB PARENT_PATH python_libraries)
    foreach(library IN ITEMS libasan.so libstdc++.so.6)
      execute_process(COMMAND "${CMAKE_CXX_COMPILER}" "-B${python_libraries}/" -print-file-name=${library}
        OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
      list(APPEND environment "LD_PRELOAD=path_list_append:${path}")
    endforeach()
    list(APPEND environment "ASAN_OPTIONS=set:detect_leaks=0")  # Python frees little at exit.
  endif()
  add_test(NAME Python.Pytest COMMAND "${Python_EXECUTABLE}" -m pytest WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(Python.Pytest PROPERTIES ENVIRONMENT_MODIFICATION "${environment}" COST 1000)
  add_test(NAME Python.Package CONFIGURATIONS Full
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/tests/install.sh" "${Python_EXECUTABLE}")
endif()
