# Writes the files in INPUTS to OUTPUT as C++ string constants, so that direct.cuh becomes embedded::direct.
set(text "#pragma once\n\n#include <string_view>\n\nnamespace scalarjit::embedded {\n\n")
foreach(input IN LISTS INPUTS)
  get_filename_component(name "${input}" NAME_WE)
  file(READ "${input}" content)
  string(APPEND text "inline constexpr std::string_view ${name} = R\"embedded(${content})embedded\";\n\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}}  // namespace scalarjit::embedded\n")
