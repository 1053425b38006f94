# Writes the bytes of INPUT to OUTPUT as the C++ string constant embedded::NAME.
file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE ".." "\\\\x\\0" escaped "${bytes}")
file(SIZE "${INPUT}" size)
file(WRITE "${OUTPUT}" "#pragma once\n\n#include <string_view>\n\nnamespace scalarjit::embedded {\n\n"
  "inline constexpr std::string_view ${NAME}(\"${escaped}\", ${size});\n\n}  // namespace scalarjit::embedded\n")
