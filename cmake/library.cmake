# The library that users link, static or shared by BUILD_SHARED_LIBS, and its installation.
include(CMakePackageConfigHelpers)

# Plain names, so that the installed package needs no other, and links into a C program too.
set(system_libraries stdc++ m pthread ${CMAKE_DL_LIBS})

# scalarjit_add_library(NAME [STATIC|SHARED])
function(scalarjit_add_library name)
  add_library(${name} ${ARGN} $<TARGET_OBJECTS:scalarjit_objects>)
  target_link_libraries(${name} PRIVATE ${system_libraries})
  # Hidden visibility alone would still export the standard library's template instances.
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS "${exports}"
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

scalarjit_add_library(scalarjit)
add_library(scalarjit::scalarjit ALIAS scalarjit)
target_include_directories(scalarjit PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(scalarjit PUBLIC cxx_std_20)

if(SCALARJIT_INSTALL)
  set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/scalarjit")
  install(TARGETS scalarjit EXPORT scalarjit)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" TYPE INCLUDE)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/cache/" DESTINATION "${CMAKE_INSTALL_DATADIR}/scalarjit")
  install(EXPORT scalarjit FILE scalarjitConfig.cmake NAMESPACE scalarjit:: DESTINATION "${package_dir}")
  write_basic_package_version_file("${PROJECT_BINARY_DIR}/scalarjitConfigVersion.cmake"
    COMPATIBILITY AnyNewerVersion)
  install(FILES "${PROJECT_BINARY_DIR}/scalarjitConfigVersion.cmake" DESTINATION "${package_dir}")

  set(pc_libraries "")
  if(NOT BUILD_SHARED_LIBS)
    list(JOIN system_libraries " -l" pc_libraries)
    string(PREPEND pc_libraries "-l")
  endif()
  # Relative to the file itself, so that the installed tree can be moved.
  file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/scalarjit.pc.in" "${PROJECT_BINARY_DIR}/scalarjit.pc" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/scalarjit.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()
