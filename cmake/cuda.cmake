# Finds the CUDA headers and the NVRTC library. Nothing of CUDA is linked: NVRTC and the driver are loaded at
# run time, and the path found here is where the library looks for NVRTC unless it is told otherwise.
set(SCALARJIT_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, or a folder into which NVIDIA's wheels were installed")

set(roots ${SCALARJIT_CUDA_ROOT} ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
find_program(SCALARJIT_NVCC nvcc HINTS ${roots} PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
if(SCALARJIT_NVCC)
  get_filename_component(nvcc_root "${SCALARJIT_NVCC}/../.." ABSOLUTE)
  list(APPEND roots "${nvcc_root}")
endif()

# CUDA 13's wheels share one folder, and CUDA 12's have one each.
set(folders "")
foreach(root IN LISTS roots ITEMS /usr/local/cuda /opt/cuda ${CMAKE_PREFIX_PATH})
  foreach(part IN ITEMS . "targets/${CMAKE_SYSTEM_PROCESSOR}-linux" nvidia/cu13 nvidia/cuda_runtime nvidia/cuda_nvrtc)
    list(APPEND folders "${root}/${part}")
  endforeach()
endforeach()

find_path(SCALARJIT_CUDA_INCLUDE_DIR cudaTypedefs.h HINTS ${folders} PATH_SUFFIXES include)
find_path(SCALARJIT_NVRTC_INCLUDE_DIR nvrtc.h HINTS ${folders} PATH_SUFFIXES include)
find_library(SCALARJIT_NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12 NAMES_PER_DIR HINTS ${folders} PATH_SUFFIXES lib64 lib)
if(NOT SCALARJIT_CUDA_INCLUDE_DIR OR NOT SCALARJIT_NVRTC_INCLUDE_DIR OR NOT SCALARJIT_NVRTC_LIBRARY)
  message(FATAL_ERROR
    "scalarjit needs cuda.h, nvrtc.h and the NVRTC library of CUDA 12 or 13. Install a toolkit, or run\n"
    "  pip install --target DIR nvidia-cuda-nvrtc nvidia-cuda-runtime\n"
    "and configure with -DSCALARJIT_CUDA_ROOT=DIR.")
endif()
if(SKBUILD AND SCALARJIT_NVRTC_LIBRARY MATCHES "/site-packages/")
  # pip's build environment is gone by run time, when the Python package finds NVIDIA's wheel by itself.
  cmake_path(GET SCALARJIT_NVRTC_LIBRARY FILENAME SCALARJIT_NVRTC_LIBRARY)
endif()
message(STATUS "scalarjit: NVRTC is ${SCALARJIT_NVRTC_LIBRARY}")
