# Each folder has programs and files as that release took them. They are never changed, only added to.
foreach(language IN ITEMS cpp c)
  add_executable(scalarjit_0_1_${language} 0.1/program.${language})
  target_link_libraries(scalarjit_0_1_${language} PRIVATE scalarjit::scalarjit)
  add_test(NAME Compatibility.0_1_${language} COMMAND scalarjit_0_1_${language})
  set_tests_properties(Compatibility.0_1_${language} PROPERTIES
    ENVIRONMENT "SCALARJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()

add_test(NAME Compatibility.0_1_commands
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/0.1/commands.sh" $<TARGET_FILE:scalarjit_cli>)
