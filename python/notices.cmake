# Gathers the notices of the libraries that are linked into the module and the command, from their own packages.

# scalarjit_add_notice(FILE TITLE HEADER [PACKAGE...]) appends a library's notice. That is the licence that one of
# the packages installed beside the header, or else the comment at the top of the header.
function(scalarjit_add_notice output title header)
  string(REGEX REPLACE "/include/.*" "" prefix "${header}")
  set(patterns "")
  foreach(package IN LISTS ARGN)
    foreach(folder IN ITEMS share/doc share/licenses share ..)
      list(APPEND patterns "${prefix}/${folder}/${package}/copyright" "${prefix}/${folder}/${package}/LICENSE*")
    endforeach()
  endforeach()
  file(GLOB licences LIST_DIRECTORIES false ${patterns})
  if(licences)
    list(GET licences 0 licence)
    file(READ "${licence}" text)
  else()
    file(READ "${header}" text)
    string(REGEX MATCH "^[^#]*" text "${text}")
  endif()
  if(NOT text MATCHES "Copyright")
    message(FATAL_ERROR "found no notice of ${title}, in its package or in ${header}")
  endif()
  file(APPEND "${output}" "==== ${title} ====\n\n${text}\n")
endfunction()

function(scalarjit_gather_notices output)
  file(WRITE "${output}" "These libraries are part of scalarjit's binaries.\n\n")
  set(hints "${SCALARJIT_XXHASH_INCLUDE_DIR}" "${SCALARJIT_ASIO_INCLUDE_DIR}")
  foreach(package IN ITEMS fmt spdlog nlohmann_json CLI11)
    list(APPEND hints "${${package}_DIR}/../../../include" "${${package}_DIR}/../../../../include")
  endforeach()
  foreach(library IN ITEMS
      "fmt;fmt/format.h;libfmt-dev;fmt"
      "spdlog;spdlog/spdlog.h;libspdlog-dev;spdlog"
      "nlohmann/json;nlohmann/json.hpp;nlohmann-json3-dev;nlohmann-json;json-devel"
      "xxHash;xxhash.h;libxxhash-dev;xxhash;xxhash-libs"
      "Asio;asio.hpp;libasio-dev;asio;asio-devel"
      "CLI11;CLI/CLI.hpp;libcli11-dev;cli11;cli11-devel")
    list(POP_FRONT library title header)
    unset(path)
    find_file(path "${header}" HINTS ${hints} NO_CACHE REQUIRED)
    scalarjit_add_notice("${output}" "${title}" "${path}" ${library})
  endforeach()
  scalarjit_add_notice("${output}" DLPack "${SCALARJIT_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h"
    dlpack libdlpack-dev "apache_tvm_ffi-*.dist-info/licenses")
  scalarjit_add_notice("${output}" nanobind "${NB_DIR}/include/nanobind/nanobind.h" "nanobind-*.dist-info/licenses")
  file(GLOB robin_map "${NB_DIR}/ext/robin_map/include/tsl/robin_map.h")
  if(robin_map)
    scalarjit_add_notice("${output}" "robin-map, which nanobind includes" "${robin_map}")
  endif()
endfunction()
